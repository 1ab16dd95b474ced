"""Finds the settings where an acquisition function is highest: a pool, bred where discrete, then polished."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from leadline_services import descent
from leadline_services.candidate.domain import Domain
from leadline_services.parameters import Array

Acquisition = Callable[[Tensor], Tensor]  # points [m, 1, d] -> [m]

_WIDE, _NEAR = 192, 192  # the pool: points all over the box, and points around the anchors
_LISTED = 2048  # a space of at most so many settings is scored whole
_SHORTEST_STEP, _LONGEST_STEP = 0.003, 0.3  # from an anchor, in ranges
_MOVED = 8  # parameters that a step changes, on average, where there are more
_GENERATIONS, _PARENTS, _CHILDREN = 3, 8, 128
_POLISHED, _EVALUATIONS = 4, 14


@dataclass(frozen=True)
class Box:
    """Bounds [d] on points. They do not bind choices."""

    low: Array
    high: Array


def search(acquisition: Acquisition, domain: Domain, anchors: Array, box: Box, random: np.random.Generator) -> Array:
    """Rows, best first. Some are free unless the domain is exhausted. `anchors` are points worth looking around."""
    space = domain.space
    if space.size <= _LISTED:
        return rank(acquisition, domain, domain.sample(random, _LISTED))
    ranking = _Ranking(acquisition, domain)
    anywhere = domain.sample(random, _WIDE)
    points = space.to_points(anywhere)
    boxed = np.where(space.categorical, points, box.low + points * (box.high - box.low))
    ranking.add(np.concatenate([boxed, _steps(domain, anchors, box, _NEAR, random)]))
    for _ in range(_GENERATIONS if space.discrete else 0):
        ranking.add(_steps(domain, ranking.best(_PARENTS), box, _CHILDREN, random))
    if len(starts := ranking.best(_POLISHED)) and not space.categorical.all():
        ranking.add(_polish(acquisition, domain, starts, box))
    return np.concatenate([ranking.rows, anywhere])


def rank(acquisition: Acquisition, domain: Domain, rows: Array) -> Array:
    return rows[np.argsort(-_score(acquisition, domain, rows), kind="stable")]


def _score(acquisition: Acquisition, domain: Domain, rows: Array) -> Array:
    with torch.inference_mode():
        return acquisition(torch.from_numpy(domain.space.to_points(rows)[:, None])).numpy()


class _Ranking:
    """The rows that have been scored so far, best first."""

    def __init__(self, acquisition: Acquisition, domain: Domain) -> None:
        self._acquisition, self._domain = acquisition, domain
        self.rows, self._scores = np.empty((0, len(domain.space))), np.empty(0)

    def add(self, points: Array) -> None:
        rows = self._domain.near(points)
        scores = np.concatenate([self._scores, _score(self._acquisition, self._domain, rows)])
        order = np.argsort(-scores, kind="stable")
        self.rows, self._scores = np.concatenate([self.rows, rows])[order], scores[order]

    def best(self, count: int) -> Array:
        """The best different points."""
        _, first = np.unique(-self._scores, return_index=True)
        return self._domain.space.to_points(self.rows[first[:count]])


def _steps(domain: Domain, origins: Array, box: Box, count: int, random: np.random.Generator) -> Array:
    """Points around some origins, at every scale."""
    space = domain.space
    d = len(space)
    points = origins[random.integers(len(origins), size=count)]
    scales = np.exp(random.uniform(np.log(_SHORTEST_STEP), np.log(_LONGEST_STEP), (count, 1)))
    moved = random.random((count, d)) < _MOVED / d
    stepped: Array = (points + moved * scales * random.standard_normal((count, d))).clip(box.low, box.high)
    if not space.discrete:
        return stepped
    # A small step would round back to the same level, so one or two levels are drawn afresh.
    redrawn = ~space.continuous & (random.random((count, d)) < 1.5 / max(len(space.discrete), 3))
    fresh = space.to_points(space.quantiles(random.random((count, d))))
    return np.where(redrawn, fresh, np.where(space.categorical, points, stepped))


def _polish(acquisition: Acquisition, domain: Domain, starts: Array, box: Box) -> Array:
    """Climbs from each start, taking every number as continuous."""
    held = domain.space.categorical
    low, high = np.where(held, starts, box.low), np.where(held, starts, box.high)
    # L-BFGS-B's first step is of length 1, which should be well inside the box.
    unit = 0.05 * np.where(held, 1, np.maximum(box.high - box.low, 1e-9))

    def loss(scaled: Array) -> tuple[Array, Array]:
        points = torch.from_numpy(np.where(held, starts, scaled * unit)[:, None]).requires_grad_()
        scores = acquisition(points)
        (slope,) = torch.autograd.grad(scores, points, torch.ones_like(scores))
        return -scores.detach().numpy(), -slope.numpy()[:, 0] * unit

    polished, _ = descent.minimise(loss, starts / unit, low / unit, high / unit, evaluations=_EVALUATIONS)
    return np.where(polished <= low / unit, low, np.where(polished >= high / unit, high, polished * unit))
