"""A fit to one table, outside any campaign. The surrogate service does the maths, and nothing is stored."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from leadline import limits
from leadline.errors import InvalidArgument, quoted
from leadline.v1 import coordinator_pb2 as api
from leadline.v1 import simulation_pb2, space_pb2, surrogate_pb2
from leadline_services import tables
from leadline_services.coordinator.reading import grids, roles
from leadline_services.coordinator.services import Services
from leadline_services.parameters import Array
from leadline_services.space import Space

_POINTS = {1: 101, 2: 41}  # along each axis, by the number of axes


def fit(services: Services, request: api.FitTableRequest) -> api.FitTableResponse:
    found = roles.assign(request)
    space, surrogate = Space.parse(found.space.parameters), services.surrogate
    rows, wanted = tables.read(space, found.data, "data")[0], tables.read(space, found.at, "at")[0]
    limits.at_most(len(wanted), limits.PREDICTIONS, "settings", "at")
    limits.at_most(len(request.along), len(_POINTS), "parameters", "along")
    if request.along:  # a bad name is refused before the cost of a fit
        grids.axes(space, request.along, 2, "along")
    physics = request.physics if request.HasField("physics") else None
    question = surrogate_pb2.FitRequest(space=found.space, data=found.data, physics=physics)
    model = surrogate.call(lambda stub: stub.Fit, question).model
    if not (results := [name for name in found.results if any(each.name == name for each in model.results)]):
        raise InvalidArgument("has too few measurements for a model; give at least 2", field="data")
    response = api.FitTableResponse(
        parameters=found.space.parameters,
        results=results,
        notes=[
            *found.notes,
            *(f"{quoted(name)} has too few measurements" for name in found.results if name not in results),
        ],
        assessments=surrogate.call(lambda stub: stub.Assess, surrogate_pb2.AssessRequest(model=model)).assessments,
        findings=model.findings,
    )

    def predict(places: Array) -> Sequence[space_pb2.Prediction]:
        asked = surrogate_pb2.EvaluateRequest(model=model, settings=grids.settings(space, places))
        return surrogate.call(lambda stub: stub.Evaluate, asked).predictions

    along = list(dict.fromkeys(request.along)) or _most_important(space, response.assessments)
    axes = grids.axes(space, along, _POINTS[len(along)], "along")
    grid = np.repeat(np.quantile(rows, [0.5], axis=0, method="lower"), np.prod(list(map(len, axes.values()))), axis=0)
    grid[:, list(axes)] = np.stack(np.meshgrid(*axes.values(), indexing="ij"), axis=-1).reshape(len(grid), -1)
    held = ", ".join(f"{name} = {value}" for name, value in space.settings(grid[:1])[0].items() if name not in along)
    if held and (request.picture_format or not len(wanted)):
        response.notes.append(f"the grid holds {held}")
    if physics and not space.contains(wanted).all() and not space.discrete:
        response.notes.append(
            "some settings lie outside the ranges, where the physics is not imposed; widen the ranges"
        )
    places = wanted if len(wanted) else grid
    response.settings.extend(grids.settings(space, places))
    response.predictions.extend(predict(places))
    if request.picture_format:
        chart = simulation_pb2.Chart(predictions=predict(grid) if len(wanted) else response.predictions)
        chart.measured.columns.extend(each for each in found.data.columns if each.name in (*along, *results))
        for index, cells in axes.items():
            declared = found.space.parameters[index]
            values = [] if declared.choices else cells.tolist()
            axis = chart.axes.add(name=declared.name, unit=declared.unit, log=declared.log, values=values)
            axis.choices.extend([*declared.choices, *declared.retired][: len(cells)])
            axis.retired.extend([*declared.choices, *declared.retired][len(cells) :])
        title = f"At {held}"[:200] if held else ""
        drawing = simulation_pb2.DrawRequest(chart=chart, format=request.picture_format, title=title)
        response.picture = services.simulation.call(lambda stub: stub.Draw, drawing).picture
    return response


def _most_important(space: Space, assessments: Sequence[space_pb2.Assessment]) -> list[str]:
    """At most two parameters, in the order of the columns."""
    shares: Counter[str] = Counter(dict.fromkeys(space.by_name, 0))
    for assessment in assessments:
        shares.update({each.parameter: each.share for each in assessment.importances})
    leading = dict(shares.most_common(len(_POINTS)))
    return [name for name in space.by_name if name in leading]
