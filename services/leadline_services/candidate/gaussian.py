"""Expectations under a Gaussian, as logarithms that stay accurate far into the tails."""

import math
from typing import Any

import numpy as np
import torch
from scipy import special
from torch import Tensor

_SHARE_LEFT = 1e-15  # a difference of two terms is at least this share of the first, or round-off has eaten it


def log_excess(mean: Tensor, sd: Tensor) -> Tensor:
    """log E[max(y, 0)] for a Gaussian y."""
    return _LogExcess.apply(mean, sd.expand_as(mean))  # type: ignore[no-any-return]


def log_closeness(mean: Tensor, sd: Tensor, reach: Tensor) -> Tensor:
    """log E[max(reach - |y|, 0)]. That tent is a second difference of ramps, taken on the side where they fall."""
    near, middle, far = (log_excess(side * reach - mean.abs(), sd) for side in (1, 0, -1))
    return near + (1 - 2 * (middle - near).exp() + (far - near).exp()).clamp_min(_SHARE_LEFT).log()


def log_difference(first: Tensor, second: Tensor) -> Tensor:
    """log(exp(first) - exp(second))."""
    return first + (-torch.expm1((second - first).clamp_max(-_SHARE_LEFT))).log()


class _LogExcess(torch.autograd.Function):
    """E = sd h(z) with z = mean / sd and h = φ + z Φ (Ament et al., 2023). dE/dmean = Φ and dE/dsd = φ."""

    @staticmethod
    def forward(context: Any, mean: Tensor, sd: Tensor) -> Tensor:
        scale = sd.detach().numpy()
        z = (mean.detach().numpy() / scale).clip(min=-1e6)  # beyond this, 1 - t Φ/φ is lost to round-off
        t = np.abs(z)
        log_density = -(t**2) / 2 - math.log(2 * math.pi) / 2
        mills = math.sqrt(math.pi / 2) * special.erfcx(t / math.sqrt(2))  # Φ(-t) / φ(t)
        tail = np.maximum(1 - t * mills, 1e-300)  # h(-t) / φ(t)
        density = np.exp(log_density)
        # Above 0, h(z) = z + h(-z). Below 0, everything is kept as a multiple of φ, which may underflow.
        above = z > 0
        h = np.where(above, z + density * tail, tail)
        context.slopes = np.where(above, [1 - density * mills, density], [mills, np.ones_like(z)]) / (scale * h)
        return torch.from_numpy(np.log(scale * h) + np.where(above, 0, log_density))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        return (gradient * torch.from_numpy(context.slopes)).unbind()
