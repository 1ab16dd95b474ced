"""What a person is offered: spread settings while there is nothing to learn from, and then the model's."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from leadline_services.candidate.strategies import improvement
from leadline_services.candidate.task import Task
from leadline_services.parameters import Array


def offer(task: Task, propose: Callable[[Task], Array], *, learn: bool) -> tuple[Array, Array]:
    """Rows and their utilities. Only one of them will be run, so they need share no value."""
    task.domain.unshare()
    if not learn or not improvement.is_ready(replace(task, count=1)):
        rows = propose(replace(task, model=None))
        return rows, np.ones(len(rows))
    import torch  # not before there is a model

    from leadline_services.candidate.acquisition import Acquisition
    from leadline_services.candidate.alternatives import alternatives

    assert task.model is not None
    acquisition = Acquisition(task.model, task.objectives, task.domain)
    if len(task.pending):
        acquisition = acquisition.believing(torch.from_numpy(task.domain.space.to_points(task.pending)))
    lengths = np.min([task.model.posteriors[goal.name].lengths for goal in task.objectives], axis=0)
    found = alternatives(acquisition, task.domain, acquisition.anchors, lengths, task.count)
    return found.rows, found.utilities
