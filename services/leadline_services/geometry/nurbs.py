"""Cubic NURBS curves on evenly spaced knots (Piegl and Tiller, The NURBS Book, eq. 4.1)."""

from functools import cache

import numpy as np

from leadline_services.parameters import Array

_DEGREE = 3


def closed(controls: Array, weights: Array, count: int) -> Array:
    """`count` points round the smooth loop on controls [n, 2]."""
    wrapped = np.arange(len(controls) + _DEGREE) % len(controls)
    return _curve(_basis(len(wrapped), count + 1, clamped=False), controls[wrapped], weights[wrapped])[:-1]


def clamped(controls: Array, weights: Array, count: int) -> Array:
    """`count` points from the first control to the last."""
    return _curve(_basis(len(controls), count, clamped=True), controls, weights)


def _curve(basis: Array, controls: Array, weights: Array) -> Array:
    points: Array = basis @ (weights[:, None] * controls) / (basis @ weights)[:, None]
    return points


@cache
def _basis(controls: int, count: int, *, clamped: bool) -> Array:
    from scipy.interpolate import BSpline  # it takes half a second, which only shapes should wait for

    spans = controls - _DEGREE
    knots = np.arange(-_DEGREE, controls + 1.0)
    matrix = BSpline.design_matrix(np.linspace(0, spans, count), knots.clip(0, spans) if clamped else knots, _DEGREE)
    return np.asarray(matrix.toarray())
