"""Leadline as a generator of the gest-api standard, for libEnsemble, Optimas and Xopt to drive."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from leadline import errors, evaluations, scalars, specs
from leadline.client import Campaign, Client, connect, local
from leadline.defaults import FOLDER
from leadline.extras import needs_extra
from leadline.v1.campaign_pb2 import CampaignSpec
from leadline.values import NewTrial, Report, Trial

with needs_extra("gest", "the generator"):
    from gest_api import vocs as standard
    from gest_api.generator import Generator


class LeadlineGenerator(Generator):  # type: ignore[misc]
    """Keeps a campaign on the `server` at HOST:PORT, or else in `folder`. `keys` are a campaign file's, like `seed`.

    It connects on first use, so until then, and after `finalize`, it may be copied or sent to another process.
    """

    returns_id = True

    def __init__(
        self,
        vocs: Any,
        *,
        name: str = "",
        server: str = "",
        folder: str | os.PathLike[str] = FOLDER,
        batch_size: int = 1,
        resume: bool = False,
        context: Mapping[str, float] | None = None,
        **keys: Any,
    ) -> None:
        super().__init__(vocs)
        self.vocs, self.batch_size, self.context = vocs, batch_size, dict(context or {})
        self.name = name or evaluations.fresh_name("gest")
        self._server, self._folder, self._resume = server, Path(folder).expanduser().absolute(), resume
        declared = _document(vocs)
        declared["constraints"] += keys.pop("constraints", [])
        with _as_value_errors():
            self._spec = specs.load({"name": self.name, **declared, **keys}).SerializeToString()
        self._open: tuple[Client, Campaign] | None = None
        self._pending: dict[int, Trial] = {}
        self._handed_out: set[int] = set()

    def _validate_vocs(self, vocs: Any) -> None:
        _document(vocs)

    @property
    def campaign(self) -> Campaign:
        """For `best()`, `dataframe()` and the rest."""
        if self._open is None:
            client = connect(self._server) if self._server else local(self._folder)
            try:
                spec = CampaignSpec.FromString(self._spec)
                campaign = evaluations.open_campaign(client, spec, resume=self._resume)
                if spec.HasField("budget") and spec.budget != campaign.spec.get("budget"):
                    campaign.update(budget=spec.budget)
                self._pending = {trial.id: trial for trial in campaign.trials("pending")}
            except BaseException:
                client.close()
                raise
            self._open, self._resume = (client, campaign), True
        return self._open[1]

    def suggest(self, num_points: int | None = None) -> list[dict[str, Any]]:
        """Exactly `num_points` points. With None, up to `batch_size`. Those left pending by an earlier run go first."""
        contextual = {n for n, each in self.vocs.variables.items() if isinstance(each, standard.ContextualVariable)}
        if contextual != self.context.keys():
            raise ValueError(f"context: give the present value of each of {sorted(contextual)}, and of no other")
        with _as_value_errors():
            if (count := scalars.whole(self.batch_size if num_points is None else num_points, "num_points")) < 0:
                raise ValueError(f"num_points: is {count}; ask for 0 or more")
            campaign = self.campaign
            spare = [trial for trial in self._pending.values() if trial.id not in self._handed_out]
            trials = [trial for trial in spare if not self._differences(trial, self.context)][:count]
            trials += (new := campaign.suggest(count - len(trials), fixed=self.context))
        self._pending |= {trial.id: trial for trial in new}
        if len(trials) < count and num_points is not None:
            raise ValueError(f"num_points: only {len(trials)} of {count} points are left ({new.shortfall})")
        self._handed_out.update(trial.id for trial in trials)
        constants = {name: constant.value for name, constant in self.vocs.constants.items()}
        return [{**self._point(trial), **constants, "_id": trial.id} for trial in trials]

    def ingest(self, results: list[dict[str, Any]]) -> None:
        """Stores all the points, or none. One that has no number for any objective has failed."""
        reports: list[Report] = []
        additions: list[NewTrial] = []
        with _as_value_errors():
            campaign = self.campaign
            waiting = dict(self._pending)
            for point in results:
                outputs = {name: point.get(name) for name in self.vocs.output_names}
                report = evaluations.outcome(0, outputs, self.vocs.objective_names)
                if trial := self._trial_of(point, waiting):
                    waiting.pop(trial.id, None)
                    reports.append(replace(report, trial_id=trial.id, actual=self._differences(trial, point)))
                else:
                    additions.append(self._from_elsewhere(point, report))
            if reports or additions:
                campaign.report_many(reports, additions)
        self._pending = waiting

    def finalize(self) -> None:
        """Closes the connection. Points that never came back stay pending."""
        if self._open:
            self._open[0].close()
            self._open = None

    def _point(self, trial: Trial) -> dict[str, Any]:
        """With each value as the VOCS has it."""
        point = dict(trial.parameters)
        for name, variable in self.vocs.variables.items():
            if isinstance(variable, standard.DiscreteVariable):
                point[name] = _levels(name, variable)[point[name]]
            elif _is_integer(variable):
                point[name] = round(point[name])
        return point

    def _setting(self, point: Mapping[str, Any]) -> dict[str, Any]:
        return {name: _stored(each, point[name]) for name, each in self.vocs.variables.items() if name in point}

    def _differences(self, trial: Trial, point: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in self._setting(point).items() if value != trial.parameters[name]}

    def _trial_of(self, point: Mapping[str, Any], waiting: Mapping[int, Trial]) -> Trial | None:
        if scalars.is_blank(given := point.get("_id")):  # a table fills the gaps in a column with NaN
            setting = self._setting(point)
            return next((trial for trial in waiting.values() if trial.parameters == setting), None)
        return waiting.get(trial_id := scalars.whole(given, "_id")) or self.campaign.trial(trial_id)

    def _from_elsewhere(self, point: Mapping[str, Any], report: Report) -> NewTrial:
        other = [name for name, each in self.vocs.constants.items() if _is_other(point.get(name), each.value)]
        reason = f"it was run with another {', '.join(other)}" if other else ""
        trial = NewTrial(self._setting(point), report.results, report.state, report.reason, report.labels)
        return replace(trial, excluded=bool(other), exclusion_reason=reason)


def _document(vocs: Any) -> dict[str, Any]:
    """A VOCS as the keys of a campaign file."""
    if not vocs.variables or not vocs.objectives:
        raise ValueError("the VOCS needs at least one variable and one objective")
    goals = {standard.MinimizeObjective: "minimize", standard.MaximizeObjective: "maximize"}
    for name, objective in vocs.objectives.items():
        if type(objective) not in goals:
            raise ValueError(f"objective {name!r}: Leadline does not explore; use MINIMIZE or MAXIMIZE")
    for name, each in (*vocs.variables.items(), *vocs.objectives.items(), *vocs.constraints.items()):
        if isinstance(each.dtype, tuple):
            raise ValueError(f"{name!r} is an array; declare each of its elements")
    return {
        "parameters": [{"name": name, **_range(name, variable)} for name, variable in vocs.variables.items()],
        "objectives": [{"name": name, "goal": goals[type(each)]} for name, each in vocs.objectives.items()],
        "results": [name for name in vocs.output_names if name not in vocs.objectives],
        "constraints": [_condition(name, constraint) for name, constraint in vocs.constraints.items()],
    }


def _range(name: str, variable: Any) -> dict[str, Any]:
    if isinstance(variable, standard.DiscreteVariable):
        return {"values" if _is_numeric(variable) else "choices": sorted(_levels(name, variable))}
    low, high = getattr(variable, "domain", (-math.inf, math.inf))
    if not math.isfinite(high - low):
        raise ValueError(f"variable {name!r} has no bounds; give it a finite domain")
    if _is_integer(variable):
        return {"min": math.ceil(low), "max": math.floor(high), "step": 1}
    return {"min": low, "max": high}


def _levels(name: str, variable: Any) -> dict[Any, Any]:
    """A discrete variable's values, by what the campaign stores for each."""
    stored = float if _is_numeric(variable) else str
    levels = {stored(scalars.plain(value)): value for value in variable.values}  # type: ignore[arg-type]
    if len(levels) < len(variable.values):
        raise ValueError(f"variable {name!r} has values that are written alike; make them differ")
    return levels


