"""Fills a batch one setting at a time, each chosen as if those before it had turned out as predicted."""

import math

import numpy as np
import torch

from leadline_services import deadline
from leadline_services.candidate import trust
from leadline_services.candidate.acquisition import LogImprovement
from leadline_services.candidate.search import Box, rank, search
from leadline_services.candidate.task import Task
from leadline_services.parameters import Array

_MOST_SEARCHES = 24  # in one batch. Between them, the best that the last one found are scored again.
_SHORTLIST = 128
GLOBAL_EVERY = 4  # one search in so many leaves the trust region


def fill(task: Task) -> Array:
    assert task.model is not None
    domain, space = task.domain, task.domain.space
    (goal,) = task.objectives
    posterior = task.model.posteriors[goal.name]
    rows = task.model.rows[np.isfinite(task.model.results[goal.name])]
    merits = goal.sign * posterior.denoised()
    leader = int(np.argmax(np.where(space.contains(rows), merits, merits - 1e9)))
    anchors = space.to_points(space.to_rows(space.to_points(rows[leader : leader + 1])))
    acquisition = LogImprovement(posterior, goal.sign, float(merits[leader]))
    whole = Box(np.zeros(len(space)), np.ones(len(space)))
    local = trust.region(anchors[0], posterior.lengths, merits)

    chosen: list[Array] = []
    stride, believed, ranked = math.ceil(task.count / _MOST_SEARCHES), task.pending, task.pending[:0]
    while len(chosen) < task.count:
        deadline.check()
        if len(believed):
            acquisition = acquisition.believing(torch.from_numpy(space.to_points(believed)))
        if len(chosen) % stride and len(shortlist := domain.free(ranked)[:_SHORTLIST]):
            ranked = rank(acquisition, domain, shortlist)
        else:
            turn = task.step + len(chosen) // stride
            ranked = search(acquisition, domain, anchors, local if turn % GLOBAL_EVERY else whole, task.random)
        if (row := domain.first_free(ranked)) is None:
            break
        domain.take(believed := row)
        chosen.append(row[0])
    return np.reshape(chosen, (-1, len(space)))
