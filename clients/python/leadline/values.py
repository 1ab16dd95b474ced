"""What the client takes and returns: frozen objects that hold plain values. Times are RFC 3339 text in UTC."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from leadline import display
from leadline.display import Shown

TRIAL_STATES = ("pending", "completed", "failed", "lost", "abandoned")
CHECK_ORIGINS = ("check", "baseline")  # of the runs that end a closed loop, outside its budget and its model


@dataclass(frozen=True)
class Trial(Shown):
    """One experiment or simulation. `results` holds only what was measured."""

    id: int
    state: str  # one of TRIAL_STATES
    parameters: dict[str, Any]  # as planned: a float, or the text of a choice
    results: dict[str, float]
    labels: dict[str, str]
    reason: str  # why it failed, was lost or was abandoned
    origin: str  # "suggested", "added", "repeated", "imported", or one of CHECK_ORIGINS
    create_time: str
    end_time: str  # empty while it is pending
    sds: dict[str, float] = field(default_factory=dict)  # of the results that came with one
    actual: dict[str, Any] = field(default_factory=dict)  # what was really run, where a report said so
    excluded: bool = False
    exclusion_reason: str = ""
    family: str = ""
    check_of: int | None = None  # the trial that a check runs again

    def __repr__(self) -> str:
        shown = ("id", "state", "family", "parameters", "actual", "results", "sds", "labels", "reason", "excluded")
        return f"Trial({', '.join(f'{name}={getattr(self, name)!r}' for name in shown if getattr(self, name))})"


class TrialList(list[Trial]):
    """A list that a notebook shows as a table."""

    def _repr_html_(self) -> str:
        return display.trials(self)


class Picture(bytes):
    """The bytes of a PNG or an SVG, which a notebook shows."""

    def __repr__(self) -> str:
        return f"<Picture: {'PNG' if self._repr_png_() else 'SVG'} of {len(self):,} bytes>"

    def _repr_png_(self) -> bytes | None:
        return bytes(self) if self.startswith(b"\x89PNG") else None

    def _repr_svg_(self) -> str | None:
        return None if self._repr_png_() else self.decode()


class Suggestions(TrialList):
    """New trials. If there are too few, `shortfall` is "budget", "exhausted", "fixed", "shared" or "invalid"."""

    def __init__(self, trials: Iterable[Trial] = (), shortfall: str = "") -> None:
        super().__init__(trials)
        self.shortfall = shortfall


@dataclass(frozen=True)
class Event(Shown):
    """One change to a campaign. `state`, `results`, `sds` and `actual` are the trial's just after it."""

    sequence: int
    time: str
    kind: str
    trial_id: int | None  # None for an event of the campaign itself
    state: str | None
    results: dict[str, float]
    reason: str
    sds: dict[str, float] = field(default_factory=dict)
    actual: dict[str, Any] = field(default_factory=dict)
    attempt: int | None = None  # of "retried": the one that comes next
    family: str = ""


@dataclass(frozen=True)
class TrialRecord(Shown):
    """A trial, its events from the oldest, and the tail of its last simulation's log."""

    trial: Trial
    history: list[Event]
    log: str = field(repr=False)


@dataclass(frozen=True)
class FamilyStanding:
    """How one family is doing."""

    trials: int
    share: float  # of all the families' trials
    best_trial_id: int | None  # on measurements alone
    best_results: dict[str, float]  # that trial's objectives
    chance: float | None  # that it holds the optimum, as of the last suggestion or the end of the loop


@dataclass(frozen=True)
class Status(Shown):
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
    revision: int  # counts the versions of the spec
    candidate_count: int = field(repr=False)
    uid: str = field(repr=False)
    create_time: str = field(repr=False)
    spec: dict[str, Any] = field(repr=False)  # laid out like a campaign file, without its tables
    families: dict[str, FamilyStanding] = field(default_factory=dict)  # `Client.campaigns` leaves them out
    pending_checks: int = field(default=0, repr=False)  # among the pending trials
    open_offer_id: int | None = None  # the offer that waits for a choice


@dataclass(frozen=True)
class Estimate(Shown):
    """A belief about one result. Both intervals hold with probability 95%."""

    mean: float
    sd: float
    lower: float  # of a new measurement, with its noise
    upper: float
    median: float  # of the true value, free of noise
    true_lower: float
    true_upper: float


@dataclass(frozen=True, eq=False, repr=False)
class Leader(Trial):
    """A trial that no other beats. It equals the plain trial."""

    estimates: dict[str, Estimate] = field(default_factory=dict)  # of the noisy results, which it was judged by
    luckiest: Trial | None = None  # the best on measurements alone
    check: Trial | None = None  # its rerun at the end of a closed loop
    baseline: Trial | None = None  # to compare the check with

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Trial) and all(getattr(self, f.name) == getattr(other, f.name) for f in fields(Trial))


@dataclass(frozen=True)
class Difference:
    """A parameter in which an option is not as the best trial."""

    parameter: str
    best: Any
    offered: Any
    share: float  # the step as a share of the range; 1 for another choice


@dataclass(frozen=True)
class Option:
    """One setting that may be chosen."""

    parameters: dict[str, Any]
    utility: float  # as a share of the first option's
    prediction: dict[str, Estimate]  # empty until there is a model
    differences: dict[str, Difference] = field(repr=False)  # from the offer's best trial, the largest first
    family: str = ""