def _stored(variable: Any, value: Any) -> Any:
    is_choice = isinstance(variable, standard.DiscreteVariable) and not _is_numeric(variable)
    return str(value) if is_choice else scalars.plain(value)


def _is_numeric(variable: Any) -> bool:
    return all(map(scalars.is_number, variable.values))


def _is_integer(variable: Any) -> bool:
    return str(getattr(variable.dtype, "__name__", variable.dtype)).startswith(("int", "uint"))


def _is_other(given: Any, constant: Any) -> bool:
    if scalars.is_number(given) and scalars.is_number(constant):
        return not math.isclose(given, constant, rel_tol=1e-6)  # allows for a driver's 32-bit floats
    return isinstance(given, str) and given != constant


def _condition(name: str, constraint: Any) -> str:
    if "`" in name:
        raise ValueError(f"constraint {name!r} has a backtick in its name; rename it")
    if isinstance(constraint, standard.BoundsConstraint):
        low, high = constraint.range
        sides = [f"`{name}` {sign} {bound!r}" for sign, bound in ((">=", low), ("<=", high)) if math.isfinite(bound)]
        return " and ".join(sides)
    return f"`{name}` {'<' if isinstance(constraint, standard.LessThanConstraint) else '>'} {constraint.value!r}"


@contextmanager
def _as_value_errors() -> Iterator[None]:
    """The standard's word for refused input."""
    try:
        yield
    except (errors.InvalidArgument, errors.NotFound) as error:
        raise ValueError(str(error)) from error
