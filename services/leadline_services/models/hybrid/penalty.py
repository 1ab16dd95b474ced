"""The likelihood, penalised by how far the prediction breaks the physics (after Kim et al., 2023).

The physics then shapes the hyperparameters alone, and the predictor is an ordinary Gaussian process.
"""

from collections.abc import Collection
from functools import partial

import torch
from torch import Tensor

from leadline_services import descent
from leadline_services.models.hybrid.operators import Functionals
from leadline_services.models.hybrid.system import Belief, Problem, System
from leadline_services.parameters import Array

_WEIGHTS = (1.0, 3.0, 10.0, 30.0, 100.0, 1000.0)  # per unit of the unpenalised fit's violation
_AFFORDABLE = 3.0  # log likelihood. A weight that costs more has begun to flatten the fit.
_EVALUATIONS = 12


def tuned(problem: Problem, start: Array, statements: Collection[int]) -> tuple[Array, float]:
    """The hyperparameters under the largest weight that the data can afford, and that weight."""
    plain = Belief(start, {}, {})
    free = System(problem, plain)
    usual = _violations(free, statements).clamp_min(1e-12)

    def loss(weight: float, hyperparameters: Array) -> tuple[float, Array]:
        system = System(problem, plain, leaves := torch.tensor(hyperparameters, requires_grad=True))
        penalty = weight * (_violations(system, statements) / usual).mean()
        (by_penalty,) = torch.autograd.grad(penalty, leaves, retain_graph=True)
        surprise, slope = problem.surprise(hyperparameters)
        return system.misfit() + surprise + penalty.item(), system.slope() + slope + by_penalty.numpy()

    best, chosen = start, 0.0
    for weight in _WEIGHTS:
        found, _ = descent.minimise_steep(
            partial(loss, weight), best, problem.low, problem.high, evaluations=_EVALUATIONS
        )
        if System(problem, plain.but(found)).misfit() > free.misfit() + _AFFORDABLE:
            break
        best, chosen = found, weight
    return best, chosen


def _violations(system: System, statements: Collection[int]) -> Tensor:
    """The mean square for each statement, with its gradient through the solve."""
    problem, squares = system.problem, []
    solved = torch.linalg.solve(system.covariance + system.noises.diag(), system.targets)
    for each in (problem.collocations[at] for at in statements):
        readings = system.kernel.between(Functionals.joined([each.probes]), system.known) @ solved
        squares.append(each.violation(readings.reshape(each.shape), problem.units, system.constants))
    return torch.stack(squares)
