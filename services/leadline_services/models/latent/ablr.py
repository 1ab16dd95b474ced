"""Adaptive Bayesian linear regression (Perrone et al., 2018): one head for each task on shared features.

With r = beta / alpha for the precisions of the noise and of the weights,  L Lᵀ = I + r ΦᵀΦ  and  c = L⁻¹ Φᵀ y.
"""

import math

import torch
from torch import Tensor


class Heads:
    def __init__(self, features: Tensor, values: Tensor, counts: Tensor, log_precisions: Tensor) -> None:
        """`features` [tasks, n, F] and `values` [tasks, n] are padded with 0 beyond each task's count.

        `log_precisions` [2, tasks] are alpha and beta.
        """
        self._alpha, self._beta = log_precisions[0].exp(), log_precisions[1].exp()
        self._ratio, self._values, self._counts = (self._beta / self._alpha)[:, None, None], values, counts
        self._factor = torch.linalg.cholesky(torch.eye(features.shape[-1]) + self._ratio * (features.mT @ features))
        self._c = torch.linalg.solve_triangular(self._factor, features.mT @ values[..., None], upper=False)

    def misfit(self) -> Tensor:
        """[tasks]: -log p(y)."""
        unexplained = self._values.square().sum(1) - (self._ratio * self._c.square()).sum((1, 2))
        volume = self._factor.diagonal(dim1=1, dim2=2).log().sum(1)
        misfit: Tensor = self._beta * unexplained / 2 + volume + self._counts * (2 * math.pi / self._beta).log() / 2
        return misfit

    def weights(self) -> Tensor:
        """[tasks, F]: their posterior means."""
        weights: Tensor = self._ratio * torch.linalg.solve_triangular(self._factor.mT, self._c, upper=True)
        return weights[..., 0]

    def variance(self, features: Tensor) -> Tensor:
        """[tasks, m], of the true value."""
        explained: Tensor = torch.linalg.solve_triangular(self._factor, features.mT, upper=False)
        return explained.square().sum(1) / self._alpha[:, None]
