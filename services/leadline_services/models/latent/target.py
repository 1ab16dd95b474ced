"""The belief about the target: the weighted sources, and four ways to differ from them.

    y = scale (Σ wₜ fₜ  +  another mix of the sources  +  a head of its own on the shared features
               +  any smooth function of the latent point  +  the default model's function of the parameters)

Fine-tuning sets each part's size, and shifts the latent space.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from leadline_services import descent
from leadline_services.models.exact import ExactPosterior
from leadline_services.models.gp import LEAST_NOISE
from leadline_services.models.kernel import Embedded, Kernel
from leadline_services.models.latent.sources import Sources
from leadline_services.models.latent.weighing import Weighing
from leadline_services.models.warps import Warp
from leadline_services.parameters import Array

# The median and width of each log-normal prior. Three are in units of the doubt that meta-training found.
_PRIORS = {
    "scale": (1.0, 1.5),
    "mix": (0.8, 0.7),
    "head": (0.5, 1.5),
    "latent": (0.7, 1.5),
    "own": (1.3, 1.5),
    "length": (1.5, 0.5),
    "noise": (0.05, 1.5),
}
_DOUBTFUL = ("head", "latent", "own")
_DOUBT = 0.1, 0.7  # its bounds
_SCALE_DOUBT = 0.2  # with more, the search would try where the sources are worst, in case the scale is negative
_SHIFT = 0.1  # the prior's standard deviation, in those of a latent coordinate
_REACH = 4.0  # how many of its prior's widths a hyperparameter may go
_EVALUATIONS = 20
_WAVES = 256  # in a draw


class Seen(NamedTuple):
    own: Embedded
    latent: Tensor  # [..., n, dimension], over the length
    linear: Tensor  # [..., n, features]
    expected: Tensor  # [..., n]: the prior mean


class Hyperprior:
    def __init__(self, dimension: int, doubt: float) -> None:
        medians = [
            median * (np.clip(doubt, *_DOUBT) if name in _DOUBTFUL else 1) for name, (median, _) in _PRIORS.items()
        ]
        self.mean: Array = np.append(np.log(medians), np.zeros(dimension))
        self.widths: Array = np.append([width for _, width in _PRIORS.values()], np.full(dimension, _SHIFT))
        self.low, self.high = self.mean - _REACH * self.widths, self.mean + _REACH * self.widths


class TargetKernel:
    def __init__(
        self, own: Kernel, sources: Sources, weighing: Weighing, hyperparameters: Tensor, codes: Tensor
    ) -> None:
        """The sources are centred on the `codes` of the target's results, as those are on their mean."""
        self._own, self._sources, self.lengths = own, sources, own.lengths
        self.sizes = sizes = dict[str, Tensor](zip(_PRIORS, hyperparameters[: len(_PRIORS)].exp(), strict=True))
        self._shift, self._weights = hyperparameters[len(_PRIORS) :], torch.from_numpy(weighing.weights)
        self._mix = sizes["mix"] * self._weights.abs().sqrt()
        self._variances: dict[str, Tensor] = {
            name: (sizes["scale"] * sizes[name]).square() for name in ("own", "latent")
        }
        known = sources.read(codes, self._shift)
        self._centres = [each.sum(dim=0) / max(len(codes), 1) for each in known[:2]]

    def at(self, points: Tensor) -> Seen:
        return self.seen(self._own.at(points), self._sources.encode(points))

    def seen(self, own: Embedded, codes: Tensor) -> Seen:
        reading, scale = self._sources.read(codes, self._shift), self.sizes["scale"]
        predictions, features = (each - centre for each, centre in zip(reading[:2], self._centres, strict=True))
        blend = predictions @ self._weights[:, None]
        mixes = self._mix * (predictions * self._weights.sign() - blend)
        linear = scale * torch.cat([mixes, _SCALE_DOUBT * blend, self.sizes["head"] * features], dim=-1)
        return Seen(own, reading.latent / self.sizes["length"], linear, scale * blend[..., 0])

    def joined(self, first: Seen, second: Seen) -> Seen:
        return Seen(self._own.joined(first.own, second.own), *map(torch.cat, zip(first[1:], second[1:], strict=True)))

    def between(self, left: Seen, right: Seen) -> Tensor:
        squares = left.latent.square().sum(-1, keepdim=True) + right.latent.square().sum(-1).unsqueeze(-2)
        smooth = (left.latent @ right.latent.mT - squares / 2).exp()
        own = self._own.between(left.own, right.own)
        return left.linear @ right.linear.mT + self._variances["latent"] * smooth + self._variances["own"] * own

    def variance(self, points: Seen) -> Tensor:
        own = self._variances["own"] * self._own.variance(points.own)
        return points.linear.square().sum(-1) + self._variances["latent"] + own

    def draw(self, random: np.random.Generator, count: int) -> Callable[[Seen], Tensor]:
        own, seed = self._own.draw(random, count), random.integers(2**32)
        frequencies = torch.from_numpy(random.standard_normal((len(self._shift), _WAVES)))
        phases = torch.from_numpy(random.uniform(0, 2 * math.pi, _WAVES))

        def functions(points: Seen) -> Tensor:
            waves = (points.latent @ frequencies + phases).cos() * (2 * self._variances["latent"] / _WAVES).sqrt()
            features = torch.cat([waves, points.linear], dim=1)
            weights = torch.from_numpy(np.random.default_rng(seed).standard_normal((features.shape[1], count)))
            return features @ weights + self._variances["own"].sqrt() * own(points.own)

        return functions


