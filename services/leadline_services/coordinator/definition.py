"""A campaign's spec, checked and ready to use."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leadline import limits
from leadline.errors import InvalidArgument, quoted, unknown
from leadline.v1 import campaign_pb2, candidate_pb2, space_pb2
from leadline_services import catalogue, checks, objectives, tables
from leadline_services.constraints import Constraints
from leadline_services.objectives import Objective
from leadline_services.parameters import Array, Categorical
from leadline_services.space import Setting, Space


@dataclass(frozen=True)
class Definition:
    spec: campaign_pb2.CampaignSpec
    space: Space
    objectives: tuple[Objective, ...]
    results: tuple[str, ...]  # every name that may be reported, the objectives first
    strategy: catalogue.Strategy
    constraints: Constraints
    candidates: Array | None  # rows, also those that break a constraint

    @property
    def budget(self) -> int | None:
        return self.spec.budget if self.spec.HasField("budget") else None

    @property
    def parallel(self) -> int:
        return self.spec.parallel or 1

    @property
    def closed_loop(self) -> bool:
        return self.spec.HasField("simulator")

    @cached_property
    def result_columns(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.results)}

    @cached_property
    def decisive(self) -> tuple[str, ...]:
        """The results that decide which setting is best: the objectives, and those that are constrained."""
        count = len(self.objectives)
        return (*self.results[:count], *(name for name in self.results[count:] if name in self.constraints.results))

    @cached_property
    def summary(self) -> campaign_pb2.CampaignSpec:
        """The spec without its tables, which may take megabytes."""
        summary = copied(self.spec)
        summary.ClearField("candidates")
        if self.closed_loop:
            summary.simulator.ClearField("table")
        return copied(summary)  # a message keeps the memory of what it once held

    @cached_property
    def _problem(self) -> bytes:
        spec = self.spec
        problem = candidate_pb2.ProposeRequest(
            space=space_pb2.Space(parameters=spec.parameters),
            objectives=spec.objectives,
            strategy=spec.strategy,
            replicates=spec.replicates,
            seed=spec.seed,
            constraints=spec.constraints,
            results=self.decisive[len(self.objectives) :],
        )
        if self.candidates is not None:
            allowed = self.candidates[self.constraints.allow(self.candidates)]
            problem.candidates.CopyFrom(tables.write(self.space, allowed))
        return problem.SerializeToString()

    def propose_request(self, count: int) -> candidate_pb2.ProposeRequest:
        """A new request, with all that does not depend on the trials."""
        request = candidate_pb2.ProposeRequest.FromString(self._problem)
        request.count = count
        return request

    def require_runnable(self, setting: Setting, field: str) -> None:
        self.space.require_inside(setting, field)
        self.constraints.require_allowed(setting, field)


def copied(spec: campaign_pb2.CampaignSpec) -> campaign_pb2.CampaignSpec:
    return campaign_pb2.CampaignSpec.FromString(spec.SerializeToString())


def parse(spec: campaign_pb2.CampaignSpec) -> Definition:
    checks.name(spec.name, "name")
    space = Space.parse(spec.parameters)
    goals = objectives.parse(spec.objectives)
    if not goals:
        raise InvalidArgument("is empty; name the result to optimise, and its goal", field="objectives")
    limits.at_most(len(spec.results), limits.RESULTS - len(goals), "results", "results")
    checks.distinct(
        [
            *((parameter.name, f"parameters[{at}].name") for at, parameter in enumerate(space.parameters)),
            *((goal.name, f"objectives[{at}].name") for at, goal in enumerate(goals)),
            *((checks.name(name, f"results[{at}]"), f"results[{at}]") for at, name in enumerate(spec.results)),
        ]
    )
    _check_sizes(spec)
    catalogue.model(spec.model, "model")
    strategy = catalogue.strategy(spec.strategy, "strategy")
    results = (*(goal.name for goal in goals), *spec.results)
    constraints = Constraints.parse(spec.constraints, space, results)
    candidates = _candidates(spec.candidates, constraints) if spec.HasField("candidates") else None
    return Definition(spec, space, goals, results, strategy, constraints, candidates)


def _candidates(table: space_pb2.Table, constraints: Constraints) -> Array:
    space = constraints.space
    rows, others = tables.read(space, table, "candidates")
    for name in others:
        raise InvalidArgument(unknown("parameter", name, space.by_name), field="candidates")
    if not len(rows):
        raise InvalidArgument("is empty; give at least one setting, or leave it out", field="candidates")
    for at, parameter in space.discrete.items():
        cells, positions = np.unique(rows[:, at], return_inverse=True)
        rows[:, at] = np.array([parameter.tidy(cell) for cell in cells.tolist()])[positions]
    for at in np.flatnonzero(~space.contains(rows))[:1].tolist():
        space.require_inside(space.settings(rows[[at]])[0], f"candidates[{at}]")
    if not constraints.allow(rows).any():
        raise InvalidArgument("none of them keeps the constraints; loosen those, or add others", field="candidates")
    return rows


def _check_sizes(spec: campaign_pb2.CampaignSpec) -> None:
    for field, most in (("budget", limits.TRIALS), ("parallel", limits.PARALLEL)):
        if spec.HasField(field) and not 1 <= getattr(spec, field) <= most:  # type: ignore[arg-type]
            raise InvalidArgument(f"is {getattr(spec, field)}; give a number from 1 to {most:,}", field=field)
    if spec.HasField("simulator") and not spec.HasField("budget"):
        raise InvalidArgument("is missing; a closed loop needs the number of trials to stop at", field="budget")
    if spec.HasField("parallel") and not spec.HasField("simulator"):
        problem = "counts simulations; name a simulator, or remove it and ask for several suggestions at once"
        raise InvalidArgument(problem, field="parallel")


def completed_by(
    spec: campaign_pb2.CampaignSpec, simulator: space_pb2.SimulatorDescription
) -> campaign_pb2.CampaignSpec:
    """The spec with what it leaves out taken from its simulator. What it states must suit the simulator."""
    if not simulator.parameters:
        problem = "leave nothing to optimise; choose some that have parameters, or use `leadline simulate` for one run"
        raise InvalidArgument(problem, field="simulator.settings")
    whole = copied(spec)
    if spec.parameters:
        _require_within(Space.parse(spec.parameters), Space.parse(simulator.parameters))
        stated = {parameter.name for parameter in spec.parameters}
        whole.parameters.extend(parameter for parameter in simulator.parameters if parameter.name not in stated)
    else:
        whole.parameters.extend(simulator.parameters)
    whole.exact |= simulator.exact
    if not spec.objectives:
        whole.objectives.extend(simulator.objectives)
    offered = [*(objective.name for objective in simulator.objectives), *simulator.results]
    named = {objective.name: f"objectives[{at}].name" for at, objective in enumerate(whole.objectives)}
    named |= {name: f"results[{at}]" for at, name in enumerate(spec.results)}
    for name, field in named.items():
        if name not in offered:
            raise InvalidArgument(unknown("result of the simulator", name, offered), field=field)
    whole.results.extend(name for name in offered if name not in named)
    return whole


def _require_within(stated: Space, offered: Space) -> None:
    for at, parameter in enumerate(stated.parameters):
        field = f"parameters[{at}]"
        if parameter.name not in offered.by_name:
            raise InvalidArgument(unknown("parameter of the simulator", parameter.name, offered.by_name), field=field)
        widest = offered.by_name[parameter.name]
        if isinstance(parameter, Categorical) != isinstance(widest, Categorical) or not widest.covers(parameter):
            problem = f"the simulator takes {quoted(parameter.name)} as {widest.describe()}; stay within that"
            raise InvalidArgument(problem, field=field)
