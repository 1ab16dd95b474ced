"""What the client takes and returns: frozen objects that hold plain values. Times are RFC 3339 text in UTC."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

TRIAL_STATES = ("pending", "completed", "failed", "lost", "abandoned")


@dataclass(frozen=True)
class Trial:
    """One experiment or simulation. `results` holds only what was measured."""

    id: int
    state: str  # one of TRIAL_STATES
    parameters: dict[str, Any]  # a float, or the text of a choice
    results: dict[str, float]
    labels: dict[str, str]
    reason: str  # why it failed, was lost or was abandoned
    origin: str  # "suggested", "added", "repeated" or "imported"
    create_time: str
    end_time: str  # empty while it is pending

    def __repr__(self) -> str:
        shown = ("id", "state", "parameters", "results", "labels", "reason")
        return f"Trial({', '.join(f'{name}={getattr(self, name)!r}' for name in shown if getattr(self, name))})"


class Suggestions(list[Trial]):
    """New trials. If there are fewer than were asked for, `shortfall` is "budget" or "exhausted"."""

    def __init__(self, trials: Iterable[Trial] = (), shortfall: str = "") -> None:
        super().__init__(trials)
        self.shortfall = shortfall


@dataclass(frozen=True)
class Event:
    """One change to a campaign. `state` and `results` are the trial's just after it."""

    sequence: int
    time: str
    kind: str
    trial_id: int | None  # None for an event of the campaign itself
    state: str | None
    results: dict[str, float]
    reason: str


@dataclass(frozen=True)
class TrialRecord:
    """A trial, its events from the oldest, and the tail of its last simulation's log."""

    trial: Trial
    history: list[Event]
    log: str = field(repr=False)


@dataclass(frozen=True)
class Status:
    """Where a campaign stood when it was asked."""

    name: str
    state: str  # "active", "paused" or "finished"
    reason: str
    pending: int
    completed: int
    failed: int
    lost: int
    abandoned: int
    spent: int  # trials that count against the budget
    budget: int | None
    uid: str = field(repr=False)
    create_time: str = field(repr=False)
    spec: dict[str, Any] = field(repr=False)  # laid out like a campaign file


@dataclass(frozen=True)
class Estimate:
    """A belief about one result. A new measurement falls from `lower` to `upper` with probability 95%."""

    mean: float
    sd: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Simulator:
    """A simulator that a campaign may name, with each setting at its default."""

    name: str
    summary: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class Simulation:
    """How one run outside any campaign ended: "completed", "failed" or "lost"."""

    state: str
    results: dict[str, float]
    reason: str
    log: str = field(repr=False)


@dataclass(frozen=True)
class Report:
    """How one trial ended. A result of None is not measured or, in a correction, removed."""

    trial_id: int
    results: Mapping[str, Any] = field(default_factory=dict)
    state: str = "completed"
    reason: str = ""
    labels: Mapping[str, Any] = field(default_factory=dict)
    correction: bool = False


@dataclass(frozen=True)
class NewTrial:
    """A trial that Leadline did not suggest. With no state it is completed if it has results, and else pending."""

    parameters: Mapping[str, Any]
    results: Mapping[str, Any] = field(default_factory=dict)
    state: str | None = None
    reason: str = ""
    labels: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ImportSummary:
    """What became of the rows of a file."""

    reported: list[Trial]  # trials that rows changed
    added: list[Trial]
    known: int  # rows that were stored already
    unfilled: int  # rows of trials that stay pending
