"""Settings for a person to choose from (Savage and del Rio Chanona, 2024).

The first is where the acquisition function is highest. The others are sought together, for a high sum of utilities and
a large determinant of the covariance of all, and are taken from the knee of that trade-off.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem
from pymoo.optimize import minimize
from scipy.spatial.distance import cdist

from leadline_services import deadline, objectives
from leadline_services.candidate.domain import Domain
from leadline_services.candidate.search import Box, Worth, score, search
from leadline_services.parameters import Array

_POOL = 1_024
_POPULATION = 48
_NEARLY = 1e-3  # of a range: a person would rather see the bound itself
_GENERATIONS_EACH, _MOST_GENERATIONS = 3, 72  # for each variable
_SHORTENED = 0.25  # the model's own lengths would send the settings to far corners, where there is nothing to gain
_LEAST_SPREAD = 0.1  # of the front's largest
_SAME = 1e-9  # the least variance that is left to a setting


@dataclass(frozen=True)
class Alternatives:
    rows: Array  # the most useful first
    utilities: Array  # as shares of the highest


def alternatives(worth: Worth, domain: Domain, anchors: Array, lengths: Array, count: int) -> Alternatives:
    """`worth` is the logarithm of a utility. There are fewer than `count` only if the domain has no more."""
    ranked = search(worth, domain, anchors, Box.whole(len(domain.space)))
    pool = domain.free(ranked if domain.listed is not None else np.concatenate([ranked, domain.sample(_POOL)]))
    rows = pool[:count]
    if 1 < count < len(pool):
        trade = TradeOff(worth, domain, pool[: 2 * _POOL], lengths, count)
        found = domain.free(trade.decode(trade.knee())[0])
        rows = domain.free(np.concatenate([found, pool[:count]]))[:count]
    scores = score(worth, domain, rows)
    order = np.argsort(-scores, kind="stable")
    return Alternatives(rows[order], np.exp(scores[order] - scores.max(initial=-np.inf)))


class TradeOff(Problem):  # type: ignore[misc]
    """Its variables are the points of all settings but the first, side by side. Both objectives are negated."""

    def __init__(self, worth: Worth, domain: Domain, pool: Array, lengths: Array, count: int) -> None:
        """`pool` are free rows, and the first is the optimum."""
        space = domain.space
        self._worth, self._domain, self._pool, self._lengths, self._count = worth, domain, pool, lengths, count
        self._points, scores = space.to_points(pool), score(worth, domain, pool)
        self._highest = float(scores.max())
        self._utilities = np.exp(scores - self._highest)
        last_choice = np.where(space.categorical, space.bounds[1], 1)
        low, high = (
            np.tile(ends, count - 1) for ends in (-0.49 * space.categorical, last_choice + 0.49 * space.categorical)
        )
        super().__init__(n_var=len(low), n_obj=2, n_ieq_constr=1, xl=low, xu=high)

    def knee(self) -> Array:
        """The member of the front that is nearest to the ideal, with each objective scaled to its range there."""
        algorithm = NSGA2(_POPULATION, sampling=self._greedy(), eliminate_duplicates=False)
        genes, losses = self.front(algorithm, min(_GENERATIONS_EACH * (self.n_var + 1), _MOST_GENERATIONS))
        scaled = (losses - losses.min(axis=0)) / np.maximum(np.ptp(losses, axis=0), 1e-300)
        # Around one sharp peak the front has no knee, and its nearest end would be the same setting over and over.
        alike = -losses[:, 1] < _LEAST_SPREAD * -losses[:, 1].min()
        return np.asarray(genes[[np.where(alike, np.inf, np.linalg.norm(scaled, axis=1)).argmin()]])

    def front(self, algorithm: NSGA2, generations: int) -> tuple[Array, Array]:
        """The variables and the objectives of every set that no other beats, among all that the algorithm tries."""
        self._archive: list[tuple[Array, Array]] = []
        minimize(self, algorithm, ("n_gen", generations), seed=int(self._domain.random.integers(2**31)))
        genes, losses = map(np.concatenate, zip(*self._archive, strict=True))
        unbeaten = objectives.front(-losses)
        return genes[unbeaten], losses[unbeaten]

    def decode(self, genes: Array) -> Array:
        """[sets, count, d]: rows, with the optimum first. One that cannot be had stands as the optimum again."""
        domain, points = self._domain, genes.reshape(-1, self._pool.shape[1])
        if domain.listed is None:
            ends = points.round()
            rows = domain.mended(np.where(np.abs(points - ends) < _NEARLY, ends, points))
            rows[~domain.is_free(rows)] = self._pool[0]
        else:
            rows = self._pool[cdist(points, self._points, "sqeuclidean").argmin(axis=1)]
        return np.insert(rows.reshape(len(genes), self._count - 1, -1), 0, self._pool[0], axis=1)

    def _evaluate(self, genes: Array, out: dict[str, Any]) -> None:
        deadline.check()
        sets = self.decode(genes)
        flat = sets[:, 1:].reshape(-1, sets.shape[2])
        utility = np.exp(np.minimum(score(self._worth, self._domain, flat) - self._highest, 1)).reshape(len(sets), -1)
        points = self._domain.space.to_points(sets)
        spread = np.linalg.det(self._covariance(points[:, :, None], points[:, None]))
        repeats = (sets[:, :, None] == sets[:, None]).all(axis=3).sum(axis=(1, 2)) - self._count
        out["F"], out["G"] = -np.column_stack([utility.sum(axis=1), spread]), repeats
        self._archive.append((genes[repeats == 0], out["F"][repeats == 0]))

    def _covariance(self, first: Array, second: Array) -> Array:
        """Matérn 5/2 on the model's lengths, shortened and before any data: how alike it takes two settings to be."""
        gaps = np.where(self._domain.space.categorical, first != second, first - second) / (_SHORTENED * self._lengths)
        s = np.sqrt(5 * (gaps**2).sum(axis=-1))
        return np.asarray((1 + s + s**2 / 3) * np.exp(-s))

    def _greedy(self) -> Array:
        """A first population from the pool, each set built one setting at a time with its own weight on the spread."""
        sets = []
        for weight in np.geomspace(0.003, 10, _POPULATION):
            chosen, factor = [0], np.empty((0, len(self._pool)))
            while len(chosen) < self._count:
                # A further row of the Cholesky factor. The variance that is left is the determinant's next factor.
                row = self._covariance(self._points, self._points[chosen[-1]]) - factor[:, chosen[-1]] @ factor
                factor = np.vstack([factor, row / np.sqrt(max(row[chosen[-1]], _SAME))])
                gain = self._utilities + weight * np.log(np.maximum(1 - (factor**2).sum(axis=0), _SAME))
                gain[chosen] = -np.inf
                chosen.append(int(gain.argmax()))
            sets.append(self._points[chosen[1:]].ravel())
        return np.array(sets)
