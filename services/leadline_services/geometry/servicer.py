"""GeometryService: checks a request, and traces, normalises and checks its shape."""

from pathlib import Path

import shapely

from leadline.errors import InvalidArgument, unknown
from leadline.v1 import geometry_pb2 as api
from leadline.v1 import space_pb2
from leadline_services import outlines
from leadline_services.geometry import exports, matching, validity
from leadline_services.geometry.families import FAMILIES
from leadline_services.space import Space, to_values

SERVICE = api.DESCRIPTOR.services_by_name["GeometryService"]


class Geometry:
    def __init__(self) -> None:
        self._shapes = [
            api.ShapeFamily(
                name=name,
                summary=family.summary,
                parameters=[
                    space_pb2.Parameter(name=key, min=low, max=high) for key, (low, high) in family.bounds.items()
                ],
            )
            for name, family in FAMILIES.items()
        ]
        self._spaces = {shape.name: Space.parse(shape.parameters) for shape in self._shapes}

    def ListShapes(self, request: api.ListShapesRequest) -> api.ListShapesResponse:
        return api.ListShapesResponse(shapes=self._shapes)

    def BuildShape(self, request: api.BuildShapeRequest) -> api.BuildShapeResponse:
        space = self._space(request.shape)
        if request.format and request.format not in exports.FORMATS:
            raise InvalidArgument(unknown("format", request.format, exports.FORMATS), field="format")
        given = space.read_some(request.parameters, "parameters")
        space.require_inside(given, "parameters")
        middle = {parameter.name: (parameter.low + parameter.high) / 2 for parameter in space.parameters}
        points = outlines.normalised(FAMILIES[request.shape].trace(space.rows([middle | given])[0]))
        if flaw := validity.flaw(points):
            return api.BuildShapeResponse(invalid=flaw)
        return api.BuildShapeResponse(
            outline=space_pb2.Outline(x=points[:, 0].tolist(), y=points[:, 1].tolist()),
            text=exports.FORMATS[request.format](points) if request.format else "",
        )

    def MatchShape(self, request: api.MatchShapeRequest) -> api.MatchShapeResponse:
        space, family = self._space(request.shape), FAMILIES[request.shape]
        wanted = outlines.normalised(outlines.read(request.outline.x, request.outline.y, "outline"))
        values = matching.nearest(family, wanted)
        distance = shapely.LinearRing(wanted).hausdorff_distance(
            shapely.LinearRing(outlines.normalised(family.trace(values)))
        )
        return api.MatchShapeResponse(parameters=to_values(space.settings(values[None])[0]), distance=distance)

    def _space(self, shape: str) -> Space:
        if shape not in self._spaces:
            raise InvalidArgument(unknown("shape", shape, FAMILIES), field="shape")
        return self._spaces[shape]


def create(data: Path) -> Geometry:
    return Geometry()
