"""The default strategy: a spread start, and then the highest expected improvement."""

import numpy as np

from leadline_services.candidate import design
from leadline_services.candidate.task import Task
from leadline_services.parameters import Array

_FEWEST, _MOST = 4, 11  # results that are enough to start from


def propose(task: Task, *, drawing: bool = False) -> Array:
    if not is_ready(task):
        return design.spread(task, _enough(task))
    from leadline_services.candidate import batch  # with torch, which the first suggestions need not wait for

    return batch.fill(task, drawing=drawing)


def is_ready(task: Task) -> bool:
    """Whether the model is fit to choose by. A whole batch is not spent on the last few results that it lacks."""
    return _has_learnt(task, max(_enough(task) - task.count // 2, min(_enough(task), _FEWEST)))


def _enough(task: Task) -> int:
    return min(len(task.domain.space) + 1, _MOST)


def _has_learnt(task: Task, enough: int) -> bool:
    """Whether there are enough results, and they differ."""
    if task.model is None:
        return False
    columns = [task.model.data.results[goal.name] for goal in task.objectives if goal.name in task.model.posteriors]
    measured = [values[np.isfinite(values)] for values in columns]
    return len(measured) == len(task.objectives) and all(
        len(values) >= enough and np.ptp(values) for values in measured
    )
