"""The store as a whole, within one transaction: which campaigns there are, and which requests were answered."""

import hashlib
import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Protocol
from weakref import WeakValueDictionary

import sqlalchemy as sa
from cachetools import LRUCache, cached
from google.protobuf.message import Message

from leadline import limits
from leadline.defaults import DATABASE
from leadline.errors import AlreadyExists, NotFound, quoted, unknown
from leadline.v1 import campaign_pb2
from leadline_services import checks
from leadline_services.coordinator.records.lifecycle import now, stamp
from leadline_services.coordinator.spec import definition
from leadline_services.coordinator.spec.definition import Definition
from leadline_services.coordinator.store.database import Database, Kind
from leadline_services.coordinator.store.ledger import CampaignRow, Ledger, wide
from leadline_services.coordinator.store.schema import OWNED, campaigns, leases, priors, requests, specs
from leadline_services.coordinator.store.sqlite import Sqlite

_CAMPAIGNS = sa.select(*campaigns.c[CampaignRow._fields]).where(campaigns.c.name.is_not(None))
_BY_NAME = _CAMPAIGNS.where(campaigns.c.name == sa.bindparam("name"))
_BY_UID = _CAMPAIGNS.where(campaigns.c.uid == sa.bindparam("uid"))
_ANSWER = sa.select(requests.c.fingerprint, requests.c.response).where(requests.c.id == sa.bindparam("id"))
_BY_NAME_WITH_ANSWER = _BY_NAME.add_columns(requests.c.fingerprint, requests.c.response).outerjoin_from(
    campaigns, requests, requests.c.id == sa.bindparam("id")
)
_LOCKING = {query: query.with_for_update(of=campaigns) for query in (_BY_NAME, _BY_UID, _BY_NAME_WITH_ANSWER)}
_REMEMBER = requests.insert()
_RESTLESS = sa.select(campaigns.c.uid).where(
    campaigns.c.name.is_(None) | (campaigns.c.idle_at < campaigns.c.last_event)
)
_NAMES_TO_SUGGEST_FROM = 1_000


class WriteRequest(Protocol):
    request_id: str

    def SerializeToString(self, *, deterministic: bool = ...) -> bytes: ...


class CampaignWrite(WriteRequest, Protocol):
    campaign: str


