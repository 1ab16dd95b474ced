"""Random search: every free setting is equally likely."""

import numpy as np

from leadline_services.candidate.task import Task
from leadline_services.parameters import Array


def propose(task: Task) -> Array:
    domain, chosen = task.domain, task.pending[:0]
    while left := task.count - len(chosen):
        # The first setting settles the parameters that the batch shares.
        if not len(rows := domain.sample(1 if domain.space.shared and not len(chosen) else left)):
            break
        domain.take(rows)
        chosen = np.concatenate([chosen, rows])
    return chosen
