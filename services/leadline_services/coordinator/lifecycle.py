"""A trial, and the rules for how a report changes it. Nothing here touches the store."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum

from leadline.errors import FailedPrecondition
from leadline_services.space import Setting


class State(StrEnum):
    PENDING = "pending"
    COMPLETED = "completed"
    FAILED = "failed"
    LOST = "lost"
    ABANDONED = "abandoned"


class Origin(StrEnum):
    SUGGESTED = "suggested"
    ADDED = "added"
    REPEATED = "repeated"
    IMPORTED = "imported"  # it ended elsewhere, so it costs no budget


_SPENDING = (State.PENDING, State.COMPLETED, State.FAILED)
_INFORMATIVE = (State.COMPLETED, State.FAILED)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@dataclass(frozen=True)
class Trial:
    id: int
    origin: Origin
    parameters: Setting
    state: State = State.PENDING
    results: Mapping[str, float] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    reason: str = ""
    attempt: int = 1  # of its simulation
    create_time: str = field(default_factory=now)
    end_time: str = ""

    @property
    def spends(self) -> bool:
        """Whether it counts against the budget."""
        return self.state in _SPENDING and self.origin is not Origin.IMPORTED


@dataclass(frozen=True)
class Outcome:
    """What a report says. A result of None is not measured or, in a correction, removed."""

    state: State
    results: Mapping[str, float | None] = field(default_factory=dict)
    reason: str = ""
    correction: bool = False


def apply(trial: Trial, outcome: Outcome, path: str) -> tuple[Trial, str | None]:
    """The trial after a report, and the kind of event that makes; None if the report says nothing new."""
    results: dict[str, float] = {}
    if outcome.state is State.COMPLETED:
        stated = {name: value for name, value in outcome.results.items() if value is not None or outcome.correction}
        results = {name: value for name, value in {**trial.results, **stated}.items() if value is not None}
        if not results:
            problem = f"would leave trial {trial.id} with no result; correct it to lost or abandoned instead"
            raise FailedPrecondition(problem, field=f"{path}.results")
    reason = "" if outcome.state is State.COMPLETED else outcome.reason
    if (outcome.state, results) == (trial.state, trial.results) and not (outcome.correction and reason != trial.reason):
        return trial, None
    contradiction = _contradiction(trial, outcome.state, results)
    if contradiction and not outcome.correction:
        problem, part = contradiction
        raise FailedPrecondition(f"{problem}; send a correction to change that", field=f"{path}.{part}")
    changed = replace(trial, state=outcome.state, results=results, reason=reason, end_time=trial.end_time or now())
    return changed, "corrected" if contradiction else outcome.state.value


def _contradiction(trial: Trial, state: State, results: Mapping[str, float]) -> tuple[str, str] | None:
    """What a report would overwrite, and the part of the report that does so."""
    if trial.state in _INFORMATIVE and state is not trial.state:
        return f"trial {trial.id} is already {trial.state}", "state"
    for name, value in trial.results.items():
        if results.get(name) != value:
            return f"trial {trial.id} already has {name} = {value!r}", f"results.{name}"
    return None