class Books:
    """Among several writers, each locks its request id, then its campaign. That order leaves no deadlock."""

    def __init__(self, connection: sa.Connection, rivals: Kind | None = None) -> None:
        self.connection = connection
        self._rivals = rivals  # the database, if others may write to it during this write
        self._opened: dict[int, Ledger] = {}

    def save(self) -> list[str]:
        """Gives the uids of the campaigns that may have changed."""
        for ledger in self._opened.values():
            ledger.save()
        return [ledger.campaign.uid for ledger in self._opened.values()]

    def _claim(self, what: str, key: str) -> None:
        """Locks something that may have no row yet."""
        if self._rivals and key:
            self._rivals.claim(self.connection, f"{what} {key}")

    def _campaign(self, query: sa.Select[*tuple[Any, ...]], **keys: str) -> Sequence[Any] | None:
        return self.connection.execute(_LOCKING[query] if self._rivals else query, keys).first()

    def find(self, name: str) -> Ledger | None:
        self._claim("name", name)
        row = self._campaign(_BY_NAME, name=name)
        return None if row is None else self._ledger(row)

    def find_by_uid(self, uid: str) -> Ledger | None:
        row = self._campaign(_BY_UID, uid=uid)
        return None if row is None else self._ledger(row)

    def open(self, name: str) -> Ledger:
        if ledger := self.find(checks.name(name, "campaign")):
            return ledger
        names = [row.name for row in self.connection.execute(_CAMPAIGNS.limit(_NAMES_TO_SUGGEST_FROM))]
        raise NotFound(unknown("campaign", name, names), field="campaign")

    def ledgers(self, after: int, limit: int | None) -> Iterator[Ledger]:
        query = _CAMPAIGNS.where(campaigns.c.id > wide(after)).order_by(campaigns.c.id).limit(limit)
        return map(self._ledger, self.connection.execute(query).all())

    def _ledger(self, row: Sequence[Any]) -> Ledger:
        campaign = CampaignRow._make(row)
        if campaign.id not in self._opened:
            self._opened[campaign.id] = Ledger(self.connection, campaign, _definition(self.connection, campaign))
        return self._opened[campaign.id]

    def create(self, defined: Definition) -> Ledger:
        row = campaigns.insert().values(
            uid=uuid.uuid4().hex,
            name=defined.spec.name,
            create_time=now(),
            revision=1,
            suggested=0,
            exhausted=False,
            concluded=False,
            open_offer=0,
            warm_starts={},
            chances={},
            counts={},
            spent=0,
            last_event=0,
            idle_at=0 if defined.closed_loop else None,
        )
        owner = self.connection.scalar(row.returning(campaigns.c.id))
        self.connection.execute(specs.insert().values(campaign_id=owner, spec=defined.spec.SerializeToString()))
        return self.open(defined.spec.name)

    def delete(self, ledger: Ledger) -> None:
        """A closed loop leaves its uid behind, so that its simulations are found and stopped whatever happens next."""
        campaign = ledger.campaign
        for table in OWNED:
            self.connection.execute(table.delete().where(table.c.campaign_id == campaign.id))
        self.connection.execute(requests.update().where(requests.c.campaign == campaign.name).values(response=None))
        ledger.update_campaign(name=None, pause_reason=None, warm_starts={}, chances={})
        ledger.save()
        if not ledger.definition.closed_loop:
            self.forget(campaign.uid)

    def forget(self, uid: str) -> None:
        """Removes what is left of a deleted campaign."""
        self.connection.execute(campaigns.delete().where(campaigns.c.uid == uid, campaigns.c.name.is_(None)))

    def untrained(self) -> Iterator[Ledger]:
        """The campaigns that lack a prior."""
        lacking = sa.select(priors.c.campaign_id).where(priors.c.stamp.is_(None))
        return map(self._ledger, self.connection.execute(_CAMPAIGNS.where(campaigns.c.id.in_(lacking))).all())

    # Closed loops

    def restless_loops(self) -> list[str]:
        """The uids of closed loops that may have something to do."""
        return list(self.connection.scalars(_RESTLESS))

    def loops(self) -> set[str]:
        return set(self.connection.scalars(sa.select(campaigns.c.uid).where(campaigns.c.idle_at.is_not(None))))

    def lease(self, holder: str, wanted: Mapping[str, str], seconds: float) -> set[str]:
        """Gives up the holder's loops, and takes those wanted that nobody has. Each comes with what it waits for."""
        self._claim("leases", "all")
        self.connection.execute(leases.delete().where((leases.c.holder == holder) | (leases.c.until < now())))
        taken = wanted.keys() - set(self.connection.scalars(sa.select(leases.c.uid)))
        terms = {"holder": holder, "until": stamp(datetime.now(UTC) + timedelta(seconds=seconds))}
        if taken:
            rows = [{"uid": uid, "waiting_for": wanted[uid].replace("\0", ""), **terms} for uid in taken]
            self.connection.execute(leases.insert(), rows)
        return taken

    def mark_idle(self, uid: str, last_event: int) -> None:
        self.connection.execute(campaigns.update().where(campaigns.c.uid == uid).values(idle_at=last_event))

    # Request ids (AIP-155)

    def earlier_answer[Response: Message](self, request: WriteRequest, kind: type[Response]) -> Response | None:
        if not checks.text(request.request_id, "request_id", limits.REQUEST_ID_LENGTH):
            return None
        self._claim("request", request.request_id)
        row = self.connection.execute(_ANSWER, {"id": request.request_id}).first()
        return None if row is None else _replay(request, kind, row.fingerprint, row.response)

    def open_or_answer[Response: Message](self, request: CampaignWrite, kind: type[Response]) -> Ledger | Response:
        """The request's earlier answer, or else its campaign. One statement looks for both."""
        self._claim("request", checks.text(request.request_id, "request_id", limits.REQUEST_ID_LENGTH))
        keys = {"name": checks.name(request.campaign, "campaign"), "id": request.request_id}
        if (row := self._campaign(_BY_NAME_WITH_ANSWER, **keys)) is None:
            answer = self.earlier_answer(request, kind)
            return self.open(request.campaign) if answer is None else answer
        *campaign, fingerprint, response = row
        if fingerprint is not None:
            return _replay(request, kind, fingerprint, response)
        return self._ledger(campaign)

    def remember(self, request: WriteRequest, campaign: str, response: Message) -> None:
        if request.request_id:
            answer = {"fingerprint": _fingerprint(request), "response": response.SerializeToString()}
            self.connection.execute(_REMEMBER, {"id": request.request_id, "campaign": campaign, **answer})


class Store(Database):
    def __init__(self, folder: Path, url: str = "") -> None:
        if url:
            from leadline_services.coordinator.store.postgres import Postgres  # psycopg is slow to import

            super().__init__(Postgres(url))
        else:
            super().__init__(Sqlite(folder / DATABASE))
        self._awaited: WeakValueDictionary[str, threading.Event] = WeakValueDictionary()
        self._awaited_lock = threading.Lock()

    def next_write(self, uid: str) -> threading.Event:
        """Is set when this process next commits to a campaign. Another coordinator's commits show only by looking."""
        with self._awaited_lock:
            return self._awaited.setdefault(uid, threading.Event())

    @contextmanager
    def read(self) -> Iterator[Books]:
        with self.reading() as connection:
            yield Books(connection)

    @contextmanager
    def write(self) -> Iterator[Books]:
        with self.writing() as connection:
            books = Books(connection, self.kind if self.kind.shared else None)
            yield books
            written = books.save()
        with self._awaited_lock:
            for uid in written:
                if awaited := self._awaited.pop(uid, None):
                    awaited.set()


@cached(LRUCache(1024), key=lambda _, campaign: (campaign.uid, campaign.revision), lock=threading.Lock())
def _definition(connection: sa.Connection, campaign: CampaignRow) -> Definition:
    stored = connection.execute(sa.select(specs.c.spec).where(specs.c.campaign_id == campaign.id)).scalar_one()
    return definition.parse(campaign_pb2.CampaignSpec.FromString(stored))


def _replay[Response: Message](
    request: WriteRequest, kind: type[Response], fingerprint: bytes, response: bytes | None
) -> Response:
    if fingerprint != _fingerprint(request):
        problem = f"{quoted(request.request_id)} was used for a different request; give each request its own id"
        raise AlreadyExists(problem, field="request_id")
    if response is None:
        problem = f"{quoted(request.request_id)} was carried out, and its campaign then deleted; use a new id"
        raise NotFound(problem, field="request_id")
    return kind.FromString(response)


def _fingerprint(request: WriteRequest) -> bytes:
    return hashlib.sha256(type(request).__name__.encode() + request.SerializeToString(deterministic=True)).digest()
