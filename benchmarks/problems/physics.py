"""Fields that obey known equations, on the unit square. Measurements come from the half where t is low."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy import cos, exp, pi, sin, sinh
from scipy.stats import qmc

Solution = Callable[..., np.ndarray]  # of x, t, and coefficients [3] that vary the starting or boundary values


@dataclass(frozen=True)
class Field:
    name: str
    equation: str
    wrong: str  # a plausible mistake
    solution: Solution
    residual: Callable[..., np.ndarray]  # of the equation, from u, its derivatives by x and t, and the second ones
    conditions: Sequence[str] = ()  # that hold whatever the coefficients

    def case(self, seed: int) -> Callable[[np.ndarray], np.ndarray]:
        """The true field at points [n, 2]. Each seed has its own."""
        return lambda points: self.solution(*points.T, *self.coefficients(seed))

    def coefficients(self, seed: int) -> np.ndarray:
        return coefficients_of(np.random.default_rng([seed, 7]))

    def measured(self, seed: int, count: int, noise: float = 0.01) -> tuple[np.ndarray, np.ndarray]:
        random = np.random.default_rng([seed, count])
        points = qmc.LatinHypercube(2, rng=random).random(count) * [1, 0.5]
        return points, self.case(seed)(points) + noise * random.standard_normal(count)


def coefficients_of(random: np.random.Generator) -> np.ndarray:
    return random.uniform([0.7, -0.7, -0.25], [1.3, 0.7, 0.25])


def _heat(x, t, *a):
    return sum(a[n - 1] * exp(-0.1 * (n * pi) ** 2 * t) * sin(n * pi * x) for n in (1, 2, 3))


def _laplace(x, t, a, b, c):
    return (
        a * sin(2 * x + 0.3) * sinh(2 * (1.2 - t)) / sinh(2.4) + b * (x**2 - t**2) + c * exp(2 * (x - 1)) * cos(2 * t)
    )


def _wave(x, t, a, b, c):
    return a * sin(pi * x) * cos(pi * t) + b * sin(2 * pi * x) * cos(2 * pi * t + 1) + c * sin(pi * x) * sin(pi * t)


def _plume(x, t, a, b, c):
    spread = (0.15 + 0.1 * c) ** 2 + 2 * 0.02 * t
    return 0.15 * a / np.sqrt(spread) * exp(-((x - 0.3 - 0.1 * b - 0.5 * t) ** 2) / (2 * spread))


def _logistic(x, t, a, b, c):
    start = 0.1 * a + 0.08 * b * sin(2 * pi * x) * 0.8 + 0.04 * c + 0.15 * x**2
    return 1 / (1 + (1 / start - 1) * exp(-5 * t))


_ENDS = ("at(u, x == 0) == 0", "at(u, x == 1) == 0")
_HEAT = "d(u, t) == 0.1 * d(u, x, x)"
FIELDS = {
    each.name: each
    for each in (
        Field("heat", _HEAT, "d(u, t) == 0.5 * d(u, x, x)", _heat, lambda u, x, t, xx, tt: t - 0.1 * xx, _ENDS),
        Field(
            "laplace",
            "d(u, x, x) + d(u, t, t) == 0",
            "d(u, x, x) + d(u, t, t) == 4",
            _laplace,
            lambda u, x, t, xx, tt: xx + tt,
        ),
        Field("wave", "d(u, t, t) == d(u, x, x)", _HEAT, _wave, lambda u, x, t, xx, tt: tt - xx, _ENDS),
        Field(
            "advection-diffusion",
            "d(u, t) + 0.5 * d(u, x) == 0.02 * d(u, x, x)",
            "d(u, t) - 0.5 * d(u, x) == 0.02 * d(u, x, x)",
            _plume,
            lambda u, x, t, xx, tt: t + 0.5 * x - 0.02 * xx,
        ),
        Field(
            "reaction",
            "d(u, t) == 5 * u * (1 - u)",
            "d(u, t) == 2 * u",
            _logistic,
            lambda u, x, t, xx, tt: t - 5 * u * (1 - u),
        ),
    )
}
