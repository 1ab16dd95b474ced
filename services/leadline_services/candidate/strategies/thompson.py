"""Thompson sampling: each setting is the best of one function that is drawn from the model."""

from leadline_services.candidate.strategies import improvement
from leadline_services.candidate.task import Task
from leadline_services.parameters import Array


def propose(task: Task) -> Array:
    return improvement.propose(task, drawing=True)
