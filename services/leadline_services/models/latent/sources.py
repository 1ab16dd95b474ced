"""What was learnt of the sources, in its two forms: a network with a head for each, or a Gaussian process for each."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from leadline_services.models import gp
from leadline_services.models.encoding import Encoding
from leadline_services.models.interface import Observations, Weights, vector
from leadline_services.models.latent import network
from leadline_services.models.latent.network import FEATURES, Network
from leadline_services.parameters import Array
from leadline_services.space import Space

_OVERREACH = 1.2  # how far beyond the sources' own latent points a search may go


class Reading(NamedTuple):
    predictions: Tensor  # [..., sources], standardised
    features: Tensor  # [..., F], with a sum of squares of about 1
    latent: Tensor  # [..., dimension]


class Sources(Protocol):
    dimension: int

    def encode(self, points: Tensor) -> Tensor:
        """The costly half of a reading, which tuning does not change."""

    def read(self, code: Tensor, shift: Tensor) -> Reading:
        """With the latent point moved by `shift` [dimension]."""


def load(space: Space, weights: Weights, count: int) -> Sources:
    return Networked(space, weights, count) if "heads" in weights else Ensemble(space, weights, count)


class Networked:
    """It is also a `LatentSpace`."""

    def __init__(self, space: Space, weights: Weights, count: int) -> None:
        self._encoding = Encoding(space)
        width = len(self._encoding.owners)
        self.dimension = max(len(weights.get("encoder", ())) // width, 1)

        def matrix(name: str, rows: int, columns: int) -> Tensor:
            return torch.from_numpy(vector(weights, name, rows * columns).reshape(rows, columns))

        layers = network.shapes(width, self.dimension, bent="encoding" in weights)
        self._network = Network({name: matrix(name, *shape) for name, shape in layers.items()})
        self._centre, self._spread = matrix("inputs", 2, width)
        self._heads = matrix("heads", count, FEATURES)
        self._radius, self._size = vector(weights, "extent", 2).tolist()
        self.reach = _OVERREACH * self._radius

    def encode(self, points: Tensor) -> Tensor:
        return self._network.encode((self._encoding.whole(points) - self._centre) / self._spread)

    def decode(self, latent: Tensor) -> Tensor:
        return self._encoding.nearest(self._centre + self._spread * self._network.decode(latent))

    def read(self, code: Tensor, shift: Tensor) -> Reading:
        """Beyond the sources' own latent points, the network would only make things up."""
        latent = code + shift
        inside = latent * self._radius / latent.square().sum(-1, keepdim=True).clamp_min(self._radius**2).sqrt()
        features = self._network.features(inside)
        return Reading(features @ self._heads.T, features / self._size, code)


class Ensemble:
    dimension = 0

    def __init__(self, space: Space, weights: Weights, count: int) -> None:
        self.posteriors = []
        for at in range(count):
            own = {name.partition(" ")[2]: each for name, each in weights.items() if name.startswith(f"{at} ")}
            values = own.get("values", np.empty(0))
            points = vector(own, "points", max(len(values), 2) * len(space)).reshape(-1, len(space))
            self.posteriors.append(gp.load(Observations(space, points, values, np.full(len(values), np.nan)), own))

    @staticmethod
    def weights(sources: Sequence[Observations], tuned: Sequence[Weights]) -> dict[str, Array]:
        return {
            f"{at} {name}": numbers
            for at, (source, own) in enumerate(zip(sources, tuned, strict=True))
            for name, numbers in {"points": source.points.ravel(), "values": source.values, **own}.items()
            if name not in ("starts", "tuning")
        }

    def encode(self, points: Tensor) -> Tensor:
        return torch.stack([posterior.mean(points) for posterior in self.posteriors], dim=-1)

    def read(self, code: Tensor, shift: Tensor) -> Reading:
        return Reading(code, code[..., :0], code[..., :0])
