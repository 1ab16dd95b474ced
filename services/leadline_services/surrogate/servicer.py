"""SurrogateService: checks requests, and hands them to the models."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from cachetools import LRUCache, cached

from leadline import limits
from leadline.v1 import model_pb2, space_pb2
from leadline.v1 import surrogate_pb2 as api
from leadline_services import catalogue, objectives, tables, turns
from leadline_services.physics import knowledge
from leadline_services.space import Space
from leadline_services.surrogate import meta_training

if TYPE_CHECKING:
    from leadline_services.models.fitted import Fitted

SERVICE = api.DESCRIPTOR.services_by_name["SurrogateService"]
_KEPT_BYTES = 2**28


class Surrogate:
    """The models are imported by the first call that needs them, since torch takes seconds to load."""

    def Fit(self, request: api.FitRequest) -> api.FitResponse:
        kinds = catalogue.models(request.kind, request, "kind")
        space = Space.parse(request.space.parameters, "space.parameters")
        rows, results = tables.read(space, request.data, "data")
        sds = tables.read_sds(request.data, "data")
        failed, _ = tables.read(space, request.failed, "failed")
        goals = objectives.parse(request.objectives)
        physics = knowledge.of(request, results, "physics")
        prior = request.prior if request.HasField("prior") else None
        with turns.take():
            from leadline_services.models import fitted

            data = fitted.Data(space, rows, results, sds, failed, physics, prior)
            learnt = fitted.fit(kinds, data, goals, request.warm_start)
        response = api.FitResponse(model=learnt, warm_start=fitted.warm_start(learnt))
        response.model.space.CopyFrom(request.space)
        response.model.data.CopyFrom(request.data)
        response.model.failed.CopyFrom(request.failed)
        if physics:
            response.model.physics.CopyFrom(request.physics)
        if prior:
            response.model.prior.CopyFrom(prior)
        response.model.kind = request.kind
        return response

    def Evaluate(self, request: api.EvaluateRequest) -> api.EvaluateResponse:
        limits.at_most(len(request.settings), limits.PREDICTIONS, "settings", "settings")
        with turns.take():
            model = _loaded(request.model)
            space = model.data.space
            settings = [space.read(s.parameters, f"settings[{at}].parameters") for at, s in enumerate(request.settings)]
            estimates = model.estimate(space.rows(settings))
        predictions = [space_pb2.Prediction() for _ in settings]
        for name, columns in estimates.items():
            for prediction, *numbers in zip(predictions, *columns, strict=True):
                prediction.estimates.add(name=name, **dict(zip(columns._fields, numbers, strict=True)))
        return api.EvaluateResponse(predictions=predictions, noisy=model.noisy())

    def Assess(self, request: api.AssessRequest) -> api.AssessResponse:
        with turns.take():
            from leadline_services.surrogate.assessment import assess

            model = _loaded(request.model)
            assessments = [
                assess(name, own, model.posteriors[name]) for name, own in model.observations.items() if len(own) > 1
            ]
        return api.AssessResponse(assessments=assessments)

    def MetaTrain(self, request: api.MetaTrainRequest) -> api.MetaTrainResponse:
        *_, last = meta_training.run(request)
        return api.MetaTrainResponse(prior=last.prior)

    def WatchMetaTrain(self, request: api.WatchMetaTrainRequest) -> Iterator[api.WatchMetaTrainResponse]:
        return meta_training.run(request.training)


def _room(model: Fitted) -> int:
    """That of its factors, but so much that at most two are kept."""
    return max(sum(8 * len(each) ** 2 for each in model.observations.values()), _KEPT_BYTES // 2)


@cached(LRUCache(_KEPT_BYTES, _room), key=lambda message: hashlib.sha256(message.SerializeToString()).digest())
def _loaded(message: model_pb2.Model) -> Fitted:
    """Only in a turn. A page or a command asks one model several things, and loading it costs the cube of its rows."""
    from leadline_services.models import fitted

    return fitted.load(message, "model")


def create(data: Path) -> Surrogate:
    return Surrogate()
