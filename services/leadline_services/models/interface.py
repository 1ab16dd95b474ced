"""What a kind of model provides. A kind is a module with `fit` and `load`, named in the catalogue."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from botorch.models.model import Model
from torch import Tensor

from leadline_services.models.warps import Warp
from leadline_services.objectives import Indices, Objective, thinned
from leadline_services.parameters import Array
from leadline_services.space import Space

Weights = Mapping[str, Array]


@dataclass(frozen=True)
class Observations:
    """The measurements of one result, oldest first."""

    space: Space
    points: Array  # [n, d]
    values: Array  # [n], in the user's units
    sds: Array  # [n], NaN where not stated

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Indices | slice) -> "Observations":
        return Observations(self.space, self.points[rows], self.values[rows], self.sds[rows])

    def telling(self, goal: Objective | None, most: int) -> Indices:
        """At most so many rows: a quarter are the best, a quarter the latest, and the rest span the values."""
        if len(self) <= most:
            return np.arange(len(self))
        order = np.argsort(-goal.merit(self.values) if goal else self.values, kind="stable")
        kept = np.union1d(order[: most // 4 if goal else 0], np.arange(len(self) - most // 4, len(self)))
        return np.union1d(kept, thinned(order[~np.isin(order, kept)], most - len(kept)))


class Posterior(Model):  # type: ignore[misc]
    """A belief about one result: Gaussian in the units that `warp` maps the user's to."""

    warp: Warp
    noise: float  # the variance of a new measurement around the true value
    lengths: Array  # [d]: how far each parameter moves before the result changes much

    @property
    def num_outputs(self) -> int:
        return 1

    @abstractmethod
    def moments(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The mean [m] and variance [m] of the true value at points [m, d]; differentiable."""

    def mean(self, points: Tensor) -> Tensor:
        return self.moments(points)[0]

    @abstractmethod
    def draw(self, random: np.random.Generator, count: int) -> Callable[[Tensor], Tensor]:
        """So many functions from the belief, as one that maps points [m, d] to values [m, count]; differentiable."""

    @abstractmethod
    def left_out(self) -> tuple[Array, Array]:
        """The mean [n] and variance [n] of each observation, as predicted from the others."""

    @abstractmethod
    def believing(self, points: Tensor) -> Self:
        """The belief once the true values at some points have turned out just as predicted."""


class Kind(Protocol):
    def fit(self, observations: Observations, goal: Objective | None, earlier: Weights) -> Weights:
        """`goal` is given if the result is an objective. `earlier` may be empty or unsuitable."""

    def load(self, observations: Observations, weights: Weights) -> Posterior:
        """Raises ValueError if the weights cannot be from `fit`."""


def vector(weights: Weights, name: str, length: int) -> Array:
    if name not in weights or len(weights[name]) != length:
        raise ValueError(f"needs {length} weights named {name}")
    return weights[name]