def fine_tuned(
    build: Callable[[Tensor], TargetKernel],
    prior: Hyperprior,
    own: Embedded,
    codes: Tensor,
    values: Array,
    stated: Array,
) -> tuple[Array, float]:
    """The hyperparameters, and -log p(values) under them, less a constant. `stated` are variances, or NaN."""

    def misfit(hyperparameters: Tensor) -> Tensor:
        kernel = build(hyperparameters)
        seen = kernel.seen(own, codes)
        covariance = kernel.between(seen, seen)
        factor = torch.linalg.cholesky(covariance + (noises(kernel, stated) + 1e-9 * covariance.diagonal()).diag())
        whitened = torch.linalg.solve_triangular(
            factor, (torch.from_numpy(values) - seen.expected)[:, None], upper=False
        )
        total: Tensor = whitened.square().sum() / 2 + factor.diagonal().log().sum()
        return total

    def loss(hyperparameters: Array) -> tuple[float, Array]:
        value = misfit(leaves := torch.tensor(hyperparameters, requires_grad=True))
        z = (hyperparameters - prior.mean) / prior.widths
        return value.item() + float(z @ z) / 2, torch.autograd.grad(value, leaves)[0].numpy() + z / prior.widths

    return descent.minimise_steep(loss, prior.mean, prior.low, prior.high, evaluations=_EVALUATIONS)


def noises(kernel: TargetKernel, stated: Array) -> Tensor:
    given = torch.from_numpy(stated)
    return kernel.sizes["noise"].square().where(given.isnan(), given.nan_to_num() + LEAST_NOISE)


class TargetPosterior(ExactPosterior):
    """The exact posterior of what the prior mean leaves over, with that mean added back."""

    is_primed = True

    def __init__(self, kernel: TargetKernel, points: Array, values: Array, stated: Array, warp: Warp) -> None:
        seen, errors = kernel.at(torch.from_numpy(points)), noises(kernel, stated).numpy()
        self._expected = seen.expected.numpy()
        noise = float(np.median(errors) if len(errors) else kernel.sizes["noise"] ** 2)
        super().__init__(kernel, seen, values - self._expected, errors, noise, warp)

    def _mean(self, seen: Seen, learnt: Tensor) -> Tensor:
        return learnt + seen.expected.reshape(seen.expected.shape + (1,) * (learnt.ndim - seen.expected.ndim))

    def left_out(self) -> tuple[Array, Array]:
        mean, variance = super().left_out()
        return mean + self._expected, variance
