"""The default kernel: a rough and a smooth part, with a length for each parameter, plus a trend and main effects.

With x the centred numbers, c the codes of the choices, u = (x, c) / lengths and q = x² less its mean:

    k = rough² Matérn₃/₂(|u - u'|) + smooth² exp(-|u - u'|² / 2)
        + 1 + slope² (x / lengths)·(x' / lengths) + curve² q·q' + bowl² Σq Σq' + effect² c·c'

Every hyperparameter is a logarithm: d lengths, and then the amplitudes in the order of AMPLITUDES.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import gpytorch
import numpy as np
import torch
from torch import Tensor

from leadline_services.models.encoding import Encoding
from leadline_services.parameters import Array
from leadline_services.space import Space

# The median of each amplitude's log-normal prior, in standard deviations of the result, and that prior's width.
AMPLITUDES = {
    "rough": (0.6, 1.5),
    "smooth": (0.3, 2.0),
    "slope": (0.4, 1.0),
    "curve": (0.05, 1.5),
    "bowl": (0.5, 1.0),
    "effect": (0.5, 1.0),
}
_LENGTH = 0.33  # the prior median of a number's length, over the root of the number of parameters
_CHOICE_LENGTH = 2.0
_WAVES = 256  # of each stationary part, in a draw
LEAST_EXPONENT = -100.0  # denormal numbers are slow
_BLOCK = 2**15  # covariances whose intermediate values fit in the processor's cache


class Layout:
    """What the kernel needs to know of a space. Its features are scaled by exp(hyperparameters @ map + offset)."""

    def __init__(self, space: Space) -> None:
        self.encoding = encoding = Encoding(space)
        d, numbers, owners = len(space), max(encoding.numbers, 1), encoding.owners
        lengths = np.log(np.where(space.categorical, _CHOICE_LENGTH, _LENGTH * math.sqrt(d)))
        medians, widths = np.array(list(AMPLITUDES.values())).T
        self.prior_mean: Array = np.concatenate([lengths, np.log(medians)])
        self.amplitude_widths: Array = widths

        unit = np.eye(len(self.prior_mean))
        amplitude = dict(zip(AMPLITUDES, unit[d:], strict=True))
        shortness = -unit[owners]  # one row for each column of the encoding
        of_numbers, of_codes = shortness[: encoding.numbers], shortness[encoding.numbers :]
        # Each block is scaled so that, at the prior's lengths, it has a variance of about 1 over the space.
        blocks = [
            (2 * amplitude["rough"][None], 0.0),
            (2 * amplitude["smooth"][None], 0.0),
            (shortness, None),
            (amplitude["slope"] + of_numbers, math.log(12 / numbers) / 2),
            (amplitude["curve"] + 0 * of_numbers, math.log(180 / numbers) / 2),
            (amplitude["bowl"][None], math.log(180 / numbers) / 2),
            (amplitude["effect"] + 0 * of_codes, math.log(2 / max(d - encoding.numbers, 1)) / 2),
        ]
        self.map = torch.from_numpy(np.concatenate([rows for rows, _ in blocks]).T.copy())
        offsets = [np.zeros(len(rows)) if shift is None else shift - rows[:, :d] @ lengths for rows, shift in blocks]
        self.offset = torch.from_numpy(np.concatenate(offsets))
        self.parameters, self.width, self.discrete_share = d, len(owners), len(space.discrete) / d

    def features(self, points: Tensor) -> Tensor:
        numbers, codes = self.encoding(points)
        squares = numbers.square() - 1 / 12
        return torch.cat([numbers, *codes, numbers, squares, squares.sum(-1, keepdim=True), *codes], dim=-1)


layout_of = lru_cache(64)(Layout)


class Embedded(NamedTuple):
    """Points as the kernel sees them. Those of the observations are worked out once."""

    scaled: Tensor  # [..., n, width]: u
    squared: Tensor  # [..., n, 1]: |u|²
    trend: Tensor  # [..., n, t]


class Kernel(gpytorch.kernels.Kernel):  # type: ignore[misc]
    def __init__(self, layout: Layout, hyperparameters: Tensor) -> None:
        """`hyperparameters` is [p], or [b, p] for b kernels at once."""
        super().__init__(batch_shape=hyperparameters.shape[:-1])
        self.layout, self._hyperparameters = layout, hyperparameters
        scales = (hyperparameters @ layout.map + layout.offset).exp().unsqueeze(-2)
        # In one tuple, since a module takes long to set each attribute.
        self._scales = torch.split(scales, [1, 1, scales.shape[-1] - 2], dim=-1)

    @property
    def lengths(self) -> Array:
        return self._hyperparameters[..., : self.layout.parameters].exp().numpy()

    def embed(self, features: Tensor) -> Embedded:
        width = self.layout.width
        scaled, trend = torch.split(features * self._scales[2], [width, features.shape[-1] - width], dim=-1)
        return Embedded(scaled, scaled.square().sum(-1, keepdim=True), trend)

    def at(self, points: Tensor) -> Embedded:
        return self.embed(self.layout.features(points))

    def joined(self, first: Embedded, second: Embedded) -> Embedded:
        return Embedded(*map(torch.cat, zip(first, second, strict=True)))

    def between(self, left: Embedded, right: Embedded) -> Tensor:
        squared = (left.squared + right.squared.mT).sub_(left.scaled @ right.scaled.mT, alpha=2)
        return (left.trend @ right.trend.mT).add_(self._stationary(squared)).add_(1)

    def _stationary(self, squared: Tensor) -> Tensor:
        """It may overwrite `squared`."""
        if squared.numel() <= _BLOCK or squared.requires_grad or self.batch_shape:
            return _Stationary.apply(squared, *self._scales[:2])  # type: ignore[no-any-return]
        for block in torch.split(squared.view(1, -1), _BLOCK, dim=1):
            block.copy_(self._stationary(block))
        return squared

    def variance(self, points: Embedded) -> Tensor:
        return points.trend.square().sum(-1) + (self._scales[0] + self._scales[1] + 1)[..., 0]

    def draw(self, random: np.random.Generator, count: int) -> Callable[[Embedded], Tensor]:
        """Functions [m, count] from the prior, as sums of random waves (Rahimi and Recht, 2007) and a random trend."""
        rough, smooth, scales = (scale[0].numpy() for scale in self._scales)
        frequencies = random.standard_normal((self.layout.width, 2 * _WAVES))
        frequencies[:, :_WAVES] /= np.sqrt(random.chisquare(3, _WAVES) / 3)  # Matérn's spectrum is Student's t
        amplitudes = np.sqrt(2 * np.repeat([rough[0], smooth[0]], _WAVES) / _WAVES)
        sizes = np.concatenate([amplitudes, np.ones(len(scales) - self.layout.width + 1)])
        phases = random.uniform(0, 2 * np.pi, 2 * _WAVES)
        weights = sizes[:, None] * random.standard_normal((len(sizes), count))

        def functions(points: Embedded) -> Tensor:
            waves = torch.addmm(torch.from_numpy(phases), points.scaled, torch.from_numpy(frequencies)).cos()
            return torch.cat([waves, points.trend, torch.ones_like(points.squared)], dim=1) @ torch.from_numpy(weights)

        return functions

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **_: object) -> Tensor:
        covariance = self.between(self.at(x1), self.at(x2))
        return covariance.diagonal(dim1=-2, dim2=-1) if diag else covariance


class _Stationary(torch.autograd.Function):
    """rough (1 + s) exp(-s) + smooth exp(-r²/2) with s² = 3 r². Its slope in r² is finite at 0, where s's is not."""

    @staticmethod
    def forward(context: Any, squared: Tensor, rough: Tensor, smooth: Tensor) -> Tensor:
        s = squared.clamp_min(0).mul_(3).sqrt_()
        decay, bell = s.neg().exp_(), squared.mul(-0.5).clamp_min_(LEAST_EXPONENT).exp_()
        matern = s.add_(1).mul_(decay)
        context.parts = rough, smooth, decay, matern, bell
        return (rough * matern).addcmul_(smooth, bell)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        rough, smooth, decay, matern, bell = context.parts
        by_squared = (-1.5 * rough * decay).addcmul_(smooth, bell, value=-0.5).mul_(gradient)
        if not context.needs_input_grad[1]:
            return by_squared, None, None
        return by_squared, *((gradient * part).sum((-2, -1), keepdim=True) for part in (matern, bell))
