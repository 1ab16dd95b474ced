"""How sure the unknown constants are, by linearising the equations in them (as in GPML, section 2.7)."""

import numpy as np
import torch
from torch import Tensor

from leadline.v1 import physics_pb2
from leadline_services.models.hybrid.system import RANGE, System
from leadline_services.models.interface import Z95

_STEP = 1e-5
_PRIOR_SD = RANGE / 3


def sensitivities(system: System) -> Tensor:
    """[rows, unknowns]: how far each row misses when an unknown moves by its prior's standard deviation."""
    problem, unknowns = system.problem, system.problem.sizes.unknowns
    moves = _STEP * torch.eye(len(system.hyperparameters), dtype=torch.float64)[problem.sizes.before_unknowns :]
    result, row = torch.zeros((len(system.targets), unknowns), dtype=torch.float64), 0
    for at, factor in zip(system.belief.around, system.factors, strict=True):
        each = problem.collocations[at]
        if each.statement.names & system.constants.keys():
            readings = system.readings(each)
            for column, move in enumerate(moves):
                up, down = (
                    each.residual(readings, problem.units, problem.constants(system.hyperparameters + way * move))
                    for way in (1, -1)
                )
                result[row : row + len(factor), column] = (factor * (up - down)).nan_to_num(0, 0, 0)
        row += len(factor)
    estimated = problem.estimated(system.belief)
    return result * torch.tensor([name in estimated for name in system.constants]) * _PRIOR_SD / (2 * _STEP)


def estimates(system: System) -> list[physics_pb2.ConstantEstimate]:
    problem, unknowns = system.problem, system.problem.knowledge.unknowns
    if not len(unknowns):
        return []
    informative = system.whiten(sensitivities(system))[system.imposed :].numpy()
    sds = _PRIOR_SD * np.sqrt(np.linalg.inv(np.eye(len(unknowns)) + informative.T @ informative).diagonal())
    places = system.belief.hyperparameters[-len(unknowns) :] + Z95 * np.outer([0, -1, 1], sds)
    used = problem.estimated(system.belief)
    return [
        physics_pb2.ConstantEstimate(name=name, value=value, lower=lower, upper=upper)
        for name, (value, lower, upper) in zip(unknowns.by_name, unknowns.to_rows(places / RANGE).T, strict=True)
        if name in used
    ]
