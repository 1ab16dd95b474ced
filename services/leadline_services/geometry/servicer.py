"""GeometryService: checks a request, and traces, normalises and checks its shape."""

from pathlib import Path

from leadline.errors import InvalidArgument, unknown
from leadline.v1 import geometry_pb2 as api
from leadline.v1 import space_pb2
from leadline_services import outlines
from leadline_services.geometry import exports, validity
from leadline_services.geometry.families import FAMILIES
from leadline_services.space import Space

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
        if request.shape not in FAMILIES:
            raise InvalidArgument(unknown("shape", request.shape, FAMILIES), field="shape")
        if request.export and request.export not in exports.FORMATS:
            raise InvalidArgument(unknown("format", request.export, exports.FORMATS), field="export")
        space = self._spaces[request.shape]
        given = space.read_some(request.parameters, "parameters")
        space.require_inside(given, "parameters")
        middle = {parameter.name: (parameter.low + parameter.high) / 2 for parameter in space.parameters}
        points = outlines.normalised(FAMILIES[request.shape].trace(space.rows([middle | given])[0]))
        if flaw := validity.flaw(points):
            return api.BuildShapeResponse(invalid=flaw)
        return api.BuildShapeResponse(
            outline=space_pb2.Outline(x=points[:, 0].tolist(), y=points[:, 1].tolist()),
            exported=exports.FORMATS[request.export](points) if request.export else "",
        )


def create(data: Path) -> Geometry:
    return Geometry()
