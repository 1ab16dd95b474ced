"""Tunes the kernel and the unknown constants, and finds which equations the measurements contradict."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.stats import qmc

from leadline_services import deadline, descent
from leadline_services.models.hybrid.system import RANGE, Belief, Problem, System
from leadline_services.parameters import Array

_COLD_EVALUATIONS, _WARM_EVALUATIONS = 30, 12
_ROUNDS, _NEWTON_STEPS, _SETTLED = 3, 6, 1e-3  # for nonlinear equations
_SCANNED_EACH, _MOST_SCANNED = 6, 32  # values of the unknowns to start from
_BENEFIT_OF_DOUBT = 3.0  # log odds for an equation that the user has stated


@dataclass(frozen=True)
class Fit:
    belief: Belief
    loss: float


def unaided(problem: Problem, start: Array) -> Fit:
    """Without any physics."""
    return _descend(problem, Belief(start, {}, {}), _COLD_EVALUATIONS)


def screened(problem: Problem, plain: Fit, earlier: Array | None) -> Belief:
    """Imposes the equations, and then drops one at a time for as long as that could explain the data better."""
    kept = {at for at, each in enumerate(problem.collocations) if not each.statement.is_sign}
    if not kept:
        return plain.belief
    fit = _first(problem, plain, kept, earlier)
    best, lowest, price = fit, fit.loss, 0.0
    while kept:
        price += _BENEFIT_OF_DOUBT
        start = _without_suspect(problem, fit, plain)
        kept = set(start.belief.around)
        # Tuning gains a few units at most, unless the data were badly served.
        if fit.loss < plain.loss + _BENEFIT_OF_DOUBT and start.loss > fit.loss:
            break
        fit = tuned(problem, start.belief, _COLD_EVALUATIONS) if kept else plain
        if fit.loss + price < lowest:
            best, lowest = fit, fit.loss + price
        elif best.loss < plain.loss + _BENEFIT_OF_DOUBT:
            break
    return best.belief


def linearised(problem: Problem, belief: Belief, statements: Collection[int]) -> Belief:
    """With those statements imposed, each around what is now believed."""
    system, around = System(problem, belief), {}
    for at in sorted(statements):
        each = problem.collocations[at]
        around[at] = torch.zeros(each.shape, dtype=torch.float64) if each.statement.is_linear else system.readings(each)
    return replace(belief, around=around)


def settled(problem: Problem, belief: Belief) -> Belief:
    """Gauss-Newton steps on the nonlinear equations."""
    for _ in range(0 if _is_linear(problem, belief) else _NEWTON_STEPS):
        before, belief = belief, linearised(problem, belief, belief.around)
        moves = [(new - before.around[at]).norm() / (1 + new.norm()) for at, new in belief.around.items()]
        if max(map(float, moves)) < _SETTLED:
            break
    return belief


def _first(problem: Problem, plain: Fit, kept: Collection[int], earlier: Array | None) -> Fit:
    """From the best of a few starts."""
    belief = linearised(problem, plain.belief, kept)
    starts = [plain.belief.hyperparameters, problem.prior_mean]
    if unknowns := problem.sizes[2]:
        count = min(_SCANNED_EACH * unknowns, _MOST_SCANNED)
        places = RANGE * qmc.LatinHypercube(unknowns, rng=0).random(count)
        starts += [np.append(starts[0][:-unknowns], place) for place in places]
    scored = [_scored(problem, belief.but(start)) for start in starts + ([] if earlier is None else [earlier])]
    start = min(scored, key=lambda fit: fit.loss)
    is_warm = earlier is not None and start is scored[-1]
    return tuned(problem, start.belief, _WARM_EVALUATIONS if is_warm else _COLD_EVALUATIONS + 4 * unknowns)


def _without_suspect(problem: Problem, fit: Fit, plain: Fit) -> Fit:
    """A wrong equation has bent the hyperparameters, so each omission is also judged on the unaided ones."""
    unbent = np.append(plain.belief.hyperparameters[: problem.sizes[0]], fit.belief.hyperparameters[problem.sizes[0] :])
    lines = {at: problem.collocations[at].statement.line for at in fit.belief.around}
    options = [
        Belief(hyperparameters, {at: each for at, each in fit.belief.around.items() if lines[at] != line}, {})
        for line in dict.fromkeys(lines.values())
        for hyperparameters in (fit.belief.hyperparameters, unbent)
    ]
    return min((_scored(problem, option) for option in options), key=lambda each: each.loss)


def tuned(problem: Problem, belief: Belief, evaluations: int) -> Fit:
    if _is_linear(problem, belief):
        return _descend(problem, belief, evaluations)
    for _ in range(_ROUNDS):
        belief = _descend(problem, settled(problem, belief), evaluations // 2).belief
    return _scored(problem, settled(problem, belief))


def _is_linear(problem: Problem, belief: Belief) -> bool:
    return all(problem.collocations[at].statement.is_linear for at in belief.around)


def _scored(problem: Problem, belief: Belief) -> Fit:
    deadline.check()
    return Fit(belief, System(problem, belief).misfit() + problem.surprise(belief.hyperparameters)[0])


def _descend(problem: Problem, belief: Belief, evaluations: int) -> Fit:
    def loss(rows: Array) -> tuple[Array, Array]:
        system = System(problem, belief, torch.tensor(rows[0], requires_grad=True))
        surprise, slope = problem.surprise(rows[0])
        return np.array([system.misfit() + surprise]), (system.slope() + slope)[None]

    found, lowest = descent.minimise(
        loss, belief.hyperparameters[None], problem.low, problem.high, evaluations=evaluations
    )
    return Fit(belief.but(found[0]), float(lowest[0]))
