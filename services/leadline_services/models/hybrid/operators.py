"""A squared-exponential kernel between linear functionals of several independent results.

With p = (x - x') / l in each coordinate and He the Hermite polynomials,

    ∂ᵃ ∂'ᵇ k = k Π (-1)ᵃ He_{a+b}(p) / l^{a+b}

A constant is added between plain values, for the result's unknown level.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from leadline_services import deadline
from leadline_services.models.encoding import Encoding
from leadline_services.models.kernel import LEAST_EXPONENT
from leadline_services.parameters import Array

_LEVEL = 4.0  # the prior variance of a result's level
_WAVES = 512  # in a draw


class Term(NamedTuple):
    """One derivative of one result, at many places."""

    result: int
    orders: tuple[int, ...]  # by each of the leading features; empty for the value
    features: Tensor  # [..., t, f]
    weights: Tensor  # [t]
    rows: Tensor  # [t]: the functional that each adds to


@dataclass(frozen=True)
class Functionals:
    """Each is a weighted sum of values and derivatives."""

    count: int
    terms: Sequence[Term]
    doubts: Tensor | None = None  # [count, unknowns]: how far each moves with the unknown constants

    @staticmethod
    def joined(parts: Iterable[Functionals]) -> Functionals:
        """With one term for each derivative, as the kernel's cost goes by pairs of terms."""
        count, doubts, alike = 0, None, dict[tuple[int, tuple[int, ...]], list[tuple[Tensor, ...]]]()
        for part in parts:
            for result, orders, features, weights, rows in part.terms:
                alike.setdefault((result, orders), []).append((features, weights, rows + count))
            count, doubts = count + part.count, part.doubts if doubts is None else doubts
        terms = [Term(*key, *map(torch.cat, zip(*pieces, strict=True))) for key, pieces in alike.items()]
        padded = None if doubts is None else torch.nn.functional.pad(doubts, (0, 0, 0, count - len(doubts)))
        return Functionals(count, terms, padded)


class Coordinates:
    """Points as features: the numbers first, and then the codes of the choices."""

    def __init__(self, encoding: Encoding) -> None:
        self._encoding, self.owners = encoding, encoding.owners

    def features(self, points: Tensor) -> Tensor:
        return self._encoding.whole(points, reach=math.inf)

    def orders(self, by_parameter: Sequence[int]) -> tuple[int, ...]:
        return tuple(np.trim_zeros([by_parameter[at] for at in self.owners], "b"))

    def values(self, result: int, points: Tensor) -> Functionals:
        count = points.shape[-2]
        return Functionals(count, [Term(result, (), self.features(points), torch.ones(count), torch.arange(count))])


@dataclass(frozen=True)
class OperatorKernel:
    coordinates: Coordinates
    log_lengths: Tensor  # [results, d]
    log_amplitudes: Tensor  # [results]
    result: int = 0  # the one that `at` and `lengths` are of

    def of(self, result: int) -> OperatorKernel:
        return replace(self, result=result)

    @property
    def lengths(self) -> Array:
        return self.log_lengths[self.result].exp().numpy()

    def at(self, points: Tensor) -> Functionals:
        return self.coordinates.values(self.result, points)

    def joined(self, first: Functionals, second: Functionals) -> Functionals:
        return Functionals.joined([first, second])

    def variance(self, values: Functionals) -> Tensor:
        """Of what `at` gives."""
        return ((2 * self.log_amplitudes[self.result]).exp() + _LEVEL).expand(values.terms[0].features.shape[:-1])

    def between(self, left: Functionals, right: Functionals) -> Tensor:
        """[..., left, right]. Where they are the same, half the blocks are the others' mirror images."""
        batch, same = left.terms[0].features.shape[:-2], left is right
        whole = torch.zeros((*batch, left.count, right.count), dtype=torch.float64)
        for at, first in enumerate(left.terms):
            deadline.check()
            strip = whole.new_zeros((*batch, len(first.rows), right.count))
            for second in right.terms[at * same :]:
                if second.result == first.result:
                    share = 0.5 if same and second is first else 1.0
                    strip.index_add_(-1, second.rows, self._block(first, second) * (share * second.weights))
            whole.index_add_(-2, first.rows, strip * first.weights[:, None])
        whole = whole + whole.mT if same else whole
        return whole if left.doubts is None or right.doubts is None else whole + left.doubts @ right.doubts.mT

    def draw(self, random: np.random.Generator, count: int) -> Callable[[Functionals], Tensor]:
        """Functions from the prior, as sums of random waves, whose derivatives are waves too."""
        shortness = (-self.log_lengths[:, self.coordinates.owners]).exp()
        results, width = shortness.shape
        frequencies = shortness[:, :, None] * torch.from_numpy(random.standard_normal((results, width, _WAVES)))
        phases = torch.from_numpy(random.uniform(0, 2 * np.pi, _WAVES))
        weights = torch.from_numpy(random.standard_normal((results, _WAVES + 1, count)))
        sizes, seed = self.log_amplitudes.exp() * math.sqrt(2 / _WAVES), random.integers(2**32)

        def functions(functionals: Functionals) -> Tensor:
            drawn = torch.zeros((functionals.count, count), dtype=torch.float64)
            for result, orders, features, its_weights, rows in functionals.terms:
                own = frequencies[result]
                steepness = (own[: len(orders)] ** torch.tensor(orders)[:, None]).prod(dim=0)
                waves = (features @ own + phases + sum(orders) * math.pi / 2).cos() * steepness
                values = sizes[result] * waves @ weights[result, 1:]
                values = values if orders else values + math.sqrt(_LEVEL) * weights[result, 0]
                drawn = drawn.index_add(0, rows, its_weights[:, None] * values)
            if (doubts := functionals.doubts) is None:
                return drawn
            shifts = np.random.default_rng(seed).standard_normal((doubts.shape[1], count))
            return drawn + doubts @ torch.from_numpy(shifts)

        return functions

    def _block(self, first: Term, second: Term) -> Tensor:
        shortness = (-self.log_lengths[first.result, self.coordinates.owners]).exp()
        left, right = first.features * shortness, second.features * shortness
        height = 2 * self.log_amplitudes[first.result] - left.square().sum(-1, keepdim=True) / 2
        block = (left @ right.mT + height - right.square().sum(-1).unsqueeze(-2) / 2).clamp_min(LEAST_EXPONENT).exp()
        if not first.orders and not second.orders:
            return block + _LEVEL
        factor = torch.tensor((-1.0) ** sum(first.orders), dtype=torch.float64)
        for column in range(max(len(first.orders), len(second.orders))):
            if order := sum(first.orders[column : column + 1] + second.orders[column : column + 1]):
                block = block * _hermite(order, left[..., column, None] - right[..., None, :, column])
                factor = factor * shortness[column] ** order
        return block * factor


def _hermite(order: int, p: Tensor) -> Tensor:
    if order == 1:
        return p
    before, current = p, p * p - 1
    for n in range(2, order):
        before, current = current, torch.sub(p * current, before, alpha=n)
    return current
