"""A closed NURBS whose eight control points start on a circle and are each moved in four ways."""

import numpy as np

from leadline_services.geometry import nurbs
from leadline_services.geometry.families.interface import POINTS, Family
from leadline_services.parameters import Array

_CONTROLS = 8
_REACH = {"radial": 0.5, "angular": 0.3, "x": 0.25, "y": 0.25}  # the angle in radians


class JitteredNurbs(Family):
    summary = "Eight NURBS control points on a circle, each with polar and Cartesian jitter"

    def __init__(self) -> None:
        jitters = {f"{way}_{n}": (-reach, reach) for way, reach in _REACH.items() for n in range(1, _CONTROLS + 1)}
        self.bounds = {"radius": (0.8, 1.2), **jitters}

    def trace(self, values: Array) -> Array:
        radial, angular, x, y = values[1:].reshape(len(_REACH), _CONTROLS)
        radii, angles = values[0] + radial, 2 * np.pi * np.arange(_CONTROLS) / _CONTROLS + angular
        controls = np.column_stack([radii * np.cos(angles) + x, radii * np.sin(angles) + y])
        return nurbs.closed(controls, np.ones(_CONTROLS), POINTS)
