"""Closed outlines, as arrays [n, 2] of points in order. The last point is joined to the first."""

import math
from collections.abc import Sequence

import numpy as np

from leadline import limits
from leadline.errors import InvalidArgument
from leadline_services.parameters import Array

AREA = math.pi / 4  # of a circle of diameter 1
_FLAT = 1e-5  # an area below this share of the extent's square is none


def read(x: Sequence[float], y: Sequence[float], field: str) -> Array:
    if len(x) != len(y) or len(x) < 3:
        raise InvalidArgument(f"has {len(x):,} x and {len(y):,} y; give both for at least 3 points", field=field)
    limits.at_most(len(x), limits.OUTLINE_POINTS, "points", field)
    points = np.column_stack([x, y]).astype(float)
    if not (finite := (np.abs(points) <= limits.MAGNITUDE).all(axis=1)).all():
        raise InvalidArgument(f"lacks a finite x or y at point {finite.argmin() + 1}; give both", field=field)
    return points


def normalised(points: Array) -> Array:
    """Centred on its centroid, and scaled to AREA. One with no area keeps none, for a later check to refuse."""
    # Moved and scaled first, so that the shoelace sums lose no digits to a far origin or an odd unit.
    here: Array = (points - points.mean(axis=0)) / (np.ptp(points, axis=0).max() or 1)
    after = np.roll(here, -1, axis=0)
    triangles = (here[:, 0] * after[:, 1] - here[:, 1] * after[:, 0]) / 2
    area = float(triangles.sum())
    if abs(area) < _FLAT:
        return here
    centroid: Array = triangles @ (here + after) / (3 * area)
    return (here - centroid) * math.sqrt(AREA / abs(area))
