"""Several bounded minimisations as one L-BFGS-B run, so that each evaluation serves them all."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy import optimize

from leadline_services import deadline
from leadline_services.parameters import Array

Loss = Callable[[Array], tuple[Array, Array]]  # points [b, p] -> values [b] and gradients [b, p]


class _Spent(Exception):
    """SciPy checks its own limit only between line searches, each of which may take twenty evaluations."""


def minimise(loss: Loss, starts: Array, low: Array, high: Array, *, evaluations: int) -> tuple[Array, Array]:
    """The best point [b, p] that each problem visited, and its value [b]."""
    best, lowest = starts.clip(low, high), np.full(len(starts), np.inf)
    left = evaluations

    def total(flat: Array) -> tuple[float, Array]:
        nonlocal left
        deadline.check()
        points = flat.reshape(starts.shape)
        values, gradients = loss(points)
        better = values < lowest
        best[better], lowest[better] = points[better], values[better]
        if not (left := left - 1) or not np.isfinite(gradients).all():
            raise _Spent
        return float(values.sum()), gradients.ravel()

    bounds = optimize.Bounds(*(np.broadcast_to(bound, starts.shape).ravel() for bound in (low, high)))
    with suppress(_Spent):
        optimize.minimize(total, best.flatten(), jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-5})
    return best, lowest


def minimise_steep(
    loss: Callable[[Array], tuple[float, Array]], start: Array, low: Array, high: Array, *, evaluations: int
) -> tuple[Array, float]:
    """One problem. Within bounds, L-BFGS-B's first step is the whole gradient, so it is scaled to a length of 1."""
    unit = max(float(np.linalg.norm(loss(start)[1])), 1) ** -0.5

    def scaled(rows: Array) -> tuple[Array, Array]:
        value, slope = loss(rows[0] * unit)
        return np.array([value]), slope[None] * unit

    found, lowest = minimise(scaled, start[None] / unit, low / unit, high / unit, evaluations=evaluations)
    return (found[0] * unit).clip(low, high), float(lowest[0])
