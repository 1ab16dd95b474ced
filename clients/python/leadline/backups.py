"""Backup files on the client's side. Only the server reads what is in them."""

import os
import tempfile
import uuid
from collections.abc import Iterable
from pathlib import Path

from leadline import scalars
from leadline.connection import Connection
from leadline.errors import AlreadyExists, InvalidArgument
from leadline.v1 import coordinator_pb2 as api

_PART_BYTES = 2**21
_GZIP = b"\x1f\x8b"


def write(connection: Connection, path: Path, campaigns: Iterable[str]) -> None:
    """The file gets its name only once it is whole and on disk."""
    request = api.BackUpCampaignsRequest(campaigns=[scalars.text(name, "campaigns") for name in campaigns])
    taken = AlreadyExists(f"{path} exists, and a backup never overwrites; give another name", field="file")
    if os.path.lexists(path):
        raise taken
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".leadline-") as scratch:
            with (draft := Path(scratch, "backup")).open("wb") as file:
                connection.back_up(request, file)
                file.flush()
                os.fsync(file.fileno())
            path.touch(0o600, exist_ok=False)  # another may have taken the name meanwhile
            draft.chmod(0o600)
            draft.replace(path)
    except FileExistsError:
        raise taken from None
    except OSError as failure:
        raise InvalidArgument(f"cannot write {path} ({failure.strerror}); choose another place", field="file") from None


def read(connection: Connection, path: Path, request_id: str | None) -> list[str]:
    upload = request_id or uuid.uuid4().hex
    try:
        with path.open("rb") as file:
            part, position = file.read(_PART_BYTES), 0
            if not part.startswith(_GZIP):
                raise InvalidArgument(f"{path} is no backup; give a file as `leadline backup` wrote it", field="file")
            while following := file.read(_PART_BYTES):
                request = api.RestoreCampaignsRequest(part=part, upload_id=upload, position=position, more=True)
                connection.call("RestoreCampaigns", request)
                part, position = following, position + 1
    except OSError as failure:
        raise InvalidArgument(f"cannot read {path} ({failure.strerror}); check the path", field="file") from None
    request = api.RestoreCampaignsRequest(part=part, upload_id=upload, position=position)
    return list(connection.write("RestoreCampaigns", request, upload).campaigns)
