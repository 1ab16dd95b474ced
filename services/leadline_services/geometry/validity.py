"""Whether a normalised outline is one that the solver can take, on its coarsest mesh."""

import math

import shapely

from leadline_services import outlines
from leadline_services.parameters import Array

_CORE_DEPTH = 0.055  # nearly a cell: the core is what lies this far inside
_LONGEST_TIP = 0.3  # how far a sharp edge may reach out from the core
_TOLERANCE = 0.002  # fewer corners make the core much quicker to find


def flaw(points: Array) -> str:
    """Empty if there is none."""
    body = shapely.Polygon(points)
    if not body.exterior.is_simple:
        return "self-crossing: the outline meets itself"
    if not math.isclose(body.area, outlines.AREA):
        return "flat: the outline encloses no area"
    coarse = body.simplify(_TOLERANCE)
    core = coarse.buffer(-_CORE_DEPTH, quad_segs=2)
    if core.is_empty or not isinstance(core, shapely.Polygon):
        return f"too thin: the body is narrower than {2 * _CORE_DEPTH:g} somewhere along it"
    if shapely.distance(core, shapely.points(shapely.get_coordinates(coarse))).max() > _LONGEST_TIP:
        return f"too thin: a part narrower than {2 * _CORE_DEPTH:g} reaches out more than {_LONGEST_TIP:g}"
    return ""
