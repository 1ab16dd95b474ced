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
    CHECK = "check"
    BASELINE = "baseline"


CHECKING = (Origin.CHECK, Origin.BASELINE)  # they run with other settings of the simulator, so they teach nothing
_FREE = (Origin.IMPORTED, *CHECKING)
_SPENDING = (State.PENDING, State.COMPLETED, State.FAILED)
_INFORMATIVE = (State.COMPLETED, State.FAILED)


def now() -> str:
    return stamp(datetime.now(UTC))


def stamp(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


@dataclass(frozen=True)
class Trial:
    id: int
    origin: Origin
    parameters: Setting
    state: State = State.PENDING
    results: Mapping[str, float] = field(default_factory=dict)
    sds: Mapping[str, float] = field(default_factory=dict)  # of the results that came with one
    actual: Setting = field(default_factory=dict)  # what was really run, where a report said so
    labels: Mapping[str, str] = field(default_factory=dict)
    reason: str = ""
    exclusion: str | None = None  # why it is excluded, if it is
    attempt: int = 1  # of its simulation
    create_time: str = field(default_factory=now)
    end_time: str = ""
    family: str = ""
    check_of: int = 0  # the trial that a check runs again
    invalid: bool = False  # it failed without being run, since its shape could not be built

    @property
    def spends(self) -> bool:
        """Whether it counts against the budget."""
        never_run = self.invalid and self.state is State.FAILED
        return self.state in _SPENDING and self.origin not in _FREE and not never_run


@dataclass(frozen=True)
class Outcome:
    """What a report says. A result of None is not measured or, in a correction, removed."""

    state: State
    results: Mapping[str, float | None] = field(default_factory=dict)
    reason: str = ""
    correction: bool = False
    sds: Mapping[str, float] = field(default_factory=dict)
    actual: Setting = field(default_factory=dict)


def apply(trial: Trial, outcome: Outcome, path: str) -> tuple[Trial, str | None]:
    """The trial after a report, and the kind of event that makes; None if the report says nothing new."""
    results: dict[str, float] = {}
    if outcome.state is State.COMPLETED:
        stated = {name: value for name, value in outcome.results.items() if value is not None or outcome.correction}
        results = {name: value for name, value in {**trial.results, **stated}.items() if value is not None}
        if not results:
            remedy = "correct it to lost or abandoned instead" if trial.results else "give one, or another state"
            problem = f"would leave trial {trial.id} with no result; {remedy}"
            raise FailedPrecondition(problem, field=f"{path}.results")
    sds = {name: sd for name, sd in {**trial.sds, **outcome.sds}.items() if name in results}
    actual = trial.actual | outcome.actual
    reason = "" if outcome.state is State.COMPLETED else outcome.reason
    if outcome.state is trial.state and not outcome.correction:
        reason = trial.reason
    before = trial.state, trial.results, trial.sds, trial.actual, trial.reason
    if (outcome.state, results, sds, actual, reason) == before:
        return trial, None
    ended = trial.end_time or now()
    changed = replace(
        trial, state=outcome.state, results=results, sds=sds, actual=actual, reason=reason, end_time=ended
    )
    contradiction = _contradiction(trial, changed)
    if contradiction and not outcome.correction:
        problem, part = contradiction
        raise FailedPrecondition(f"{problem}; send a correction to change that", field=f"{path}.{part}")
    return changed, "corrected" if contradiction else outcome.state.value


def _contradiction(trial: Trial, changed: Trial) -> tuple[str, str] | None:
    """What a report would overwrite, and the part of the report that does so."""
    if trial.state in _INFORMATIVE and changed.state is not trial.state:
        return f"trial {trial.id} is already {trial.state}", "state"
    for name, value in trial.results.items():
        if changed.results.get(name) != value:
            return f"trial {trial.id} already has {name} = {value!r}", f"results.{name}"
    for name, sd in trial.sds.items():
        if changed.sds[name] != sd:
            return f"trial {trial.id} already has an sd of {sd!r} for {name}", f"results.{name}.sd"
    for name, run in trial.actual.items():
        if changed.actual[name] != run:
            return f"trial {trial.id} was already run at {name} = {run!r}", f"actual.{name}"
    return None
