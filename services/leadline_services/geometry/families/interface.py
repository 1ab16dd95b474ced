"""What a shape family provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from leadline_services.parameters import Array

POINTS = 240  # on an outline: several to each cell of the finest mesh


class Family(ABC):
    summary: str
    bounds: Mapping[str, tuple[float, float]]  # of each parameter

    @abstractmethod
    def trace(self, values: Array) -> Array:
        """From the parameters in that order, points [POINTS, 2] anticlockwise, at any size. Upstream is -x."""
