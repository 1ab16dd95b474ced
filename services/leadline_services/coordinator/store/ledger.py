"""One campaign's rows, within one transaction.

Statements on the path of a suggestion or a report are built once, here: building costs more than running them.
"""

import hashlib
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from leadline import limits
from leadline.errors import ResourceExhausted
from leadline.v1.campaign_pb2 import Offer, SourceTable
from leadline.v1.model_pb2 import Prior
from leadline.v1.surrogate_pb2 import MetaTrainRequest
from leadline_services.coordinator.records.lifecycle import CHECKING, Origin, State, Trial, now
from leadline_services.coordinator.spec.definition import Definition
from leadline_services.coordinator.store.schema import (
    campaigns,
    details,
    events,
    labels,
    leases,
    offers,
    priors,
    sources,
    specs,
    trials,
)
from leadline_services.space import Setting

_OWNER = sa.bindparam("owner", type_=sa.Integer)
_TRIAL = sa.bindparam("trial", type_=sa.BigInteger)
_SPAN = sa.bindparam("first", type_=sa.BigInteger), sa.bindparam("last", type_=sa.BigInteger)
_CHANGING = ("state", "results", "sds", "actual", "reason", "exclusion", "attempt", "end_time", "invalid")
_FIELDS = ("id", "origin", "family", "check_of", "parameters", "create_time", *_CHANGING)

_TRIALS = sa.select(*trials.c[_FIELDS], trials.c.labelled).where(trials.c.campaign_id == _OWNER)
_TRIALS_IN_SPAN = _TRIALS.where(trials.c.id.between(*_SPAN))
_LABELS = sa.select(labels.c.trial_id, labels.c.name, labels.c.value).where(
    labels.c.campaign_id == _OWNER, labels.c.trial_id.between(*_SPAN)
)
_SEARCHING = sa.and_(trials.c.campaign_id == _OWNER, *(trials.c.origin != origin for origin in CHECKING))
_SETTINGS = sa.select(*trials.c["family", "id", "parameters"]).where(_SEARCHING, trials.c.id > _TRIAL)
_SETTINGS = _SETTINGS.order_by(trials.c.id)
_TOUCHED = sa.select(events.c.trial_id).where(events.c.campaign_id == _OWNER, events.c.sequence > sa.bindparam("since"))
_STANDINGS = sa.select(*trials.c["family", "id", "state", "results", "sds", "actual", "exclusion"])
_STANDINGS = _STANDINGS.where(_SEARCHING, trials.c.id.in_(_TOUCHED))
_IDS = sa.select(trials.c.id).where(trials.c.campaign_id == _OWNER)
_ANY_SETTING = _IDS.where(trials.c.setting_hash.in_(sa.bindparam("hashes", expanding=True)))
_ONE_SETTING = _IDS.where(trials.c.setting_hash == sa.bindparam("hash"))  # a list's SQL is written at each call
_EVENTS = sa.select(*(column for column in events.c if column.name != "campaign_id"))
_EVENTS = _EVENTS.where(events.c.campaign_id == _OWNER).order_by(events.c.sequence)
_UPDATE_CAMPAIGN = campaigns.update().where(campaigns.c.id == _OWNER)
_UPDATE_TRIAL = trials.update().where(trials.c.campaign_id == _OWNER, trials.c.id == _TRIAL)
_DELETE_LABELS = labels.delete().where(labels.c.campaign_id == _OWNER, labels.c.trial_id == _TRIAL)
_OWN_PRIORS = priors.c.campaign_id == _OWNER
_INSERT_TRIAL, _INSERT_LABEL, _INSERT_EVENT = trials.insert(), labels.insert(), events.insert()


class CampaignFull(ResourceExhausted):
    """Unlike a full disk or queue, it does not pass."""


class CampaignRow(NamedTuple):
    id: int
    uid: str
    name: str
    create_time: str
    revision: int
    pause_reason: str | None
    suggested: int
    exhausted: bool
    concluded: bool
    open_offer: int
    warm_starts: Mapping[str, Sequence[str]]
    chances: Mapping[str, float]
    counts: Mapping[str, int]
    spent: int
    last_event: int


class Event(NamedTuple):
    sequence: int
    time: str
    kind: str
    trial_id: int
    state: str
    results: Mapping[str, float]
    reason: str
    sds: Mapping[str, float]
    actual: Setting
    attempt: int
    family: str


class StoredOffer(NamedTuple):
    offer: Offer
    seen_event: int


