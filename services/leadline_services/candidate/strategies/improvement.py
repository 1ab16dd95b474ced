"""The default strategy: a spread start, and then the highest expected improvement."""

import numpy as np

from leadline_services.candidate import design
from leadline_services.candidate.task import Task
from leadline_services.parameters import Array

START = 1.0
MOST = 10


def propose(task: Task) -> Array:
    if not _has_learnt(task):
        return design.spread(task)
    from leadline_services.candidate import batch  # with torch, which the first suggestions need not wait for

    return batch.fill(task)


def _has_learnt(task: Task) -> bool:
    """Whether there are enough results, and they differ."""
    if task.model is None:
        return False
    enough = 1 + min(int(START * len(task.domain.space)), MOST)
    columns = [task.model.data.results[goal.name] for goal in task.objectives if goal.name in task.model.posteriors]
    measured = [values[np.isfinite(values)] for values in columns]
    return len(measured) == len(task.objectives) and all(
        len(values) >= enough and np.ptp(values) for values in measured
    )
