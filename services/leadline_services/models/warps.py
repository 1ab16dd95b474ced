"""Rising maps from a result's own units to the standardised ones that a model is Gaussian in."""

import math
from dataclasses import dataclass, replace

import numpy as np

from leadline_services.parameters import Array

# How far beyond the best value a logarithm's pole lies, as a share of the median distance from that value.
_POLES = (1.0, 0.1)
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

    def backward(self, standard: Array) -> Array:
        warped = self.centre + self.scale * standard
        return self.pole - self.side * np.exp(-self.side * warped) if self.side else warped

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

    def standardised(self, values: Array) -> "Warp":
        warped = self.forward(values)
        centre, spread = float(warped.mean()), float(warped.std())
        # Equal values say nothing of the scale. Round-off in their mean must not pass for one.
        return replace(self, centre=centre, scale=spread if np.ptp(warped) and spread else abs(centre) or 1.0)


def choices(values: Array, sense: float) -> list[Warp]:
    """The warps worth trying: always equally many, the plain one first."""
    poles = [(sense, share) for share in _POLES] if sense else [(1.0, _POLES[-1]), (-1.0, _POLES[-1])]
    return [warp.standardised(values) for warp in (Warp(), *(_logarithm(values, *pole) for pole in poles))]


def _logarithm(values: Array, side: float, share: float) -> Warp:
    extreme = float((side * values).max())
    gaps = extreme - side * values
    margin = share * float(np.median(gaps))
    # With many ties at the extreme, the logarithm would win the evidence by putting a spike on them.
    if margin <= 1e3 * math.ulp(extreme) or (gaps == 0).sum() > max(2, len(values) // 10):
        return Warp()
    return Warp(side, side * (extreme + margin))
