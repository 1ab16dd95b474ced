"""How much a setting is worth trying: the logarithm of its expected improvement."""

import math
from typing import Any

import numpy as np
import torch
from botorch.acquisition import AcquisitionFunction
from scipy import special
from torch import Tensor

from leadline_services.models.interface import Posterior

DOUBT = 1.0


class LogImprovement(AcquisitionFunction):  # type: ignore[misc]
    def __init__(self, model: Posterior, sign: float, best: float) -> None:
        """`best` is the merit to beat: `sign` times a value in the model's units."""
        super().__init__(model)
        self._sign, self._best = sign, best

    def forward(self, X: Tensor) -> Tensor:
        """Points [m, 1, d] to [m]."""
        mean, variance = self.model.moments(X.squeeze(-2))
        return log_excess(self._sign * mean - self._best, variance.sqrt() * DOUBT)

    def believing(self, points: Tensor) -> "LogImprovement":
        best = max(self._best, float((self._sign * self.model.moments(points)[0]).max()))
        return LogImprovement(self.model.believing(points), self._sign, best)


def log_excess(mean: Tensor, sd: Tensor) -> Tensor:
    """log E[max(y, 0)] for a Gaussian y, accurate however far below 0 the mean lies."""
    return _LogExcess.apply(mean, sd)  # type: ignore[no-any-return, no-untyped-call]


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
