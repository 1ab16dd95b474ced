"""CandidateService: checks a request, and hands it to a strategy."""

import importlib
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
        tried = np.concatenate([model.rows, tried])
    domain = Domain(space, np.concatenate([tried, pending]), replicates=request.replicates)
    random = np.random.default_rng([request.seed % 2**64, request.step % 2**64])
    return Task(domain, goals, model, pending, tried, request.count, request.step, random)


def _model(request: api.ProposeRequest) -> "Fitted":
    from leadline_services.models import fitted  # with torch, which takes seconds to load

    if request.model.space != request.space:
        raise InvalidArgument("was fitted on another space; fit it again on this one", field="model")
    if not request.objectives:
        raise InvalidArgument("is empty; name the result to optimise, and its goal", field="objectives")
    return fitted.load(request.model, "model")


def create(data: Path) -> Candidate:
    return Candidate()
