"""Pages of a list (AIP-158). A token holds the last key that was sent, so pages stay whole while the list grows."""

import base64
import hashlib
from collections.abc import Iterable

from google.protobuf.message import Message

from leadline.errors import InvalidArgument
from leadline.v1 import coordinator_pb2 as api

Listing = api.ListCampaignsRequest | api.ListTrialsRequest | api.ListEventsRequest | api.ListOffersRequest

LARGEST = 1_000
_DEFAULT = 100
_MOST_BYTES = 3 * 2**20  # generated clients refuse more than 4 MB unless told otherwise
_KEY_BYTES = 7


class Page:
    """Fetch up to `limit` items whose key is above `after`, and pass them to `cut`."""

    def __init__(self, request: Listing) -> None:
        if request.page_size < 0:
            raise InvalidArgument(f"is {request.page_size}; give 0 to {LARGEST:,}", field="page_size")
        self._size = min(request.page_size or _DEFAULT, LARGEST)
        self.limit = self._size + 1  # the extra one shows whether there is another page
        query = type(request).FromString(request.SerializeToString())
        query.page_size, query.page_token = 0, ""
        self._query = hashlib.sha256(query.DESCRIPTOR.name.encode() + query.SerializeToString()).digest()[:8]
        self.after = self._read(request.page_token) if request.page_token else 0

    def cut[Item: Message](self, keyed: Iterable[tuple[int, Item]]) -> tuple[list[Item], str]:
        """This page's items, and the token for the next."""
        items: list[Item] = []
        size, last = 0, self.after
        for key, item in keyed:
            size += item.ByteSize()
            if len(items) == self._size or (items and size > _MOST_BYTES):
                return items, base64.urlsafe_b64encode(self._query + last.to_bytes(_KEY_BYTES)).decode()
            items.append(item)
            last = key
        return items, ""

    def _read(self, token: str) -> int:
        try:
            raw = base64.urlsafe_b64decode(token)
        except ValueError:
            raw = b""
        if raw[:-_KEY_BYTES] != self._query:
            raise InvalidArgument("is not from this list; keep the other fields unchanged", field="page_token")
        return int.from_bytes(raw[-_KEY_BYTES:])
