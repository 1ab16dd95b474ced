"""One campaign's rows, within one transaction.

Statements on the path of a suggestion or a report are built once, here: building costs more than running them.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from leadline import limits
from leadline.errors import ResourceExhausted
from leadline_services.coordinator.definition import Definition
from leadline_services.coordinator.lifecycle import SPENDING, Origin, State, Trial, now
from leadline_services.coordinator.store.schema import campaigns, events, labels, trials
from leadline_services.space import Setting

_IDS_IN_A_QUERY = 10_000  # SQLite takes 32,766 variables
_OWNER = sa.bindparam("owner", type_=sa.Integer)
_TRIAL = sa.bindparam("trial", type_=sa.Integer)
_CHANGING = ("state", "results", "reason", "attempt", "end_time")
_FIELDS = ("id", "origin", "parameters", "create_time", *_CHANGING)

_TRIALS = sa.select(*trials.c[_FIELDS]).where(trials.c.campaign_id == _OWNER)
_TRIALS_BY_ID = _TRIALS.where(trials.c.id.in_(sa.bindparam("ids", expanding=True)))
_LABELS = sa.select(labels.c.trial_id, labels.c.name, labels.c.value).where(
    labels.c.campaign_id == _OWNER, labels.c.trial_id.between(sa.bindparam("first"), sa.bindparam("last"))
)
_OBSERVATIONS = sa.select(*trials.c["id", "state", "parameters", "results"])
_OBSERVATIONS = _OBSERVATIONS.where(trials.c.campaign_id == _OWNER).order_by(trials.c.id)
_COUNTS = sa.select(trials.c.state, trials.c.origin, sa.func.count()).where(trials.c.campaign_id == _OWNER)
_COUNTS = _COUNTS.group_by(trials.c.state, trials.c.origin)
_ANY_SETTING = sa.select(trials.c.id).where(
    trials.c.campaign_id == _OWNER, trials.c.setting_hash.in_(sa.bindparam("hashes", expanding=True))
)
_LAST_TRIAL = sa.select(sa.func.max(trials.c.id)).where(trials.c.campaign_id == _OWNER)
_LAST_EVENT = sa.select(sa.func.max(events.c.sequence)).where(events.c.campaign_id == _OWNER)
_EVENTS = sa.select(*(column for column in events.c if column.name != "campaign_id"))
_EVENTS = _EVENTS.where(events.c.campaign_id == _OWNER).order_by(events.c.sequence)
_UPDATE_CAMPAIGN = campaigns.update().where(campaigns.c.id == _OWNER)
_UPDATE_TRIAL = trials.update().where(trials.c.campaign_id == _OWNER, trials.c.id == _TRIAL)
_DELETE_LABELS = labels.delete().where(labels.c.campaign_id == _OWNER, labels.c.trial_id == _TRIAL)
_INSERT_TRIAL, _INSERT_LABEL, _INSERT_EVENT = trials.insert(), labels.insert(), events.insert()


class CampaignRow(NamedTuple):
    id: int
    uid: str
    name: str
    create_time: str
    pause_reason: str | None
    suggested: int
    exhausted: bool
    warm_start: bytes


class Event(NamedTuple):
    sequence: int
    time: str
    kind: str
    trial_id: int
    state: str
    results: Mapping[str, float]
    reason: str


class Observation(NamedTuple):
    """What modelling needs of a trial."""

    id: int
    state: str
    parameters: Setting
    results: Mapping[str, float]


class Counts(NamedTuple):
    by_state: Mapping[State, int]
    spent: int


class Ledger:
    def __init__(self, connection: sa.Connection, campaign: CampaignRow, definition: Definition) -> None:
        self._connection = connection
        self.campaign = campaign
        self.definition = definition

    def _run(self, statement: sa.Executable, **values: object) -> sa.CursorResult[*tuple[Any, ...]]:
        return self._connection.execute(statement, {"owner": self.campaign.id, **values})

    def _run_each(self, statement: sa.Executable, rows: Sequence[Mapping[str, object]]) -> None:
        if rows:
            self._connection.execute(statement, rows)

    def update_campaign(self, **changes: Any) -> None:
        self._run(_UPDATE_CAMPAIGN, **changes)
        self.campaign = self.campaign._replace(**changes)

    # Reading trials

    def counts(self) -> Counts:
        by_state, spent = dict.fromkeys(State, 0), 0
        for state, origin, count in self._run(_COUNTS):
            by_state[state] += count
            spent += count * (state in SPENDING and origin != Origin.IMPORTED)
        return Counts(by_state, spent)

    def budget_left(self) -> int:
        budget = self.definition.budget
        return limits.TRIALS if budget is None else max(budget - self.counts().spent, 0)

    def trials_by_id(self, ids: Sequence[int]) -> dict[int, Trial]:
        found: dict[int, Trial] = {}
        for start in range(0, len(ids), _IDS_IN_A_QUERY):
            rows = self._run(_TRIALS_BY_ID, ids=ids[start : start + _IDS_IN_A_QUERY]).all()
            found |= {trial.id: trial for trial in self._with_labels(rows)}
        return found

    def trials(
        self, state: State | None, having: Mapping[str, str] | None = None, after: int = 0, limit: int | None = None
    ) -> list[Trial]:
        query = _TRIALS.where(trials.c.id > after).order_by(trials.c.id).limit(limit)
        if state:
            query = query.where(trials.c.state == state)
        for name, value in (having or {}).items():
            same_trial = (labels.c.campaign_id == trials.c.campaign_id) & (labels.c.trial_id == trials.c.id)
            query = query.where(sa.exists().where(same_trial, labels.c.name == name, labels.c.value == value))
        return self._with_labels(self._run(query).all())

    def _with_labels(self, rows: Sequence[sa.Row[*tuple[Any, ...]]]) -> list[Trial]:
        if not rows:
            return []
        ids = [row.id for row in rows]
        by_trial: defaultdict[int, dict[str, str]] = defaultdict(dict)
        for trial_id, name, value in self._run(_LABELS, first=min(ids), last=max(ids)):
            by_trial[trial_id][name] = value
        return [_trial(row._asdict(), by_trial[row.id]) for row in rows]

    def observations(self) -> list[Observation]:
        return [Observation(*row) for row in self._run(_OBSERVATIONS)]

    def has_any(self, settings: Iterable[Setting]) -> bool:
        return self._run(_ANY_SETTING, hashes=[_hash(setting) for setting in settings]).first() is not None

    def log(self, trial_id: int) -> str:
        query = sa.select(trials.c.log).where(trials.c.campaign_id == _OWNER, trials.c.id == trial_id)
        return str(self._run(query).scalar_one())

    # Writing trials

    def new_ids(self, count: int) -> range:
        last = self._run(_LAST_TRIAL).scalar() or 0
        if last + count > limits.TRIALS:
            raise ResourceExhausted(f"a campaign holds at most {limits.TRIALS:,} trials; start another one")
        return range(last + 1, last + 1 + count)

    def insert(self, new: Sequence[Trial]) -> None:
        rows = [
            {"campaign_id": self.campaign.id, "setting_hash": _hash(trial.parameters), **_cells(trial, _FIELDS)}
            for trial in new
        ]
        self._run_each(_INSERT_TRIAL, rows)
        self._insert_labels(new)

    def update(self, changed: Sequence[Trial]) -> None:
        self._run_each(_UPDATE_TRIAL, [self._key(trial) | _cells(trial, _CHANGING) for trial in changed])

    def update_labels(self, changed: Sequence[Trial]) -> None:
        self._run_each(_DELETE_LABELS, [self._key(trial) for trial in changed])
        self._insert_labels(changed)

    def update_log(self, trial_id: int, log: str) -> None:
        self._run(_UPDATE_TRIAL, trial=trial_id, log=log)

    def _key(self, trial: Trial) -> dict[str, object]:
        return {"owner": self.campaign.id, "trial": trial.id}

    def _insert_labels(self, labelled: Sequence[Trial]) -> None:
        rows = [
            {"campaign_id": self.campaign.id, "trial_id": trial.id, "name": name, "value": value}
            for trial in labelled
            for name, value in trial.labels.items()
        ]
        self._run_each(_INSERT_LABEL, rows)

    # Events

    def last_event(self) -> int:
        return self._run(_LAST_EVENT).scalar() or 0

    def record(self, happened: Iterable[tuple[str, Trial | None, str]]) -> None:
        """Appends an event for each (kind, trial as it now stands, reason)."""
        time, rows = now(), []
        for sequence, (kind, trial, reason) in enumerate(happened, self.last_event() + 1):
            trial_id, state, results = (trial.id, trial.state.value, trial.results) if trial else (0, "", {})
            event = Event(sequence, time, kind, trial_id, state, results, reason)
            rows.append({"campaign_id": self.campaign.id, **event._asdict()})
        self._run_each(_INSERT_EVENT, rows)

    def events(self, after: int, limit: int) -> list[Event]:
        return [Event(*row) for row in self._run(_EVENTS.where(events.c.sequence > after).limit(limit))]

    def history(self, trial_id: int) -> list[Event]:
        return [Event(*row) for row in self._run(_EVENTS.where(events.c.trial_id == trial_id))]


def _trial(cells: dict[str, Any], its_labels: Mapping[str, str]) -> Trial:
    cells.update(state=State(cells["state"]), origin=Origin(cells["origin"]))
    return Trial(**cells, labels=its_labels)


def _cells(trial: Trial, names: Iterable[str]) -> dict[str, object]:
    return {name: getattr(trial, name) for name in names}


def _hash(setting: Setting) -> bytes:
    # Not of the JSON text: how a library prints a number may change, and stored hashes must keep matching.
    cells = [value if isinstance(value, str) else float(value).hex() for _, value in sorted(setting.items())]
    return hashlib.blake2b("\0".join(cells).encode(), digest_size=16).digest()
