"""Tunes a kernel's hyperparameters and the noise for the highest posterior density."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from leadline_services import descent
from leadline_services.models.exact import factorise
from leadline_services.models.kernel import Kernel, Layout
from leadline_services.parameters import Array

# The median of the noise's standard deviation, in the result's, and that log-normal prior's width. Levels are the mark
# of a measured screen, and on them no two results are close enough to tell noise from roughness.
_NOISE_IF_CONTINUOUS, _NOISE_IF_DISCRETE = (0.02, 2.0), (0.2, 0.8)
_NOISE_BOUNDS = (1e-4, 2.0)
_OWN_WIDTH, _COMMON_WIDTH = 0.5, 1.0  # of the priors of each length's own factor, and of the one that they share
_FREEDOM = 3  # degrees of freedom, of the former's Student's t
_REACH = 6.0  # how far from its prior's mean the logarithm of a kernel's hyperparameter may go


class Targets(NamedTuple):
    """Measurements in a model's units, [..., n] each. The variance of one is stated + share * the learnt noise."""

    values: Array
    stated: Array
    share: Array


class Hyperprior:
    """Of the logarithms of the hyperparameters: the kernel's, and then the noise's standard deviation.

    A few results can tell how rough a function is, but hardly which parameters differ. So the lengths share a factor
    with a wide prior, and each has a narrow one of its own, with heavy tails for those that do differ.
    """

    def __init__(self, layout: Layout) -> None:
        self._d = d = layout.parameters
        weights = [1 - layout.discrete_share, layout.discrete_share]
        noise, its_width = np.exp(weights @ np.log([_NOISE_IF_CONTINUOUS, _NOISE_IF_DISCRETE]))
        self.mean: Array = np.append(layout.prior_mean, np.log(noise))
        self._widths = np.concatenate([np.full(d, _OWN_WIDTH), layout.amplitude_widths, [its_width]])
        self._shrinkage = _COMMON_WIDTH**2 / (_OWN_WIDTH**2 + d * _COMMON_WIDTH**2)
        self.low: Array = np.append(layout.prior_mean - _REACH, np.log(_NOISE_BOUNDS[0]))
        self.high: Array = np.append(layout.prior_mean + _REACH, np.log(_NOISE_BOUNDS[1]))

    def surprise(self, hyperparameters: Array) -> tuple[Array, Array]:
        """-log p, less a constant, of each row [b, p]; and its gradient."""
        d, offsets = self._d, hyperparameters - self.mean
        common = self._shrinkage * offsets[:, :d].sum(axis=1, keepdims=True)
        offsets[:, :d] -= common
        z = offsets / self._widths
        value, slope = z**2 / 2, z / self._widths
        tails = 1 + z[:, :d] ** 2 / _FREEDOM  # Student's t
        value[:, :d] = (_FREEDOM + 1) / 2 * np.log(tails)
        slope[:, :d] *= (_FREEDOM + 1) / (_FREEDOM * tails)
        slope[:, :d] += self._shrinkage * (common / _COMMON_WIDTH**2 - slope[:, :d].sum(axis=1, keepdims=True))
        return value.sum(axis=1) + (common[:, 0] / _COMMON_WIDTH) ** 2 / 2, slope


def tune(layout: Layout, points: Array, targets: Targets, starts: Array, evaluations: int) -> tuple[Array, Array]:
    """For each row of targets [b, n], better hyperparameters than starts [b, p], and their log density [b]."""
    features = layout.features(torch.from_numpy(points))
    prior = Hyperprior(layout)

    def loss(hyperparameters: Array) -> tuple[Array, Array]:
        value, slope = misfit(layout, features, targets, hyperparameters)
        surprise, its_slope = prior.surprise(hyperparameters)
        return value + surprise, slope + its_slope

    tuned, losses = descent.minimise(loss, starts, prior.low, prior.high, evaluations=evaluations)
    return tuned, -losses


def misfit(layout: Layout, features: Tensor, targets: Targets, hyperparameters: Array) -> tuple[Array, Array]:
    """-log p(y), less a constant, and its gradient. d/dK = (K⁻¹ - a aᵀ) / 2 with a = K⁻¹ y (GPML, eq. 5.9)."""
    leaves = torch.tensor(hyperparameters[:, :-1], requires_grad=True)
    learnt = np.exp(2 * hyperparameters[:, -1:]) * targets.share
    kernel = Kernel(layout, leaves)
    embedded = kernel.embed(features)
    covariance = kernel.between(embedded, embedded)
    factor = factorise(covariance.detach().clone(), torch.from_numpy(learnt + targets.stated))
    inverse = torch.cholesky_inverse(factor)
    columns = torch.from_numpy(targets.values[..., None])
    solved = inverse @ columns
    value = (solved * columns).sum((1, 2)) / 2 + factor.diagonal(dim1=1, dim2=2).log().sum(1)
    by_covariance = inverse.baddbmm_(solved, solved.mT, beta=0.5, alpha=-0.5)
    (slope,) = torch.autograd.grad(covariance, leaves, by_covariance)
    by_noise = 2 * (learnt * by_covariance.numpy().diagonal(axis1=1, axis2=2)).sum(axis=1)
    return value.numpy(), np.column_stack([slope.numpy(), by_noise])
