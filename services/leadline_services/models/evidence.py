"""Tunes a kernel's hyperparameters and the noise for the highest posterior density."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from leadline_services import descent
from leadline_services.models.exact import factorise
from leadline_services.models.kernel import Kernel, Layout
from leadline_services.parameters import Array

NOISE_PRIOR = (np.log(0.02), 2.0)  # of the logarithm of the noise's standard deviation, in the result's
NOISE_BOUNDS = np.log([1e-4, 2.0])
_PRIOR_WIDTHS = 4.0  # how far from its prior's mean a kernel's hyperparameter may go


class Targets(NamedTuple):
    """Measurements in a model's units, [..., n] each. The variance of one is stated + share * the learnt noise."""

    values: Array
    stated: Array
    share: Array


def prior(layout: Layout) -> tuple[Array, Array]:
    """The mean and standard deviation of each hyperparameter: the kernel's, then the noise's."""
    return np.append(layout.prior_mean, NOISE_PRIOR[0]), np.append(layout.prior_sd, NOISE_PRIOR[1])


def bounds(layout: Layout) -> tuple[Array, Array]:
    reach = _PRIOR_WIDTHS * layout.prior_sd
    return np.append(layout.prior_mean - reach, NOISE_BOUNDS[0]), np.append(layout.prior_mean + reach, NOISE_BOUNDS[1])


def tune(layout: Layout, points: Array, targets: Targets, starts: Array, evaluations: int) -> tuple[Array, Array]:
    """For each row of targets [b, n], better hyperparameters than starts [b, p], and their log density [b]."""
    features = layout.features(torch.from_numpy(points))
    mean, sd = prior(layout)

    def loss(hyperparameters: Array) -> tuple[Array, Array]:
        value, slope = misfit(layout, features, targets, hyperparameters)
        surprise = (hyperparameters - mean) / sd
        return value + (surprise**2).sum(axis=1) / 2, slope + surprise / sd

    tuned, losses = descent.minimise(loss, starts, *bounds(layout), evaluations=evaluations)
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
