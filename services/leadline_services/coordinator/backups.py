"""Backing up and restoring over the API, which is also how a campaign moves between servers."""

import gzip
import itertools
import zlib
from collections.abc import Generator
from contextlib import closing, suppress

import sqlalchemy as sa
from google.protobuf.message import DecodeError

from leadline import limits
from leadline.errors import AlreadyExists, Error, InvalidArgument, ResourceExhausted
from leadline.v1 import coordinator_pb2 as api
from leadline_services import checks
from leadline_services.coordinator import messages
from leadline_services.coordinator.queues import Queues
from leadline_services.coordinator.records import campaigns
from leadline_services.coordinator.records.evidence import gather
from leadline_services.coordinator.store import archive
from leadline_services.coordinator.store.books import Books, Store
from leadline_services.coordinator.store.ledger import Ledger

_UNREADABLE = (gzip.BadGzipFile, EOFError, zlib.error, DecodeError, sa.exc.IntegrityError, sa.exc.DataError)
_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, OverflowError, sa.exc.NoResultFound)
_WHOLE_BYTES = limits.MESSAGE_BYTES // 2  # so that it fits in one request to restore it, even in base64


class Backups:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._queue = Queues("backups")  # one at a time, since each holds a connection for as long as it is read

    def back_up(self, request: api.BackUpCampaignsRequest) -> Generator[api.BackUpCampaignsResponse]:
        with self._queue.turn("this server"), self._store.read() as books:
            ids = [books.open(name).campaign.id for name in request.campaigns]
            with closing(archive.dump(books.connection, ids)) as parts:
                for part in parts:
                    yield api.BackUpCampaignsResponse(part=part)

    def whole(self, request: api.GetBackupRequest) -> api.GetBackupResponse:
        file = bytearray()
        with closing(self.back_up(api.BackUpCampaignsRequest(campaigns=request.campaigns))) as answers:
            for answer in answers:
                file += answer.part
                if len(file) > _WHOLE_BYTES:
                    problem = f"take more than {_WHOLE_BYTES // 2**20} MiB; name fewer, or call BackUpCampaigns"
                    raise ResourceExhausted(problem, field="campaigns")
        return api.GetBackupResponse(backup=bytes(file))

    def restore(self, request: api.RestoreCampaignsRequest) -> api.RestoreCampaignsResponse:
        upload = checks.text(request.upload_id, "upload_id", limits.REQUEST_ID_LENGTH)
        if request.position < 0:
            raise InvalidArgument(f"is {request.position}; count the parts from 0", field="position")
        if not upload and (request.position or request.more):
            raise InvalidArgument("is missing; give all parts of the file the same UUID", field="upload_id")
        try:
            with self._store.write() as books:
                if (answer := books.earlier_answer(request, api.RestoreCampaignsResponse)) is not None:
                    return answer
                if request.more:
                    archive.stage(books.connection, upload, request.position, request.part)
                    return api.RestoreCampaignsResponse()
                answer = api.RestoreCampaignsResponse(campaigns=_load(books, request))
                archive.unstage(books.connection, upload)
                books.remember(request, "", answer)
        except InvalidArgument, AlreadyExists, ResourceExhausted:
            with suppress(Error), self._store.write() as books:
                archive.unstage(books.connection, upload)
            raise
        return answer


def _load(books: Books, last: api.RestoreCampaignsRequest) -> list[str]:
    parts = itertools.chain(archive.staged(books.connection, last.upload_id, last.position), [last.part])
    try:
        names = archive.load(books.connection, parts, taken=books.find)
        for name in names:
            _read_through(books.open(name))
    except (*_UNREADABLE, *_MISSHAPEN):
        problem = "is damaged, cut short or no backup; give a file as `leadline backup` wrote it"
        raise InvalidArgument(problem, field="backup") from None
    return names


def _read_through(ledger: Ledger) -> None:
    """What could not be served later is refused now."""
    trials, summary = ledger.trials(None), campaigns.describe(ledger)
    in_order = [trial.id for trial in trials] == list(range(1, sum(ledger.campaign.counts.values()) + 1))
    if not in_order or summary.spec.name != ledger.campaign.name or summary.spent != sum(t.spends for t in trials):
        raise ValueError("the totals do not match the trials")
    messages.write_trials(ledger.definition, trials)
    gather(ledger, keep=False)
