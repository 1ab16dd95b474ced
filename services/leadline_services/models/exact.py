"""The posterior of a Gaussian process, around one Cholesky factor (GPML, algorithm 2.1)."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
import torch
from botorch.posteriors import GPyTorchPosterior
from gpytorch.distributions import MultivariateNormal
from linear_operator.operators import DenseLinearOperator
from linear_operator.utils.cholesky import psd_safe_cholesky
from torch import Tensor

from leadline_services.models.interface import Posterior
from leadline_services.models.warps import Warp
from leadline_services.objectives import Indices
from leadline_services.parameters import Array

_LEAST_VARIANCE = 1e-12
_ROUND_OFF = 1e-11  # in a covariance, as a share of it
_BELIEVED_NOISE = 1e-8  # keeps the factor regular when a believed point repeats another


class Covariance[Seen](Protocol):
    """A prior with a mean of 0. It sees points, and whatever else can be observed, in a form of its own."""

    @property
    def lengths(self) -> Array: ...
    def at(self, points: Tensor) -> Seen: ...
    def joined(self, first: Seen, second: Seen) -> Seen: ...
    def between(self, left: Seen, right: Seen) -> Tensor: ...
    def variance(self, points: Seen) -> Tensor: ...
    def draw(self, random: np.random.Generator, count: int) -> Callable[[Seen], Tensor]: ...


class ExactPosterior(Posterior):
    def __init__[Seen](
        self,
        kernel: Covariance[Seen],
        known: Seen,
        targets: Array,
        noises: Array,
        noise: float,
        warp: Warp,
        covariance: Tensor | None = None,
    ) -> None:
        """`noises` [n] are the variances of the targets' errors, and `noise` is that of a new one.

        The `covariance` of what is known may be handed over, if it is at hand. It is overwritten.
        """
        super().__init__()
        self.kernel: Covariance[Any] = kernel
        self.warp, self.noise, self.lengths, self._known = warp, noise, kernel.lengths, known
        self._own: Indices | slice = slice(None)
        covariance = kernel.between(known, known) if covariance is None else covariance
        self._factor = factorise(covariance, torch.from_numpy(noises))
        self._targets, self._noises = torch.from_numpy(targets), noises
        # L⁻¹ y. The mean at a point is this times L⁻¹ k, which its variance needs anyway.
        self._whitened = torch.linalg.solve_triangular(self._factor, self._targets[:, None], upper=False)[:, 0]

    def view(self, kernel: Covariance[Any], own: Indices, noise: float, warp: Warp) -> Self:
        """The belief about another result of the same process, whose measurements are the `own` targets."""
        other = copy.copy(self)
        other.kernel, other.lengths, other._own, other.noise, other.warp = kernel, kernel.lengths, own, noise, warp
        return other

    def moments(self, points: Tensor) -> tuple[Tensor, Tensor]:
        embedded = self.kernel.at(points)
        explained = self._explained(embedded)
        variance = self.kernel.variance(embedded) - explained.square().sum(-1)
        return self._mean(embedded, explained @ self._whitened), variance.clamp_min(_LEAST_VARIANCE)

    def mean(self, points: Tensor) -> Tensor:
        embedded = self.kernel.at(points)
        return self._mean(embedded, self.kernel.between(embedded, self._known) @ self._solved)

    def posterior(self, X: Tensor, observation_noise: bool = False, **_: object) -> GPyTorchPosterior:
        """The joint belief at points [..., q, d], for BoTorch."""
        embedded = self.kernel.at(X)
        explained = self._explained(embedded)
        covariance = self.kernel.between(embedded, embedded) - explained @ explained.mT
        covariance = covariance + self.noise * observation_noise * torch.eye(X.shape[-2])
        mean = self._mean(embedded, explained @ self._whitened)
        return GPyTorchPosterior(MultivariateNormal(mean, DenseLinearOperator(covariance)))

    def draw(self, random: np.random.Generator, count: int) -> Callable[[Tensor], Tensor]:
        """A draw from the prior, moved to agree with the data (Wilson et al., 2020)."""
        prior = self.kernel.draw(random, count)
        errors = np.sqrt(self._noises)[:, None] * random.standard_normal((len(self._noises), count))
        simulated = prior(self._known) + torch.from_numpy(errors)
        weights = self._solved[:, None] - torch.cholesky_solve(simulated, self._factor)

        def functions(points: Tensor) -> Tensor:
            embedded = self.kernel.at(points)
            return self._mean(embedded, prior(embedded) + self.kernel.between(embedded, self._known) @ weights)

        return functions

    def left_out(self) -> tuple[Array, Array]:
        """GPML, eq. 5.12."""
        variance = 1 / torch.cholesky_inverse(self._factor).diagonal()
        return (self._targets - self._solved * variance).numpy()[self._own], variance.numpy()[self._own]

    def believing(self, points: Tensor) -> Self:
        embedded = self.kernel.at(points)
        explained = self._explained(embedded)
        corner = factorise(self.kernel.between(embedded, embedded) - explained @ explained.mT, _BELIEVED_NOISE)
        after = copy.copy(self)
        after.__dict__.pop("_solved", None)
        after._factor = torch.nn.functional.pad(self._factor, (0, len(points), 0, len(points)))
        after._factor[len(self._factor) :] = torch.cat([explained, corner], dim=1)
        after._known = self.kernel.joined(self._known, embedded)
        after._whitened = torch.cat([self._whitened, torch.zeros(len(points))])  # no surprise
        after._noises = np.append(self._noises, np.full(len(points), _BELIEVED_NOISE))
        return after

    @cached_property
    def _solved(self) -> Tensor:
        """K⁻¹ y."""
        solved: Tensor = torch.linalg.solve_triangular(self._factor.mT, self._whitened[:, None], upper=True)
        return solved[:, 0]

    def _mean(self, seen: Any, learnt: Tensor) -> Tensor:
        """For a subclass to add a prior mean."""
        return learnt

    def _explained(self, points: object) -> Tensor:
        """(L⁻¹ k)ᵀ, [..., m, n]."""
        covariance = self.kernel.between(points, self._known)
        solved: Tensor = torch.linalg.solve_triangular(self._factor.mT, covariance, upper=True, left=False)
        return solved


def factorise(covariance: Tensor, noise: Tensor | float) -> Tensor:
    """The Cholesky factor with noise on the diagonal. It overwrites `covariance`."""
    covariance.diagonal(dim1=-2, dim2=-1).mul_(1 + _ROUND_OFF).add_(noise)
    factor: Tensor = psd_safe_cholesky(covariance, max_tries=8)
    return factor
