"""What a kind of model provides. Its module has a `fit` and a `load`, and is named in the catalogue."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, Self

from botorch.models.model import Model
from torch import Tensor

from leadline_services.models.warps import Warp
from leadline_services.parameters import Array
from leadline_services.space import Space

Weights = Mapping[str, Array]


@dataclass(frozen=True)
class Observations:
    """The measurements of one result, oldest first."""

    space: Space
    points: Array  # [n, d]
    values: Array  # [n], in the user's units


class Posterior(Model):  # type: ignore[misc]
    """A belief about one result: Gaussian in the units that `warp` maps the user's to."""

    warp: Warp
    noise: float  # the variance of a measurement around the true value
    lengths: Array  # [d]: how far each parameter moves before the result changes much

    @property
    def num_outputs(self) -> int:
        return 1

    @abstractmethod
    def moments(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The mean [m] and variance [m] of the true value at points [m, d]; differentiable."""

    @abstractmethod
    def denoised(self) -> Array:
        """The mean [n] at the observations."""

    @abstractmethod
    def believing(self, points: Tensor) -> Self:
        """The belief once the true values at some points have turned out just as predicted."""


class Kind(Protocol):
    def fit(self, observations: Observations, sense: float, earlier: Weights) -> Weights:
        """`sense` is 1 or -1 where high or low values are sought, else 0. `earlier` may be empty or unsuitable."""

    def load(self, observations: Observations, weights: Weights) -> Posterior:
        """Raises ValueError if the weights cannot be from `fit`."""


def vector(weights: Weights, name: str, length: int) -> Array:
    if name not in weights or len(weights[name]) != length:
        raise ValueError(f"needs {length} weights named {name}")
    return weights[name]
