"""CandidateService: checks a request, and hands it to a strategy."""

import importlib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from leadline import limits
from leadline.errors import InvalidArgument
from leadline.v1 import candidate_pb2 as api
from leadline.v1 import space_pb2
from leadline_services import catalogue, objectives, tables, turns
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
        if not 1 <= request.count <= limits.BATCH:
            raise InvalidArgument(f"is {request.count}; ask for 1 to {limits.BATCH:,}", field="count")
        name = catalogue.strategy(request.strategy, "strategy").module
        with turns.take():
            task = _task(request)
            rows = importlib.import_module(f"leadline_services.candidate.strategies.{name}").propose(task)
        settings = task.domain.space.settings(rows)
        return api.ProposeResponse(settings=[space_pb2.Setting(parameters=to_values(setting)) for setting in settings])


def _task(request: api.ProposeRequest) -> Task:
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
        np.random.default_rng([request.seed % 2**64, request.step % 2**64]),
        held=_held(space, request.fixed),
        candidates=tables.read(space, request.candidates, "candidates")[0] if request.candidates.columns else None,
        replicates=request.replicates,
    )
    return Task(domain, goals, model, pending, tried, request.count, request.step)


def _held(space: Space, values: Iterable[space_pb2.Value]) -> Array:
    fixed = space.read_some(values, "fixed")
    space.require_inside(fixed, "fixed")
    return np.array([p.cell(fixed[p.name]) if p.name in fixed else np.nan for p in space.parameters], dtype=float)


def _model(request: api.ProposeRequest) -> "Fitted":
    from leadline_services.models import fitted  # with torch, which takes seconds to load

    if request.model.space != request.space:
        raise InvalidArgument("was fitted on another space; fit it again on this one", field="model")
    if not request.objectives:
        raise InvalidArgument("is empty; name the result to optimise, and its goal", field="objectives")
    return fitted.load(request.model, "model")


def create(data: Path) -> Candidate:
    return Candidate()
