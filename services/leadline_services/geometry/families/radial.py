"""Seven radii at equal angles, joined by the mean of a Gaussian process on their logarithms."""

import numpy as np

from leadline_services.geometry.families.interface import POINTS, Family
from leadline_services.parameters import Array

_RADII = 7
_LENGTH = 1.0  # of the periodic kernel; a shorter one sags between the radii, and a longer one overshoots


class RadialProfile(Family):
    summary = "Seven radii, interpolated round the centre by a Gaussian process"

    def __init__(self) -> None:
        self.bounds = {f"radius_{n}": (0.4, 1.0) for n in range(1, _RADII + 1)}
        known, angles = (2 * np.pi * np.arange(count) / count for count in (_RADII, POINTS))
        self._weights = np.linalg.solve(_kernel(known, known), _kernel(known, angles)).T
        self._directions = np.column_stack([np.cos(angles), np.sin(angles)])

    def trace(self, values: Array) -> Array:
        logarithms = np.log(values)
        profile = np.exp(logarithms.mean() + self._weights @ (logarithms - logarithms.mean()))
        return np.asarray(profile[:, None] * self._directions)


def _kernel(first: Array, second: Array) -> Array:
    return np.asarray(np.exp(-2 * np.sin((first[:, None] - second) / 2) ** 2 / _LENGTH**2))
