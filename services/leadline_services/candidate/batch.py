"""Fills a batch one setting at a time, each chosen as if those before it had turned out as predicted."""

import math

import numpy as np
import torch

from leadline_services import deadline
from leadline_services.candidate import design, latent, trust
from leadline_services.candidate.acquisition import WIDEST_SPACING, Acquisition
from leadline_services.candidate.domain import Domain
from leadline_services.candidate.search import Box, Worth, rank, search
from leadline_services.candidate.task import Task
from leadline_services.parameters import Array

_MOST_SEARCHES = 24  # in one batch. Between them, the best that the last one found are scored again.
_SHORTLIST = 128
_BEFORE_CONTROL = 2  # trials
_GLOBAL_EVERY = 5  # one search in so many leaves the trust region or the latent space
_CROWD = 128  # beside so many pending trials one more tells little, so each ranking then gives one more setting


def fill(task: Task, *, drawing: bool) -> Array:
    """When `drawing`, a function that is drawn afresh for each setting stands in for the expected improvement."""
    assert task.model is not None
    domain, space = task.domain, task.domain.space
    acquisition = Acquisition(task.model, task.objectives, domain)
    laps_per_search, per_lap = math.ceil(task.count / _MOST_SEARCHES), 1 + len(task.pending) // _CROWD
    chosen = ranked = np.empty((0, len(space)))
    newest = task.pending  # the rows that the acquisition has yet to believe
    for lap in range(task.count):
        deadline.check()
        if len(newest):
            acquisition = acquisition.believing(torch.from_numpy(space.to_points(newest)))
        worth = acquisition.drawn(domain.random) if drawing else acquisition
        if _control_is_due(task, len(chosen)):
            ranked = design.least_crowded(domain, np.vstack([task.tried, task.pending, chosen]))
        elif lap % laps_per_search and len(shortlist := domain.free(ranked[: 4 * _SHORTLIST])[:_SHORTLIST]):
            ranked = rank(worth, domain, shortlist)
        else:
            turn, at_once = task.step + lap // laps_per_search, len(task.pending) + len(chosen) + 1
            ranked = _search(task, worth, acquisition, turn, at_once)
        newest = _take(domain, ranked, min(per_lap, task.count - len(chosen)))
        chosen = np.vstack([chosen, newest])
        if not len(newest) or len(chosen) == task.count:
            break
    return chosen


def _control_is_due(task: Task, chosen: int) -> bool:
    """A primed model does not choose one early trial, whose result then tells whether to trust it."""
    assert task.model is not None
    is_primed = any(task.model.posteriors[goal.name].is_primed for goal in task.objectives)
    return is_primed and len(task.tried) + len(task.pending) + chosen == _BEFORE_CONTROL


def _search(task: Task, worth: Worth, acquisition: Acquisition, turn: int, at_once: int) -> Array:
    """Rows, best first: from the whole space, the model's latent space or the trust region."""
    assert task.model is not None
    domain, space, anchors = task.domain, task.domain.space, acquisition.anchors
    box = Box.whole(len(space))
    # Narrowing the search needs each trial to be simply better or worse than the best.
    if len(task.objectives) > 1 or domain.constraints.on_results:
        return search(worth, domain, anchors, box)
    posterior = task.model.posteriors[task.objectives[0].name]
    if posterior.latent_space:
        return latent.search_in(posterior.latent_space, worth, domain, anchors, beyond=(turn + 1) % _GLOBAL_EVERY == 0)
    has_region = not posterior.is_primed or len(acquisition.contenders) > len(space)  # a primed one starts sooner
    if has_region and turn % _GLOBAL_EVERY:
        box = trust.region(acquisition.contenders, acquisition.history, posterior.lengths, ~space.categorical, at_once)
    return search(worth, domain, anchors, box)


def _take(domain: Domain, ranked: Array, most: int) -> Array:
    """The best free rows that are not close to one another."""
    taken, points = ranked[:0], domain.space.to_points
    while len(taken) < most and (row := domain.first_free(ranked)) is not None:
        domain.take(row)
        taken, ranked = np.vstack([taken, row]), ranked[: 4 * _SHORTLIST]
        if len(taken) < most:
            ranked = ranked[np.linalg.norm(points(ranked) - points(row), axis=1) >= WIDEST_SPACING]
    return taken
