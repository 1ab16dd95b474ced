"""The number of equal stirred tanks in series that would give a measured response to a pulse of tracer."""

import math
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from statistics import fmean

from leadline import limits
from leadline.errors import InvalidArgument

_FEWEST_READINGS = 5
_TAIL, _TAIL_HEIGHT = 0.02, 0.02  # the last share of the readings must be within this share of the peak
_MOST_TANKS = 1e5


@dataclass(frozen=True)
class Fit:
    tanks: float  # by moments: the mean squared over the variance, as `coiled-reactor` has it
    tanks_least_squares: float  # of the gamma density with the curve's area and mean; at least 1
    residence_time: float  # the mean, in the unit of the times
    misfit: float  # the root mean square residual of least squares, over the peak


def fit(times: Iterable[float], signal: Iterable[float], *, injection: float = 0, baseline: float = 0) -> Fit:
    """`signal` less `baseline` is proportional to the outlet's concentration. Time counts from `injection`."""
    elapsed, heights = _curve([time - injection for time in times], [value - baseline for value in signal])
    edges = [elapsed[0], *((a + b) / 2 for a, b in pairwise(elapsed)), elapsed[-1]]
    widths = [b - a for a, b in pairwise(edges)]  # the trapezium rule

    def integral(integrand: Callable[[float, float], float]) -> float:
        return math.fsum(width * integrand(t, c) for width, t, c in zip(widths, elapsed, heights, strict=True))

    area, moment = integral(lambda t, c: c), integral(lambda t, c: t * c)
    if min(area, moment) <= 0 or (variance := integral(lambda t, c: (t - moment / area) ** 2 * c) / area) <= 0:
        raise InvalidArgument("has too much below its baseline; lower the baseline, or trim the tail", field="signal")
    mean = moment / area

    def squares(log_tanks: float) -> float:
        return integral(lambda t, c: (c - area / mean * _density(t / mean, math.exp(log_tanks))) ** 2)

    best = _minimum(squares, 0, math.log(_MOST_TANKS))
    return Fit(mean**2 / variance, math.exp(best), mean, math.sqrt(squares(best) / sum(widths)))


def _curve(times: list[float], signal: list[float]) -> tuple[list[float], list[float]]:
    """The readings from time 0 on, scaled to a peak of 1."""
    if len(times) != len(signal):
        raise InvalidArgument(f"has {len(signal)} values for {len(times)} times; give one for each", field="signal")
    for name, values in ("times", times), ("signal", signal):
        if not all(abs(value) <= limits.MAGNITUDE for value in values):
            raise InvalidArgument(f"holds NaN or a number beyond {limits.MAGNITUDE:g}; remove it", field=name)
    for earlier, later in pairwise(times):
        if later <= earlier:
            raise InvalidArgument(f"do not rise after {earlier:g}; give one curve, in order of time", field="times")
    kept = [(time, value) for time, value in zip(times, signal, strict=True) if time >= 0]
    peak = max((value for _, value in kept), default=0)
    if peak <= 0 or sum(value > _TAIL_HEIGHT * peak for _, value in kept) < _FEWEST_READINGS:
        problem = f"has under {_FEWEST_READINGS} readings above its baseline after the injection; give a whole pulse"
        raise InvalidArgument(problem, field="signal")
    heights = [value / peak for _, value in kept]
    if abs(end := fmean(heights[-math.ceil(_TAIL * len(kept)) :])) > _TAIL_HEIGHT:
        problem = f"ends at {end:.0%} of its peak; give the baseline, or record until the tracer has left"
        raise InvalidArgument(problem, field="signal")
    return [time for time, _ in kept], heights


def _density(theta: float, tanks: float) -> float:
    theta = max(theta, sys.float_info.min)
    return tanks * math.exp((tanks - 1) * math.log(tanks * theta) - tanks * theta - math.lgamma(tanks))


def _minimum(function: Callable[[float], float], low: float, high: float) -> float:
    """By ever finer scans. The client has no SciPy."""
    cost, step = cache(function), (high - low) / 16
    best = min((low + step * k for k in range(17)), key=cost)
    while (step := step / 2) > 1e-5:
        best = min(best, max(best - step, low), min(best + step, high), key=cost)
    return best
