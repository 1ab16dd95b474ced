"""Shares a batch among families by Thompson sampling (after Nguyen et al., 2020).

For each slot every family draws a function from its own model, and the family whose draw reaches highest gets the slot.
Two things keep that fair. Each draw is maximised over equally many settings, so a wide family gains nothing from the
size of its space. And each gets a random allowance for what its results cannot show, which shrinks as it is tried but
never vanishes. Besides, each is owed one more trial whenever the mean per family doubles, so a bad start is not final.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from leadline_services import objectives
from leadline_services.candidate.task import Task
from leadline_services.parameters import Array

_DRAWS, _POOL = 128, 64  # functions from each model, and the settings that each is maximised over
_FEWEST_TO_DRAW = 3  # results
_ALLOWANCE = 0.5  # its mean after one trial, in spreads of the family's results
_OWN, _OTHERS, _BETWEEN = 0.6, 0.3, 0.1  # that spread's shares: its own, the mean family's, and that of all results
_DECISIVE = 1e6  # outweighs any draw


@dataclass(frozen=True)
class Shares:
    picks: list[tuple[int, Array]]  # each slot's family and row
    chances: Array  # [families]: of holding the optimum


def share(
    tasks: Sequence[Task], count: int, random: np.random.Generator, propose: Callable[[Task], Array], *, learn: bool
) -> Shares:
    """`propose` finds the settings within a family. Unless it is to `learn`, every family is as likely."""
    tasks, contest = list(tasks), _Contest(tasks, random) if learn else None
    picks: list[tuple[int, Array]] = []
    has_more = np.ones(len(tasks), dtype=bool)
    while (left := count - len(picks)) and has_more.any():
        tried, winners = np.array([_tried(task) for task in tasks]), []
        for _ in range(left):
            heights = random.random(len(tasks))
            if contest:
                owed = tried < max(int(tried.mean()).bit_length() - 1, 1)  # log₂ of the mean, rounded down
                heights = contest.heights(tried)[:, random.integers(_DRAWS)] + 2 * _DECISIVE * owed
            winners.append(int(np.where(has_more, heights, -np.inf).argmax()))
            tried[winners[-1]] += 1
        for family in dict.fromkeys(winners):
            task = replace(tasks[family], count=winners.count(family), step=_tried(tasks[family]))
            rows = propose(task)
            tasks[family] = replace(task, pending=np.concatenate([task.pending, rows]))
            has_more[family] = len(rows) == task.count
            picks += [(family, row) for row in rows]
    return Shares(picks, contest.chances() if contest else np.empty(0))


def _tried(task: Task) -> int:
    return len(task.tried) + len(task.pending)


class _Contest:
    """Heights are merits on one scale, on which the best result is at 0 and the lower quartile at -1."""

    def __init__(self, tasks: Sequence[Task], random: np.random.Generator) -> None:
        self._random = random
        self._worked = np.array([len(task.model.data.rows) if task.model else 0 for task in tasks])
        self._ended = self._worked + [len(task.model.data.failed) if task.model else 0 for task in tasks]
        self._reached, self._spread = np.zeros((len(tasks), _DRAWS)), np.ones(len(tasks))
        merits = [_merits(task) for task in tasks]
        if not len(known := np.concatenate(merits)):
            return
        ideal, scale = known.max(axis=0), known.max(axis=0) - np.quantile(known, 0.25, axis=0)
        # Several objectives become one by a Chebyshev distance from the best of each, with new weights in each draw.
        weights = random.dirichlet(np.ones(len(ideal)), _DRAWS) * len(ideal) / np.where(scale > 0, scale, 1)

        def highest(some: Array) -> Array:
            """[m, draws or 1, objectives] to [draws]."""
            return np.asarray(((some - ideal) * weights).min(axis=2).max(axis=0))

        spreads = np.full(len(tasks), np.nan)
        for family, (task, own) in enumerate(zip(tasks, merits, strict=True)):
            self._reached[family] = highest((own if len(own) else np.median(known, axis=0)[None])[:, None])
            if len(own) >= _FEWEST_TO_DRAW and len(drawn := _drawn(task)):
                self._reached[family] = np.maximum(self._reached[family], highest(drawn))
            if len(own) > 1:
                spreads[family] = 2 * ((own.max(axis=0) - own.mean(axis=0)) * weights).mean()
        usual = 1.0 if np.isnan(spreads).all() else float(np.nanmean(spreads))
        self._spread = _OWN * np.nan_to_num(spreads, nan=usual) + _OTHERS * usual + _BETWEEN

    def heights(self, tried: NDArray[np.int64]) -> Array:
        """[families, draws]. A family that mostly fails mostly sits out."""
        random, shape = self._random, self._reached.shape
        allowance = (_ALLOWANCE * self._spread / np.maximum(tried, 1))[:, None] * random.exponential(size=shape)
        sits_out = random.random(shape) > ((2 * self._worked + 1) / (self._ended + 1))[:, None]
        return np.asarray(self._reached + allowance - _DECISIVE * sits_out)

    def chances(self) -> Array:
        winners = self.heights(np.maximum(self._ended, 1)).argmax(axis=0)
        return np.bincount(winners, minlength=len(self._reached)) / _DRAWS


def _merits(task: Task) -> Array:
    """[n, objectives], of the results that are whole and keep every constraint."""
    if task.model is None or not task.model.data.results.keys() >= {goal.name for goal in task.objectives}:
        return np.empty((0, len(task.objectives)))
    data, constraints = task.model.data, task.domain.constraints
    results = dict.fromkeys(constraints.results, np.full(len(data.rows), np.nan)) | dict(data.results)
    merits = objectives.merits(task.objectives, results)
    eligible = constraints.met(data.rows, results) & constraints.allow(data.rows) & data.space.contains(data.rows)
    return merits[np.isfinite(merits).all(axis=1) & eligible]


def _drawn(task: Task) -> Array:
    """[m, draws, objectives]: merits at settings that are likely to work, around the best and all over."""
    import torch  # not before there is a model

    from leadline_services.candidate.acquisition import Acquisition
    from leadline_services.candidate.search import pool

    assert task.model is not None
    domain, posteriors = task.domain, task.model.posteriors
    if any(goal.name not in posteriors for goal in task.objectives):
        return np.empty(0)
    acquisition = Acquisition(task.model, task.objectives, domain)
    points = torch.from_numpy(domain.space.to_points(pool(domain, acquisition.anchors, _POOL)))
    points = points[acquisition.is_likely(points)] if len(points) else points
    merits = []
    for goal in task.objectives:
        posterior = posteriors[goal.name]
        merits.append(goal.merit(posterior.warp.backward(posterior.draw(domain.random, _DRAWS)(points).numpy())))
    return np.stack(merits, axis=2)
