"""The trust region: a box around the best point, which grows while results improve and shrinks while they do not.

It follows TuRBO (Eriksson et al., 2019). Its size is worked out from the order of the results, so it needs no state.
"""

import numpy as np

from leadline_services.candidate.search import Box
from leadline_services.parameters import Array

START, SMALLEST, LARGEST = 0.8, 0.01, 1.6  # its side, in ranges
GAINS, MISSES = 2, 3  # in a row, to double or halve it
ASPECT = 4.0


def region(centre: Array, lengths: Array, merits: Array) -> Box:
    """`merits` are those of the results, oldest first; `lengths` [d] shape the box."""
    shape = (lengths / np.exp(np.log(lengths).mean())).clip(1 / ASPECT, ASPECT)
    reach = _side(merits, len(centre)) * shape / 2
    return Box((centre - reach).clip(0, 1), (centre + reach).clip(0, 1))


def _side(merits: Array, parameters: int) -> float:
    gained = (merits[1:] > np.maximum.accumulate(merits)[:-1])[parameters:]
    side, streak = START, 0
    for gain in gained.tolist():
        streak = max(streak, 0) + 1 if gain else min(streak, 0) - 1
        if streak == GAINS:
            side, streak = min(2 * side, LARGEST), 0
        elif streak == -MISSES:
            side, streak = side / 2 if side / 2 >= SMALLEST else START, 0
    return side
