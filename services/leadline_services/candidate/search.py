"""Finds the settings where a function is highest: a pool, bred where discrete, then polished."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from leadline_services import deadline, descent
from leadline_services.candidate.domain import Domain
from leadline_services.parameters import Array
from leadline_services.space import Mask

Worth = Callable[[Tensor], Tensor]  # points [m, 1, d] -> [m]

_WIDE, _NEAR = 96, 128  # the pool: points all over the box, and points around the anchors
_SHORTEST_STEP, _LONGEST_STEP = 0.003, 0.3  # from an anchor, in ranges
_MOVED = 8  # parameters that a step changes, on average, where there are more
_GENERATIONS, _PARENTS, _CHILDREN = 3, 8, 128  # of the breeding where parameters have levels
_POLISHED, _EVALUATIONS = 4, 9  # the best points that L-BFGS-B starts from, and its evaluations of them
_BLENDS, _ELITE, _MOST_RIDGES = 7, 16, 4  # rounds of blending for each ridge, the points blended, the ridges counted
_CLIMBS, _STRIDES = 4, np.geomspace(1e-3, 1, 10)  # rounds along a constraint's edge, and their steps in ranges
_SCORED_AT_ONCE = 2_048


@dataclass(frozen=True)
class Box:
    """Bounds [d] on points. They do not bind choices."""

    low: Array
    high: Array

    @staticmethod
    def whole(parameters: int) -> Box:
        return Box(np.zeros(parameters), np.ones(parameters))


def search(worth: Worth, domain: Domain, anchors: Array, box: Box) -> Array:
    """Rows, best first. Some are free unless the domain is exhausted. `anchors` are points worth looking around."""
    space = domain.space
    if domain.listed is not None:
        return rank(worth, domain, domain.listed)
    ranking = _Ranking(worth, domain)
    anywhere = domain.sample(_WIDE)
    points = space.to_points(anywhere)
    boxed = np.where(space.categorical, points, box.low + points * (box.high - box.low))
    ranking.add(np.concatenate([boxed, _steps(domain, anchors, box, _NEAR)]))
    if not len(ranking.rows):
        return rank(worth, domain, anywhere)
    for _ in range(_GENERATIONS if space.discrete else 0):
        ranking.add(_steps(domain, ranking.best(_PARENTS), box, _CHILDREN))
    if (moving := ~space.categorical & np.isnan(domain.held)).any():
        # Each constraint on results leaves a thin ridge, which gradients follow badly.
        ridges = min(len(domain.constraints.on_results), _MOST_RIDGES)
        for _ in range(_BLENDS * ridges):
            ranking.add(_blends(domain, moving, ranking.best(_ELITE), box))
        polished = _polish(worth, moving, ranking.best(_POLISHED), box, _EVALUATIONS * max(ridges, 1))
        ranking.add(polished)
        # What a constraint has turned back is at its edge, but not yet at the best place along it.
        for _ in range(0 if domain.constraints.allow(space.to_rows(polished)).all() else _CLIMBS):
            ranking.add(_uphill(worth, moving, ranking.best(_POLISHED), box))
    return np.concatenate([ranking.rows, anywhere])


def pool(domain: Domain, anchors: Array, count: int) -> Array:
    """About so many rows: a quarter from all over, and the rest around the anchors where a step is possible."""
    if domain.listed is not None:
        return domain.sample(count)
    near = domain.near(_steps(domain, anchors, Box.whole(len(domain.space)), count - count // 4))
    return np.concatenate([domain.sample(count // 4), near])


def rank(worth: Worth, domain: Domain, rows: Array) -> Array:
    return rows[np.argsort(-score(worth, domain, rows), kind="stable")]


def score(worth: Worth, domain: Domain, rows: Array) -> Array:
    points, scores = torch.from_numpy(domain.space.to_points(rows)[:, None]), np.empty(len(rows))
    for start in range(0, len(rows), _SCORED_AT_ONCE):
        deadline.check()
        with torch.inference_mode():
            scores[start : start + _SCORED_AT_ONCE] = worth(points[start : start + _SCORED_AT_ONCE]).numpy()
    return scores


class _Ranking:
    """The rows that have been scored so far, best first."""

    def __init__(self, worth: Worth, domain: Domain) -> None:
        self._worth, self._domain = worth, domain
        self.rows, self._scores = np.empty((0, len(domain.space))), np.empty(0)

    def add(self, points: Array) -> None:
        rows = self._domain.near(points)
        scores = np.concatenate([self._scores, score(self._worth, self._domain, rows)])
        order = np.argsort(-scores, kind="stable")
        self.rows, self._scores = np.concatenate([self.rows, rows])[order], scores[order]

    def best(self, count: int) -> Array:
        """The best different points."""
        _, first = np.unique(-self._scores, return_index=True)
        return self._domain.space.to_points(self.rows[first[:count]])


def _steps(domain: Domain, origins: Array, box: Box, count: int) -> Array:
    """Points around some origins, at every scale."""
    space, random = domain.space, domain.random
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


def _blends(domain: Domain, moving: Mask, elite: Array, box: Box) -> Array:
    """Points around the very best, moved along the differences between good ones (differential evolution)."""
    random = domain.random
    origins = elite[random.integers(min(len(elite), _POLISHED), size=_CHILDREN)]
    first, second = elite[random.integers(len(elite), size=(2, _CHILDREN))]
    moved = origins + np.exp(random.uniform(-2, 0.7, (_CHILDREN, 1))) * (first - second)
    return np.where(moving, moved.clip(box.low, box.high), origins)


def _with_slope(worth: Worth, points: Array) -> tuple[Array, Array]:
    leaves = torch.from_numpy(points[:, None]).requires_grad_()
    scores = worth(leaves)
    (slope,) = torch.autograd.grad(scores, leaves, torch.ones_like(scores))
    return scores.detach().numpy(), slope.numpy()[:, 0]


def _polish(worth: Worth, moving: Mask, starts: Array, box: Box, evaluations: int) -> Array:
    """Climbs from each start, taking every number as continuous."""
    low, high = np.where(moving, box.low, starts), np.where(moving, box.high, starts)
    # L-BFGS-B's first step is of length 1, which should be well inside the box.
    unit = 0.05 * np.where(moving, np.maximum(box.high - box.low, 1e-9), 1)

    def loss(scaled: Array) -> tuple[Array, Array]:
        scores, slope = _with_slope(worth, np.where(moving, scaled * unit, starts))
        return -scores, -slope * unit

    polished, _ = descent.minimise(loss, starts / unit, low / unit, high / unit, evaluations=evaluations)
    return np.where(polished <= low / unit, low, np.where(polished >= high / unit, high, polished * unit))


def _uphill(worth: Worth, moving: Mask, starts: Array, box: Box) -> Array:
    """Strides of every length along the gradient."""
    slope = np.nan_to_num(_with_slope(worth, starts)[1] * moving)
    direction = slope / np.maximum(np.abs(slope).max(axis=1, keepdims=True), 1e-300)
    strides = (starts + _STRIDES[:, None, None] * direction).clip(box.low, box.high)
    return np.where(moving, strides, starts).reshape(-1, starts.shape[1])
