"""Fills a batch one setting at a time, each chosen as if those before it had turned out as predicted."""

import math

import numpy as np
import torch

from leadline_services import deadline
from leadline_services.candidate import design, latent, trust
from leadline_services.candidate.acquisition import WIDEST_SPACING, Acquisition
from leadline_services.candidate.domain import Domain
from leadline_services.candidate.search import Box, rank, search
from leadline_services.candidate.task import Task
from leadline_services.parameters import Array

_MOST_SEARCHES = 24  # in one batch. Between them, the best that the last one found are scored again.
_SHORTLIST = 128
_CONTROL = 2  # a primed model does not choose the trial after so many, which then tells whether to trust it
_GLOBAL_EVERY = 5  # one search in so many leaves the trust region
_CROWD = 128  # beside so many pending trials one more tells little, so each ranking then gives one more setting


def fill(task: Task, *, drawing: bool) -> Array:
    """When `drawing`, a function that is drawn afresh for each setting stands in for the expected improvement."""
    assert task.model is not None
    domain, space = task.domain, task.domain.space
    acquisition = Acquisition(task.model, task.objectives, domain)
    # One result's latent space says nothing of where another is good.
    alone = len(task.objectives) == 1 and not domain.constraints.on_results
    chart = task.model.posteriors[task.objectives[0].name].chart if alone else None
    is_primed = any(task.model.posteriors[goal.name].is_primed for goal in task.objectives)

    chosen: list[Array] = []
    stride, believed, ranked = math.ceil(task.count / _MOST_SEARCHES), task.pending, task.pending[:0]
    for lap in range(task.count):
        deadline.check()
        if len(believed):
            acquisition = acquisition.believing(torch.from_numpy(space.to_points(believed)))
        worth = acquisition.drawn(domain.random) if drawing else acquisition
        if is_primed and len(task.tried) + len(task.pending) + len(chosen) == _CONTROL:
            ranked = design.least_crowded(domain, np.vstack([task.tried, task.pending, *chosen]))
        elif lap % stride and len(shortlist := domain.free(ranked[: 4 * _SHORTLIST])[:_SHORTLIST]):
            ranked = rank(worth, domain, shortlist)
        else:
            turn = task.step + lap // stride
            if chart:
                ranked = latent.search_in(
                    chart, worth, domain, acquisition.anchors, beyond=not (turn + 1) % _GLOBAL_EVERY
                )
            else:
                box = _box(task, acquisition, turn, at_once=len(task.pending) + len(chosen) + 1)
                ranked = search(worth, domain, acquisition.anchors, box)
        believed = _take(domain, ranked, min(1 + len(task.pending) // _CROWD, task.count - len(chosen)))
        chosen.extend(believed)
        if not len(believed) or len(chosen) == task.count:
            break
    return np.reshape(chosen, (-1, len(space)))


def _take(domain: Domain, ranked: Array, most: int) -> Array:
    """The best free rows that are not close to one another."""
    taken, points = ranked[:0], domain.space.to_points
    while len(taken) < most and (row := domain.first_free(ranked)) is not None:
        domain.take(row)
        taken, ranked = np.vstack([taken, row]), ranked[: 4 * _SHORTLIST]
        if len(taken) < most:
            ranked = ranked[np.linalg.norm(points(ranked) - points(row), axis=1) >= WIDEST_SPACING]
    return taken


def _box(task: Task, acquisition: Acquisition, turn: int, at_once: int) -> Box:
    """A trust region needs each result to be simply better or worse than the best."""
    assert task.model is not None
    space = task.domain.space
    if len(task.objectives) > 1 or task.domain.constraints.on_results or not turn % _GLOBAL_EVERY:
        return Box.whole(len(space))
    posterior = task.model.posteriors[task.objectives[0].name]
    if posterior.is_primed and len(acquisition.contenders) <= len(space):
        return Box.whole(len(space))
    return trust.region(acquisition.contenders, acquisition.history, posterior.lengths, ~space.categorical, at_once)
