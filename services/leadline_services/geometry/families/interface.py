"""What a shape family provides."""

from collections.abc import Mapping
from typing import Protocol

from leadline_services.parameters import Array

POINTS = 240  # on an outline: several to each cell of the finest mesh


class Family(Protocol):
    summary: str

    @property
    def bounds(self) -> Mapping[str, tuple[float, float]]:
        """Of each parameter."""

    def trace(self, values: Array) -> Array:
        """From the parameters in that order, points [POINTS, 2] anticlockwise, at any size. Upstream is -x."""
