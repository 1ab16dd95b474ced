"""Rising maps from a result's own units to the standardised ones that a model is Gaussian in."""

import math
from dataclasses import dataclass, replace
from types import ModuleType

import numpy as np
from torch import Tensor

from leadline_services.objectives import Objective
from leadline_services.parameters import Array

# How far beyond the best value a logarithm's pole lies, as a share of the median distance from that value.
_POLES = (0.5, 0.05)
_OTHER_POLE = 0.3  # at either end, for a result that is no objective
_WIDEST = 6.0  # the largest log-normal shape that is mapped back, so that moments stay finite


@dataclass(frozen=True)
class Warp:
    """z = (w(y) - centre) / scale, where w(y) = y, or -side log(side (pole - y)) with a side of 1 or -1.

    The logarithm magnifies differences among the values nearest to the pole, and tames those far from it.
    """

    side: float = 0.0
    pole: float = 0.0
    centre: float = 0.0
    scale: float = 1.0

    def forward(self, values: Array) -> Array:
        warped = -self.side * np.log(self.side * (self.pole - values)) if self.side else values
        return (warped - self.centre) / self.scale

    def backward[Numbers: (Array, Tensor)](self, standard: Numbers, library: ModuleType = np) -> Numbers:
        """`library` is numpy or torch, whichever the numbers are from."""
        warped = self.centre + self.scale * standard
        return self.pole - self.side * library.exp(-self.side * warped) if self.side else warped

    def slope(self, values: Array) -> Array:
        """dz/dy."""
        return 1 / (self.scale * (self.side * (self.pole - values) if self.side else np.ones_like(values)))

    def moments(self, mean: Array, sd: Array) -> tuple[Array, Array]:
        """The mean and standard deviation of y, given those of a Gaussian z."""
        if not self.side:
            return self.backward(mean), self.scale * sd
        shape = np.minimum(self.scale * sd, _WIDEST) ** 2
        gap = (self.pole - self.backward(mean)) * np.exp(shape / 2)
        return self.pole - gap, np.abs(gap) * np.sqrt(np.expm1(shape))

    def standardised(self, values: Array) -> Warp:
        warped = self.forward(values)
        centre, spread = float(warped.mean()), float(warped.std())
        # Equal values say nothing of the scale. Round-off in their mean must not pass for one.
        return replace(self, centre=centre, scale=spread if np.ptp(warped) and spread else abs(centre) or 1.0)


def choices(values: Array, goal: Objective | None) -> list[Warp]:
    """The warps worth trying, the plain one first. How many depends on the goal alone."""
    if goal is None:
        poles = [(1.0, _OTHER_POLE), (-1.0, _OTHER_POLE)]
    else:  # a target may lie beyond any pole, and the distance to it must mean the same on both sides
        poles = [(goal.sign, share) for share in _POLES if goal.sign]
    return [warp.standardised(values) for warp in (Warp(), *(_logarithm(values, *pole) for pole in poles))]


def _logarithm(values: Array, side: float, share: float) -> Warp:
    extreme = float((side * values).max())
    gaps = extreme - side * values
    margin = share * float(np.median(gaps))
    # With many ties at the extreme, the logarithm would win the evidence by putting a spike on them.
    if margin <= 1e3 * math.ulp(extreme) or (gaps == 0).sum() > max(2, len(values) // 10):
        return Warp()
    return Warp(side, side * (extreme + margin))
