"""What a strategy is given."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from leadline_services.candidate.domain import Domain
from leadline_services.objectives import Objective
from leadline_services.parameters import Array

if TYPE_CHECKING:  # a task without a model needs no torch
    from leadline_services.models.fitted import Fitted


@dataclass(frozen=True)
class Task:
    domain: Domain
    objectives: tuple[Objective, ...]
    model: Fitted | None
    pending: Array  # rows
    tried: Array  # rows, the model's among them
    count: int
    step: int  # how many settings were proposed before
