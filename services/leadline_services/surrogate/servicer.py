"""SurrogateService: checks requests, and hands them to the models."""

from pathlib import Path

from leadline import limits
from leadline.v1 import space_pb2
from leadline.v1 import surrogate_pb2 as api
from leadline_services import catalogue, objectives, tables, turns
from leadline_services.space import Space

SERVICE = api.DESCRIPTOR.services_by_name["SurrogateService"]


class Surrogate:
    """The models are imported by the first call that needs them, since torch takes seconds to load."""

    def Fit(self, request: api.FitRequest) -> api.FitResponse:
        kind = catalogue.model(request.kind, "kind")
        space = Space.parse(request.space.parameters, "space.parameters")
        rows, results = tables.read(space, request.data, "data")
        goals = objectives.parse(request.objectives)
        with turns.take():
            from leadline_services.models import fitted

            learnt, warm_start = fitted.fit(kind, space, rows, results, goals, request.warm_start)
        response = api.FitResponse(warm_start=warm_start)
        response.model.kind = kind
        response.model.space.CopyFrom(request.space)
        response.model.data.CopyFrom(request.data)
        response.model.results.extend(learnt)
        return response

    def Evaluate(self, request: api.EvaluateRequest) -> api.EvaluateResponse:
        limits.at_most(len(request.settings), limits.PREDICTIONS, "settings", "settings")
        with turns.take():
            from leadline_services.models import fitted

            model = fitted.load(request.model, "model")
            space = model.space
            settings = [space.read(s.parameters, f"settings[{at}].parameters") for at, s in enumerate(request.settings)]
            estimates = model.estimate(space.rows(settings))
        predictions = [space_pb2.Prediction() for _ in settings]
        for name, columns in estimates.items():
            for prediction, (mean, sd, lower, upper) in zip(predictions, zip(*columns, strict=True), strict=True):
                prediction.estimates.add(name=name, mean=mean, sd=sd, lower=lower, upper=upper)
        return api.EvaluateResponse(predictions=predictions)


def create(data: Path) -> Surrogate:
    return Surrogate()
