"""Tunes the kernel and the unknown constants, and finds which equations the measurements contradict."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np
import torch
from scipy.stats import qmc

from leadline_services import deadline, descent
from leadline_services.models.hybrid.system import RANGE, Belief, Problem, System
from leadline_services.parameters import Array

_COLD_EVALUATIONS, _WARM_EVALUATIONS = 40, 15
_ROUNDS, _NEWTON_STEPS, _SETTLED = 3, 6, 1e-3  # for nonlinear equations
_SCANNED_EACH, _MOST_SCANNED = 12, 32  # values of the unknowns to start from
_DECADES = 6  # below the ends of a range that includes 0, in which its unknown is also looked for
_LOOSER = 3.0  # as a logarithm of the slack
_FEWEST_TO_CONTRADICT = 4  # measurements, beyond one for each unknown
_BENEFIT_OF_DOUBT = 3.0  # log odds for an equation that the user has stated
_UNDEFINED = 1e6  # log odds against unknowns that leave an equation undefined: it then asks nothing, and suits any data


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
    fit = whole = _first(problem, plain, kept, earlier)
    if len(problem.values) < problem.sizes.unknowns + _FEWEST_TO_CONTRADICT:
        return whole.belief
    best, lowest, price = fit, fit.loss, 0.0  # the price is that of the equations that are dropped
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
    if best is not whole:  # it may owe its lead to having been tuned for longer
        again = tuned(problem, whole.belief.but(with_kernel_of(problem, best.belief, whole.belief)), _COLD_EVALUATIONS)
        best = again if again.loss < lowest else best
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
    warm = [] if earlier is None else [_scored(problem, belief.but(earlier))]
    if warm and warm[0].loss < plain.loss:
        return tuned(problem, warm[0].belief, _WARM_EVALUATIONS + 2 * problem.sizes.unknowns)
    starts = [belief.but(start) for start in (belief.hyperparameters, problem.prior_mean)]
    scored = [
        _scored(problem, start) for start in ([_matched(problem, starts, plain)] if problem.sizes.unknowns else starts)
    ]
    start = min(scored + warm, key=lambda fit: fit.loss)
    return tuned(problem, start.belief, _COLD_EVALUATIONS + 4 * problem.sizes.unknowns)


def _matched(problem: Problem, starts: Sequence[Belief], plain: Fit) -> Belief:
    """One of the starts with the unknowns alone tuned, from a scan and under loose physics.

    Tuned together with wrong unknowns, the kernel would find a way round the physics instead.
    """
    unknowns, loosening = problem.sizes.unknowns, np.repeat([0, _LOOSER, 0], problem.sizes)
    places = RANGE * qmc.LatinHypercube(unknowns, rng=0).random(min(_SCANNED_EACH * unknowns, _MOST_SCANNED))

    def best_from(places: Array) -> Fit:
        scan = (
            _scored(problem, start.but(np.append(start.hyperparameters[:-unknowns], place) + loosening))
            for start, place in zip(cycle(starts), places)
        )
        best = min(scan, key=lambda fit: fit.loss).belief
        return _descend(problem, best, _WARM_EVALUATIONS + 2 * unknowns, held=problem.sizes.before_unknowns)

    space = problem.knowledge.unknowns
    found, (low, high) = best_from(places), space.bounds
    if System(problem, found.belief).undefined():  # the scan fell wholly into a gap
        found = best_from(RANGE * space.to_points(np.stack(list(problem.knowledge.typical.values()), axis=1)))
    # An even scan misses a value that is small for its range, and then the physics explains less than none does.
    if ((low <= 0) & (high >= 0)).all() and found.loss > plain.loss + _BENEFIT_OF_DOUBT:
        zero, shares = -RANGE * low / (high - low), places / RANGE
        ends = RANGE * np.where(low * high < 0, np.arange(len(places))[:, None] // 2 % 2, high > 0)
        small = best_from(zero + (ends - zero) * 10 ** (-_DECADES * shares))
        found = small if small.loss < found.loss - _BENEFIT_OF_DOUBT else found
    return found.belief.but(found.belief.hyperparameters - loosening)


def _without_suspect(problem: Problem, fit: Fit, plain: Fit) -> Fit:
    """A wrong equation has bent the hyperparameters, so each omission is also judged on the unaided ones."""
    unbent = with_kernel_of(problem, plain.belief, fit.belief)
    lines = {at: problem.collocations[at].statement.line for at in fit.belief.around}
    options = [
        Belief(hyperparameters, {at: each for at, each in fit.belief.around.items() if lines[at] != line}, {})
        for line in dict.fromkeys(lines.values())
        for hyperparameters in (fit.belief.hyperparameters, unbent)
    ]
    return min((_scored(problem, option) for option in options), key=lambda each: each.loss)


def with_kernel_of(problem: Problem, source: Belief, others: Belief) -> Array:
    """The hyperparameters of the `source` for the results, and of the `others` for the slacks and the unknowns."""
    own = problem.sizes.kernels
    return np.append(source.hyperparameters[:own], others.hyperparameters[own:])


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
    return Fit(belief, _loss(System(problem, belief)) + problem.surprise(belief.hyperparameters)[0])


def _loss(system: System) -> float:
    return system.misfit() + _UNDEFINED * system.undefined()


def _descend(problem: Problem, belief: Belief, evaluations: int, held: int = 0) -> Fit:
    """The first `held` hyperparameters stay as they are."""

    def loss(hyperparameters: Array) -> tuple[float, Array]:
        system = System(problem, belief, torch.tensor(hyperparameters, requires_grad=True))
        surprise, slope = problem.surprise(hyperparameters)
        return _loss(system) + surprise, system.slope() + slope

    start = belief.hyperparameters
    low, high = (np.append(start[:held], bound[held:]) for bound in (problem.low, problem.high))
    found, lowest = descent.minimise_steep(loss, start, low, high, evaluations=evaluations)
    return Fit(belief.but(found), lowest)
