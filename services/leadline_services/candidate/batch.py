"""Fills a batch one setting at a time, each chosen as if those before it had turned out as predicted."""

import math

import numpy as np
import torch

from leadline_services import deadline
from leadline_services.candidate import trust
from leadline_services.candidate.acquisition import Acquisition
from leadline_services.candidate.search import Box, rank, search
from leadline_services.candidate.task import Task
from leadline_services.parameters import Array

_MOST_SEARCHES = 24  # in one batch. Between them, the best that the last one found are scored again.
_SHORTLIST = 128
_GLOBAL_EVERY = 5  # one search in so many leaves the trust region


def fill(task: Task) -> Array:
    assert task.model is not None
    domain, space = task.domain, task.domain.space
    acquisition = Acquisition(task.model, task.objectives, domain)
    local = whole = Box.whole(len(space))
    if len(task.objectives) == 1 and not domain.constraints.on_results:  # else a gain is not a simple better or worse
        lengths = task.model.posteriors[task.objectives[0].name].lengths
        local = trust.region(acquisition.contenders, acquisition.history, lengths, ~space.categorical, task.count)

    chosen: list[Array] = []
    stride, believed, ranked = math.ceil(task.count / _MOST_SEARCHES), task.pending, task.pending[:0]
    while len(chosen) < task.count:
        deadline.check()
        if len(believed):
            acquisition = acquisition.believing(torch.from_numpy(space.to_points(believed)))
        if len(chosen) % stride and len(shortlist := domain.free(ranked[: 4 * _SHORTLIST])[:_SHORTLIST]):
            ranked = rank(acquisition, domain, shortlist)
        else:
            turn = task.step + len(chosen) // stride
            ranked = search(acquisition, domain, acquisition.anchors, local if turn % _GLOBAL_EVERY else whole)
        if (row := domain.first_free(ranked)) is None:
            break
        domain.take(believed := row)
        chosen.append(row[0])
    return np.reshape(chosen, (-1, len(space)))
