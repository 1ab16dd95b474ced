"""The trust region: a box around the best point, which grows while results improve and shrinks while they do not.

It follows TuRBO (Eriksson et al., 2019). Its size is worked out from the order of the results, so it needs no state.
"""

import numpy as np

from leadline_services.candidate.search import Box
from leadline_services.objectives import record_holders
from leadline_services.parameters import Array
from leadline_services.space import Mask

_START, _SMALLEST, _LARGEST = 0.8, 0.01, 1.6  # its side, in ranges
_GAINS, _MISSES = 2, 3  # in a row, to double or halve it
_ASPECT = 4.0  # by how much a side may be longer or shorter than the mean one


def region(points: Array, merits: Array, lengths: Array, numeric: Mask, at_once: int) -> Box:
    """`points` [n, d] and `merits` are those of the results, oldest first; `lengths` [d] shape the box.

    The more settings are tried `at_once`, the more misses it takes to shrink it.
    """
    shape = (lengths / np.exp(np.log(lengths).mean())).clip(1 / _ASPECT, _ASPECT)
    leaders = record_holders(merits)
    gained = np.diff(leaders) > 0
    distances = (np.abs(points[1:] - points[leaders[:-1]]) * numeric / shape).max(axis=1, initial=0)
    start = len(shape)  # the first results are a design
    reach = _side(gained[start:], distances[start:], max(_MISSES, at_once)) * shape / 2
    centre = points[leaders[-1]]
    return Box((centre - reach).clip(0, 1), (centre + reach).clip(0, 1))


def _side(gained: Mask, distances: Array, misses: int) -> float:
    side, streak = _START, 0
    for gain, distance in zip(gained.tolist(), distances.tolist(), strict=True):
        if gain:
            streak = max(streak, 0) + 1
        elif distance <= side:  # a miss from far outside, such as an imported result, says nothing of the box
            streak = min(streak, 0) - 1
        if streak == _GAINS:
            side, streak = min(2 * side, _LARGEST), 0
        elif streak == -misses:
            side, streak = side / 2 if side / 2 >= _SMALLEST else _START, 0
    return side
