"""The default strategy: a spread start, and then the highest expected improvement."""

from typing import TYPE_CHECKING

import numpy as np

from leadline_services.candidate import design
from leadline_services.candidate.task import Task
from leadline_services.parameters import Array

if TYPE_CHECKING:
    from leadline_services.models.fitted import Fitted

_FEWEST, _MOST = 4, 11  # results that are enough to start from


def propose(task: Task, *, drawing: bool = False) -> Array:
    if not is_ready(task):
        return design.spread(task, _enough(task))
    from leadline_services.candidate import batch  # with torch, which the first suggestions need not wait for

    return batch.fill(task, drawing=drawing)


def is_ready(task: Task) -> bool:
    """Whether the model is fit to choose by. A whole batch is not spent on the last few results that it lacks."""
    if task.model is None:
        return False
    enough = max(_enough(task) - task.count // 2, min(_enough(task), _FEWEST))
    return all(_has_learnt(task.model, goal.name, enough) for goal in task.objectives)


def _enough(task: Task) -> int:
    return min(len(task.domain.space) + 1, _MOST)


def _has_learnt(model: Fitted, name: str, enough: int) -> bool:
    """Whether it is primed, or there are enough results and they differ."""
    if name not in model.posteriors:
        return False
    values = model.data.results[name]
    measured = values[np.isfinite(values)]
    return model.posteriors[name].is_primed or (len(measured) >= enough and bool(np.ptp(measured)))
