"""What a kind of model provides. A kind is a module with `fit` and `load`, named in the catalogue.

It models the results that it knows something more about. The default model, `gp`, takes the others.
docs/extending/model.md has an example.
"""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np
from botorch.models.model import Model
from torch import Tensor

from leadline.v1 import model_pb2
from leadline_services.models.warps import Warp
from leadline_services.objectives import Indices, Objective, thinned
from leadline_services.parameters import Array
from leadline_services.physics.knowledge import Knowledge
from leadline_services.space import Space

Weights = Mapping[str, Array]
Z95 = 1.959964  # standard deviations to each end of a 95% interval


@dataclass(frozen=True)
class Observations:
    """The measurements of one result, oldest first."""

    space: Space
    points: Array  # [n, d]
    values: Array  # [n], in the user's units
    sds: Array  # [n], NaN where not stated

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Indices | slice) -> Observations:
        return Observations(self.space, self.points[rows], self.values[rows], self.sds[rows])

    def informative(self, goal: Objective | None, most: int) -> Indices:
        """At most so many rows: a quarter are the best, a quarter the latest, and the rest span the values."""
        if len(self) <= most:
            return np.arange(len(self))
        order = np.argsort(-goal.merit(self.values) if goal else self.values, kind="stable")
        kept = np.union1d(order[: most // 4 if goal else 0], np.arange(len(self) - most // 4, len(self)))
        return np.union1d(kept, thinned(order[~np.isin(order, kept)], most - len(kept)))


class LatentSpace(Protocol):
    """A few latent coordinates that are nearly all that a result depends on."""

    dimension: int
    reach: float  # they lie within so much of 0

    def encode(self, points: Tensor) -> Tensor: ...
    def decode(self, latent: Tensor) -> Tensor: ...


class Posterior(Model):  # type: ignore[misc]
    """A belief about one result: Gaussian in the units that `warp` maps the user's to."""

    warp: Warp
    noise: float  # the variance of a new measurement around the true value
    lengths: Array  # [d]: how far each parameter moves before the result changes much
    # Whether it can tell good from bad before any result. Its units mean nothing until there are two.
    is_primed = False
    latent_space: LatentSpace | None = None  # to search in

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


@dataclass(frozen=True)
class Study:
    """What a model learns from."""

    space: Space
    observations: Mapping[str, Observations]  # by result; some may be empty
    knowledge: Knowledge | None = None
    prior: model_pb2.Prior | None = None


@dataclass(frozen=True)
class Learnt:
    results: Collection[str] = ()  # those that the kind models
    weights: Weights = field(default_factory=dict)
    findings: model_pb2.Findings | None = None


Loaded = Mapping[str, tuple[Observations, Posterior]]  # by result, with the measurements that `left_out` predicts


class Kind(Protocol):
    def fit(self, study: Study, goals: Mapping[str, Objective], earlier: Weights) -> Learnt:
        """`earlier` may be empty or unsuitable."""

    def load(self, study: Study, weights: Weights) -> Loaded:
        """Raises ValueError if the weights cannot be from `fit`."""


def vector(weights: Weights, name: str, length: int) -> Array:
    if name not in weights or len(weights[name]) != length:
        raise ValueError(f"needs {length} weights named {name}")
    return weights[name]


def write(weights: Weights) -> list[model_pb2.Weights]:
    return [model_pb2.Weights(name=name, values=numbers.tolist()) for name, numbers in weights.items()]


def read(messages: Iterable[model_pb2.Weights]) -> Weights:
    vectors = {weights.name: np.array(weights.values) for weights in messages}
    return {name: numbers for name, numbers in vectors.items() if np.isfinite(numbers).all()}
