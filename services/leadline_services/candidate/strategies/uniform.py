"""Random search: every free setting is equally likely."""

import numpy as np

from leadline_services.candidate.task import Task
from leadline_services.parameters import Array

_ATTEMPTS = 20


def propose(task: Task) -> Array:
    chosen = task.pending[:0]
    misses = 0
    while len(chosen) < task.count and misses < _ATTEMPTS:
        rows = task.domain.sample(task.random, task.count - len(chosen))
        task.domain.take(rows)
        chosen = np.concatenate([chosen, rows])
        misses += not len(rows)
    return chosen