@dataclass(frozen=True)
class Offer(Shown):
    """Settings of which a person chooses one, the most useful first."""

    id: int
    options: list[Option]
    state: str  # "open", "chosen" or "replaced"
    stale: bool  # whether results or the campaign have changed since; it may still be chosen
    stale_reason: str
    best: Trial | None = field(repr=False)  # on measurements alone, in the options' family, when it was made
    chosen_index: int | None  # None also for a setting of the chooser's own
    trial_id: int | None
    chooser: str
    reason: str
    timed_out: bool
    create_time: str
    end_time: str
    expire_time: str  # when a closed loop will take the optimum; empty if never


@dataclass(frozen=True)
class Constant:
    """An unknown of the physics as it was estimated, with its 95% interval."""

    value: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Equation:
    """How one line of the physics fared."""

    text: str
    residual: float  # the root mean square by which the prediction breaks it, in its own units
    contradicted: bool  # the data speak against it, so the model does without it


@dataclass(frozen=True)
class PhysicsReport:
    """What the data say to the physics. An unknown that is only in contradicted equations has no estimate."""

    constants: dict[str, Constant]
    equations: list[Equation]
    method: str
    weight: float  # of the method "penalty"


@dataclass(frozen=True)
class Direction:
    """One coordinate of a latent space."""

    share: float  # of the sources' variation
    loadings: dict[str, float]  # the parameters that make up nine tenths of it, the largest first


@dataclass(frozen=True)
class SourceWeight:
    rows: int
    weight: float  # negative if it is followed in reverse
    agreement: float | None  # Kendall's tau with the results so far; None until there are two


@dataclass(frozen=True)
class TransferReport:
    """What the sources tell of one result."""

    method: str
    dimension: int  # of the latent space; 0 for the method "ensemble"
    directions: list[Direction]
    error: float  # on held-out rows of the sources, in their standard deviations
    sources: dict[str, SourceWeight]
    set_aside: bool  # none of them helps, so the default model is used


@dataclass(frozen=True)
class Findings(Shown):
    """What a fit found out about the model as a whole."""

    physics: PhysicsReport | None = None
    transfer: dict[str, TransferReport] = field(default_factory=dict)  # by result


@dataclass(frozen=True)
class Assessment(Shown):
    """How well the model predicts each measurement of one result from all the others."""

    error: float  # the root mean square, in the result's units
    baseline_error: float  # the same for predicting the mean
    coverage: float  # the share of measurements inside their 95% intervals
    noise: float  # its standard deviation
    importances: dict[str, float]  # each parameter's share, the largest first
    measured: list[float] = field(repr=False)
    predicted: list[float] = field(repr=False)
    lower: list[float] = field(repr=False)
    upper: list[float] = field(repr=False)
    family: str = ""
    findings: Findings = field(default=Findings(), repr=False)


@dataclass(frozen=True)
class Fit(Shown):
    """What was learnt from a table. There is a prediction for each setting."""

    parameters: list[dict[str, Any]]  # each as in a campaign file
    results: list[str]
    notes: list[str]  # what was assumed or passed over
    physics: PhysicsReport | None
    assessments: dict[str, Assessment]
    settings: list[dict[str, Any]] = field(repr=False)
    predictions: list[dict[str, Estimate]] = field(repr=False)
    picture: Picture | None = field(repr=False)


@dataclass(frozen=True)
class Slice:
    """The prediction along one parameter. `allowed` says which values keep the constraints on parameters."""

    values: list[Any]
    predictions: list[dict[str, Estimate]]
    allowed: list[bool]


@dataclass(frozen=True)
class Slices:
    """A slice along each parameter, all through one setting."""

    through: dict[str, Any]
    along: dict[str, Slice]
    family: str = ""


@dataclass(frozen=True)
class Shape:
    """A way of describing outlines, which a family may name."""

    name: str
    summary: str
    parameters: list[dict[str, Any]]  # each as in a campaign file


@dataclass(frozen=True)
class Outline:
    """A closed curve, anticlockwise, with the area of a circle of diameter 1. Upstream is -x."""

    x: list[float] = field(repr=False)
    y: list[float] = field(repr=False)
    invalid: str  # why there is none, if so
    text: str = field(repr=False)  # in the format that was asked for


@dataclass(frozen=True)
class Simulator:
    """A simulator that a campaign may name, with each setting at its default."""

    name: str
    summary: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class Simulation(Shown):
    """How one run outside any campaign ended: "completed", "failed" or "lost"."""

    state: str
    results: dict[str, float]
    reason: str
    log: str = field(repr=False)
    details: dict[str, Any] = field(default_factory=dict, repr=False)  # its final line, if that holds more than results


@dataclass(frozen=True)
class Report:
    """How one trial ended. A result of None is not measured or, in a correction, removed."""

    trial_id: int
    results: Mapping[str, Any] = field(default_factory=dict)
    state: str = "completed"
    reason: str = ""
    labels: Mapping[str, Any] = field(default_factory=dict)
    correction: bool = False
    sds: Mapping[str, Any] = field(default_factory=dict)
    actual: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class NewTrial:
    """A trial that Leadline did not suggest. With no state it is completed if it has results, and else pending."""

    parameters: Mapping[str, Any]
    results: Mapping[str, Any] = field(default_factory=dict)
    state: str | None = None
    reason: str = ""
    labels: Mapping[str, Any] = field(default_factory=dict)
    sds: Mapping[str, Any] = field(default_factory=dict)
    actual: Mapping[str, Any] = field(default_factory=dict)
    excluded: bool = False
    exclusion_reason: str = ""
    family: str = ""  # may be left out if just one has exactly these parameters


@dataclass(frozen=True)
class ImportSummary:
    """What became of the rows of a file."""

    reported: list[Trial]  # trials that rows changed
    added: list[Trial]
    known: int  # rows that were stored already
    unfilled: int  # rows of trials that stay pending