class Ledger:
    def __init__(self, connection: sa.Connection, campaign: CampaignRow, definition: Definition) -> None:
        self._connection = connection
        self.campaign = campaign
        self.definition = definition
        self._unsaved: dict[str, object] = {}

    def _run(self, statement: sa.Executable, **values: object) -> sa.CursorResult[*tuple[Any, ...]]:
        return self._connection.execute(statement, {"owner": self.campaign.id, **values})

    def _run_each(self, statement: sa.Executable, rows: Sequence[Mapping[str, object]]) -> None:
        if rows:
            self._connection.execute(statement, rows)

    def update_campaign(self, **changes: Any) -> None:
        self._unsaved |= changes
        self.campaign = self.campaign._replace(**changes)

    def redefine(self, definition: Definition) -> None:
        self._run(specs.update().where(specs.c.campaign_id == _OWNER).values(spec=definition.spec.SerializeToString()))
        self.definition = definition
        self.update_campaign(revision=self.campaign.revision + 1, exhausted=False, concluded=False)

    def save(self) -> None:
        """Writes the campaign's row. The store calls this before it commits, so that the row is written once."""
        if self._unsaved:
            self._run(_UPDATE_CAMPAIGN, **self._unsaved)
            self._unsaved = {}

    def waiting_for(self) -> str:
        """As the coordinator that drives its loop last said."""
        return self._run(sa.select(leases.c.waiting_for).where(leases.c.uid == self.campaign.uid)).scalar() or ""

    # Reading trials

    def count(self, state: State) -> int:
        return self.campaign.counts.get(state, 0)

    def budget_left(self) -> int:
        budget = self.definition.budget
        return limits.TRIALS if budget is None else max(budget - self.campaign.spent, 0)

    def trials_by_id(self, ids: Sequence[int]) -> dict[int, Trial]:
        # A plate's ids are consecutive, and a span needs no SQL written for it as a list would.
        rows = [row for first, last in _spans(ids) for row in self._run(_TRIALS_IN_SPAN, first=first, last=last)]
        return {trial.id: trial for trial in self._with_labels(rows)}

    def trials(
        self, state: State | None, having: Mapping[str, str] | None = None, after: int = 0, limit: int | None = None
    ) -> list[Trial]:
        query = _TRIALS.where(trials.c.id > wide(after)).order_by(trials.c.id).limit(limit)
        if state:
            query = query.where(trials.c.state == state)
        for name, value in (having or {}).items():
            same_trial = (labels.c.campaign_id == trials.c.campaign_id) & (labels.c.trial_id == trials.c.id)
            named = sa.exists().where(same_trial, labels.c.name == name)
            query = query.where(named.where(labels.c.value == value) if value else ~named)
        return self._with_labels(self._run(query).all())

    def _with_labels(self, rows: Sequence[sa.Row[*tuple[Any, ...]]]) -> list[Trial]:
        by_trial: defaultdict[int, dict[str, str]] = defaultdict(dict)
        if ids := [row.id for row in rows if row.labelled]:
            for trial_id, name, value in self._run(_LABELS, first=min(ids), last=max(ids)):
                by_trial[trial_id][name] = value
        return [_trial(dict(zip(_FIELDS, row, strict=False)), by_trial[row.id]) for row in rows]

    def checks(self) -> list[Trial]:
        """With the baseline, in order of id."""
        return self._with_labels(self._run(_TRIALS.where(trials.c.origin.in_(CHECKING)).order_by(trials.c.id)).all())

    def settings(self, after: int) -> Sequence[Sequence[Any]]:
        """The family, id and setting of each later trial that is no check."""
        return self._run(_SETTINGS, trial=after).all()

    def standings(self, since_event: int) -> Sequence[Sequence[Any]]:
        """The family, id, state, results, sds, actual values and exclusion of each such trial with a later event."""
        return self._run(_STANDINGS, since=since_event).all()

    def has_any(self, settings: Iterable[tuple[str, Setting]]) -> bool:
        """Each comes with its family."""
        hashes = [_hash(family, setting) for family, setting in settings]
        found = self._run(_ONE_SETTING, hash=hashes[0]) if len(hashes) == 1 else self._run(_ANY_SETTING, hashes=hashes)
        return found.first() is not None

    def log(self, trial_id: int) -> str:
        query = sa.select(trials.c.log).where(trials.c.campaign_id == _OWNER, trials.c.id == trial_id)
        return str(self._run(query).scalar_one())

    def details(self, trial_id: int) -> str:
        query = sa.select(details.c.line).where(details.c.campaign_id == _OWNER, details.c.trial_id == trial_id)
        line = self._run(query).scalar()
        return zlib.decompress(line).decode() if line else ""

    # Writing trials

    def new_ids(self, count: int) -> range:
        last = sum(self.campaign.counts.values())
        if last + count > limits.TRIALS:
            raise CampaignFull(f"a campaign holds at most {limits.TRIALS:,} trials; start another one")
        return range(last + 1, last + 1 + count)

    def insert(self, new: Sequence[Trial]) -> None:
        rows = [
            {"campaign_id": self.campaign.id, "labelled": bool(trial.labels)}
            | {"setting_hash": _hash(trial.family, trial.parameters)}
            | _cells(trial, _FIELDS)
            for trial in new
        ]
        self._run_each(_INSERT_TRIAL, rows)
        self._insert_labels(new)
        self._recount([], new)
        if self.campaign.concluded and any(trial.state is State.PENDING for trial in new):
            self.update_campaign(concluded=False)

    def update(self, before: Sequence[Trial], after: Sequence[Trial]) -> None:
        self._run_each(_UPDATE_TRIAL, [self._key(trial) | _cells(trial, _CHANGING) for trial in after])
        self._recount(before, after)

    def _recount(self, before: Sequence[Trial], after: Sequence[Trial]) -> None:
        counts = Counter(self.campaign.counts)
        counts.update(trial.state.value for trial in after)
        counts.subtract(trial.state.value for trial in before)
        spent = self.campaign.spent + sum(trial.spends for trial in after) - sum(trial.spends for trial in before)
        self.update_campaign(counts=dict(counts), spent=spent)

    def update_labels(self, changed: Sequence[Trial]) -> None:
        self._run_each(_DELETE_LABELS, [self._key(trial) for trial in changed])
        self._run_each(_UPDATE_TRIAL, [self._key(trial) | {"labelled": bool(trial.labels)} for trial in changed])
        self._insert_labels(changed)

    def update_log(self, trial_id: int, log: str) -> None:
        self._run(_UPDATE_TRIAL, trial=trial_id, log=log)

    def update_details(self, trial_id: int, line: str) -> None:
        self._run(details.delete().where(details.c.campaign_id == _OWNER, details.c.trial_id == trial_id))
        row = {"campaign_id": self.campaign.id, "trial_id": trial_id, "line": zlib.compress(line.encode())}
        self._run_each(details.insert(), [row])

    def _key(self, trial: Trial) -> dict[str, object]:
        return {"owner": self.campaign.id, "trial": trial.id}

    def _insert_labels(self, labelled: Sequence[Trial]) -> None:
        rows = [
            {"campaign_id": self.campaign.id, "trial_id": trial.id, "name": name, "value": value}
            for trial in labelled
            for name, value in trial.labels.items()
        ]
        self._run_each(_INSERT_LABEL, rows)

    # Offers

    def offers(self, after: int, limit: int) -> list[StoredOffer]:
        query = sa.select(offers.c.offer, offers.c.seen_event).where(offers.c.campaign_id == _OWNER)
        rows = self._run(query.where(offers.c.id > wide(after)).order_by(offers.c.id).limit(limit))
        return [StoredOffer(Offer.FromString(offer), seen_event) for offer, seen_event in rows]

    def last_offer(self) -> int:
        return self._run(sa.select(sa.func.max(offers.c.id)).where(offers.c.campaign_id == _OWNER)).scalar() or 0

    def insert_offer(self, new: StoredOffer) -> None:
        cells = {"id": new.offer.id, "offer": new.offer.SerializeToString(), "seen_event": new.seen_event}
        self._run_each(offers.insert(), [{"campaign_id": self.campaign.id, **cells}])

    def update_offer(self, offer: Offer) -> None:
        row = offers.update().where(offers.c.campaign_id == _OWNER, offers.c.id == offer.id)
        self._run(row.values(offer=offer.SerializeToString()))

    # Sources and priors

    def sources(self) -> list[SourceTable]:
        query = sa.select(sources.c.source).where(sources.c.campaign_id == _OWNER).order_by(sources.c.position)
        return list(map(SourceTable.FromString, self._run(query).scalars()))

    def inherit(self, copies: Sequence[SourceTable], trainings: Mapping[str, MetaTrainRequest]) -> None:
        """A prior stays as long as its training is the same."""
        owner = {"campaign_id": self.campaign.id}
        self._run(sources.delete().where(sources.c.campaign_id == _OWNER))
        rows = [{**owner, "position": at, "source": each.SerializeToString()} for at, each in enumerate(copies)]
        self._run_each(sources.insert(), rows)
        stored = {
            row.family: row.digest for row in self._run(sa.select(*priors.c["family", "digest"]).where(_OWN_PRIORS))
        }
        for family in stored.keys() | trainings.keys():
            training = trainings[family].SerializeToString(deterministic=True) if family in trainings else b""
            if (digest := hashlib.sha256(training).digest()) != stored.get(family):
                self._run(priors.delete().where(_OWN_PRIORS, priors.c.family == family))
                if training:
                    self._run_each(
                        priors.insert(), [{**owner, "family": family, "digest": digest, "training": training}]
                    )
                self.update_campaign(warm_starts={**self.campaign.warm_starts, family: []})

    def untrained(self) -> Sequence[Sequence[Any]]:
        """The family and digest of each training that is still to do."""
        return self._run(sa.select(*priors.c["family", "digest"]).where(_OWN_PRIORS, priors.c.stamp.is_(None))).all()

    def prior_count(self) -> int:
        return int(self._run(sa.select(sa.func.count()).where(_OWN_PRIORS)).scalar_one())

    def training(self, family: str) -> MetaTrainRequest:
        query = sa.select(priors.c.training).where(_OWN_PRIORS, priors.c.family == family)
        return MetaTrainRequest.FromString(self._run(query).scalar_one())

    def prior(self, family: str) -> tuple[bytes | None, Prior | None]:
        """With the digest of its training, which is None for a family without sources."""
        query = sa.select(*priors.c["digest", "prior"]).where(_OWN_PRIORS, priors.c.family == family)
        digest, prior = self._run(query).first() or (None, None)
        return digest, None if prior is None else Prior.FromString(prior)

    def store_prior(self, family: str, digest: bytes, prior: Prior) -> None:
        row = priors.update().where(_OWN_PRIORS, priors.c.family == family, priors.c.digest == digest)
        self._run(row.values(stamp=prior.stamp, prior=prior.SerializeToString()))

    def discard_prior(self, family: str, stamp: str) -> None:
        row = priors.update().where(_OWN_PRIORS, priors.c.family == family, priors.c.stamp == stamp)
        self._run(row.values(stamp=None, prior=None))

    # Events

    def record(self, happened: Iterable[tuple[str, Trial | None, str]]) -> None:
        """Appends an event for each (kind, trial as it now stands, reason)."""
        time, rows = now(), []
        for sequence, (kind, trial, reason) in enumerate(happened, self.campaign.last_event + 1):
            if trial:
                standing = trial.state.value, trial.results, reason, trial.sds, trial.actual, trial.attempt
                event = Event(sequence, time, kind, trial.id, *standing, trial.family)
            else:
                event = Event(sequence, time, kind, 0, "", {}, reason, {}, {}, 0, "")
            rows.append({"campaign_id": self.campaign.id, **event._asdict()})
        self._run_each(_INSERT_EVENT, rows)
        self.update_campaign(last_event=self.campaign.last_event + len(rows))

    def events(self, after: int, limit: int) -> list[Event]:
        return [Event(*row) for row in self._run(_EVENTS.where(events.c.sequence > after).limit(limit))]

    def event_kinds(self, after: int) -> set[str]:
        query = sa.select(events.c.kind).distinct().where(events.c.campaign_id == _OWNER, events.c.sequence > after)
        return set(self._run(query).scalars())

    def history(self, trial_id: int) -> list[Event]:
        return [Event(*row) for row in self._run(_EVENTS.where(events.c.trial_id == trial_id))]


def wide(number: int) -> sa.BindParameter[int]:
    """A caller's number. PostgreSQL would cast it to the column's type, which it may not fit."""
    return sa.literal(number, sa.BigInteger)


def _spans(ids: Iterable[int]) -> Iterable[tuple[int, int]]:
    """The first and last of each run of consecutive ids."""
    given = set(ids)
    firsts, lasts = sorted(n for n in given if n - 1 not in given), sorted(n for n in given if n + 1 not in given)
    return zip(firsts, lasts, strict=True)


def _trial(cells: dict[str, Any], its_labels: Mapping[str, str]) -> Trial:
    cells.update(state=State(cells["state"]), origin=Origin(cells["origin"]))
    return Trial(**cells, labels=its_labels)


def _cells(trial: Trial, names: Iterable[str]) -> dict[str, object]:
    return {name: getattr(trial, name) for name in names}


def _hash(family: str, setting: Setting) -> bytes:
    # Not of the JSON text: how a library prints a number may change, and stored hashes must keep matching.
    cells = [value if isinstance(value, str) else float(value).hex() for _, value in sorted(setting.items())]
    return hashlib.blake2b("\0".join([family, *cells]).encode(), digest_size=16).digest()
