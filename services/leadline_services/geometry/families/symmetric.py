"""An upper side on six NURBS control points, mirrored. The nose is round, and the tail may be round or sharp."""

import numpy as np

from leadline_services.geometry import nurbs
from leadline_services.geometry.families.interface import POINTS, Family
from leadline_services.parameters import Array


class SymmetricNurbs(Family):
    summary = "A profile on six NURBS control points, mirrored about the stream"

    def __init__(self) -> None:
        # The chord runs from -1 to 1. Heights but the first are shares of `height`.
        self.bounds = {
            "height": (0.3, 1.3),
            "nose": (0.15, 0.85),
            "front_x": (-0.8, -0.1),
            "rear_x": (0.1, 0.7),
            "rear": (0.4, 1.4),
            "tail_x": (0.75, 1.0),
            "tail": (0.1, 0.8),
            "front_weight": (0.5, 1.5),
        }

    def trace(self, values: Array) -> Array:
        height, nose, front_x, rear_x, rear, tail_x, tail, weight = values
        controls = np.column_stack(
            [[-1, -1, front_x, rear_x, tail_x, 1], height * np.array([0, nose, 1, rear, tail, 0])]
        )
        upper = nurbs.clamped(controls, np.array([1, 1, weight, 1, 1, 1]), POINTS // 2 + 1)
        return np.concatenate([upper[:0:-1], upper[:-1] * [1, -1]])
