"""The member of a shape family that comes nearest to a given outline."""

import numpy as np

from leadline_services import outlines
from leadline_services.geometry.families.interface import Family
from leadline_services.parameters import Array

_ANGLES = np.linspace(-np.pi, np.pi, 64, endpoint=False)
_CENTRING = 0.02  # among parameters that give much the same outline, prefers those with room to move
_MOST_STEPS = 30


def nearest(family: Family, points: Array) -> Array:
    """Its parameters, by least squares on the radii about the centroid. `points` are normalised."""
    from scipy.optimize import least_squares  # slow to load, and most servers never match

    (low, high), wanted = np.array(list(family.bounds.values())).T, _radii(points)

    def misses(shares: Array) -> Array:
        traced = outlines.normalised(family.trace(low + shares * (high - low)))
        return np.append(_radii(traced) - wanted, _CENTRING * (shares - 0.5))

    shares = least_squares(misses, np.full(len(low), 0.5), bounds=(0, 1), ftol=1e-3, max_nfev=_MOST_STEPS).x
    return np.asarray((low + shares * (high - low)).clip(low, high))


def _radii(points: Array) -> Array:
    return np.asarray(np.interp(_ANGLES, np.arctan2(points[:, 1], points[:, 0]), np.hypot(*points.T), period=2 * np.pi))
