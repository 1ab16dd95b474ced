"""CandidateService: checks a request, and hands it to a strategy."""

import importlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from leadline import limits
from leadline.errors import InvalidArgument
from leadline.v1 import candidate_pb2 as api
from leadline.v1 import space_pb2
from leadline_services import catalogue, objectives, tables, turns
from leadline_services.candidate import families, offers
from leadline_services.candidate.domain import Domain
from leadline_services.candidate.task import Task
from leadline_services.constraints import Constraints
from leadline_services.parameters import Array
from leadline_services.space import Space, to_values

if TYPE_CHECKING:
    from leadline_services.models.fitted import Fitted

SERVICE = api.DESCRIPTOR.services_by_name["CandidateService"]


class Candidate:
    def Propose(self, request: api.ProposeRequest) -> api.ProposeResponse:
        _check_count(request.count, least=1)
        strategy = catalogue.strategy(request.strategy, "strategy")
        with turns.take():
            task = _task(request, _random(request.seed, request.step))
            rows = _proposer(strategy)(task)
        return api.ProposeResponse(settings=_settings(task, rows))

    def ProposeAlternatives(self, request: api.ProposeAlternativesRequest) -> api.ProposeAlternativesResponse:
        problem = request.problem
        if not 1 <= problem.count <= limits.ALTERNATIVES:
            raise InvalidArgument(f"is {problem.count}; ask for 1 to {limits.ALTERNATIVES}", field="problem.count")
        strategy = catalogue.strategy(problem.strategy, "problem.strategy")
        with turns.take():
            task = _task(problem, _random(problem.seed, problem.step))
            rows, utilities = offers.offer(task, _proposer(strategy), learn=strategy.uses_model)
        return api.ProposeAlternativesResponse(settings=_settings(task, rows), utilities=utilities.tolist())

    def ProposeAmong(self, request: api.ProposeAmongRequest) -> api.ProposeAmongResponse:
        _check_count(request.count, least=0)
        strategy, random = catalogue.strategy(request.strategy, "strategy"), _random(request.seed, request.step)
        if not 1 <= len(request.families) <= limits.FAMILIES:
            raise InvalidArgument(f"has {len(request.families)}; give 1 to {limits.FAMILIES}", field="families")
        with turns.take():
            tasks = [_family(request, at, random) for at in range(len(request.families))]
            shares = families.share(tasks, request.count, random, _proposer(strategy), learn=strategy.uses_model)
        return api.ProposeAmongResponse(
            families=[family for family, _ in shares.picks],
            settings=[_settings(tasks[family], row[None])[0] for family, row in shares.picks],
            chances=shares.chances.tolist(),
        )


def _check_count(count: int, least: int) -> None:
    if not least <= count <= limits.BATCH:
        raise InvalidArgument(f"is {count}; ask for {least} to {limits.BATCH:,}", field="count")


def _random(seed: int, step: int) -> np.random.Generator:
    return np.random.default_rng([seed % 2**64, step % 2**64])


def _proposer(strategy: catalogue.Strategy) -> Callable[[Task], Array]:
    module = importlib.import_module(f"leadline_services.candidate.strategies.{strategy.module}")
    return cast(Callable[[Task], Array], module.propose)


def _settings(task: Task, rows: Array) -> list[space_pb2.Setting]:
    return [space_pb2.Setting(parameters=to_values(setting)) for setting in task.domain.space.settings(rows)]


def _family(request: api.ProposeAmongRequest, at: int, random: np.random.Generator) -> Task:
    try:
        if not request.families[at].objectives or request.families[at].objectives != request.families[0].objectives:
            raise InvalidArgument("must be given, and be the same in every family", field="objectives")
        return _task(request.families[at], random)
    except InvalidArgument as error:
        raise InvalidArgument(error.problem, field=f"families[{at}].{error.field}") from None


def _task(request: api.ProposeRequest, random: np.random.Generator) -> Task:
    space = Space.parse(request.space.parameters, "space.parameters")
    goals = objectives.parse(request.objectives)
    pending, _ = tables.read(space, request.pending, "pending")
    tried, _ = tables.read(space, request.tried, "tried")
    model = _model(request) if request.HasField("model") else None
    if model is not None:
        tried = np.concatenate([model.data.rows, model.data.failed, tried])
    domain = Domain(
        Constraints.parse(request.constraints, space, [*(goal.name for goal in goals), *request.results]),
        np.concatenate([tried, pending]),
        random,
        held=_held(space, request.fixed),
        candidates=tables.read(space, request.candidates, "candidates")[0] if request.candidates.columns else None,
        replicates=request.replicates,
    )
    return Task(domain, goals, model, pending, tried, request.count, request.step)


def _held(space: Space, values: Iterable[space_pb2.Value]) -> Array:
    fixed = space.read_some(values, "fixed")
    space.require_inside(fixed, "fixed")
    return np.array([p.cell(fixed[p.name]) if p.name in fixed else np.nan for p in space.parameters], dtype=float)


def _model(request: api.ProposeRequest) -> Fitted:
    from leadline_services.models import fitted  # with torch, which takes seconds to load

    if request.model.space != request.space:
        raise InvalidArgument("was fitted on another space; fit it again on this one", field="model")
    if not request.objectives:
        raise InvalidArgument("is empty; name the result to optimise, and its goal", field="objectives")
    return fitted.load(request.model, "model")


def create(data: Path) -> Candidate:
    return Candidate()
