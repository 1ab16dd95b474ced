"""Known signs, by expectation propagation (GPML, section 3.6): each becomes Gaussian pseudo-measurements."""

import math

import numpy as np
import torch
from torch import Tensor

from leadline_services import deadline
from leadline_services.models.exact import factorise
from leadline_services.models.hybrid import tuning
from leadline_services.models.hybrid.operators import Functionals
from leadline_services.models.hybrid.system import RANGE, Belief, Problem, System

_SWEEPS, _DAMPING = 30, 0.3
_SOFTNESS = 0.02  # of the step at 0, in standard deviations of the residual
_LEAST_PRECISION = 1e-9
_SCANNED = 21  # values of an unknown
_INTOLERABLE = 16.0  # a rise in the measurements' chi-square: one of them moved by four standard deviations


def imposed(problem: Problem, belief: Belief) -> Belief:
    """With every sign that the measurements do not contradict."""
    stated = [at for at, each in enumerate(problem.collocations) if each.statement.is_sign]
    if not stated:
        return belief
    belief = _lenient(problem, belief, stated)
    system = System(problem, belief)
    tolerable = _chi_square(system) + _INTOLERABLE
    alone = {at: _signed(system, [at]) for at in stated}
    kept = [at for at, signed in alone.items() if _chi_square(System(problem, signed)) < tolerable]
    return _signed(system, kept) if len(kept) > 1 else alone[kept[0]] if kept else belief


def _lenient(problem: Problem, belief: Belief, statements: list[int]) -> Belief:
    """An unknown that no equation estimates takes the value at which its signs ask least."""
    estimated, hyperparameters = problem.estimated(belief), belief.hyperparameters.copy()
    for column, name in enumerate(problem.knowledge.unknowns.by_name, problem.sizes.before_unknowns):
        own = [each for at in statements if name in (each := problem.collocations[at]).statement.names]
        if name in estimated or not own:
            continue
        system, margins = System(problem, belief), {}
        readings = [system.readings(each) for each in own]
        for place in np.linspace(0, RANGE, _SCANNED).tolist():
            hyperparameters[column] = place
            constants = problem.constants(torch.from_numpy(hyperparameters))
            residuals = torch.cat(
                [each.residual(read, problem.units, constants) for each, read in zip(own, readings, strict=True)]
            )
            defined = residuals[residuals.isfinite()]
            margins[place] = float(defined.min()) if len(defined) else -math.inf
        hyperparameters[column] = max(margins, key=margins.__getitem__)
    return belief.but(hyperparameters)


def _signed(system: System, statements: list[int]) -> Belief:
    problem, belief = system.problem, system.belief
    around = tuning.linearised(problem, belief, statements).around
    parts = [problem.collocations[at].linearised(around[at], problem.units, system.constants) for at in around]
    functionals, targets = Functionals.joined(part[0] for part in parts), torch.cat([part[1] for part in parts])
    explained = system.whiten(system.kernel.between(functionals, system.known).mT)
    covariance = system.kernel.between(functionals, functionals) - explained.mT @ explained
    found = sites(explained.mT @ system.whitened - targets, covariance)
    each = torch.split(found, [part[0].count for part in parts], dim=1)
    return Belief(belief.hyperparameters, {**belief.around, **around}, dict(zip(around, each, strict=True)))


def _chi_square(system: System) -> float:
    data = slice(system.imposed, None)
    return float((system.solved[data].square() * system.noises[data]).sum())


def sites(mean: Tensor, covariance: Tensor) -> Tensor:
    """[2, m]: values and precisions which, if measured, would do what knowing that all m are positive does."""
    unit = covariance.diagonal().clamp_min(1e-12).sqrt()
    mean, covariance = mean / unit, covariance / torch.outer(unit, unit)
    precision, pull = torch.full_like(mean, _LEAST_PRECISION), torch.zeros_like(mean)
    for _ in range(_SWEEPS):
        deadline.check()
        inverse = torch.cholesky_inverse(factorise(covariance.clone(), 1 / precision))
        weighted = covariance @ inverse
        variance = (covariance.diagonal() - (weighted * covariance).sum(dim=1)).clamp_min(1e-12)
        centre = mean + weighted @ (pull / precision - mean)
        cavity = 1 / (1 / variance - precision).clamp_min(1e-9)
        cavity_mean = cavity * (centre / variance - pull)
        width = (cavity + _SOFTNESS**2).sqrt()
        z = cavity_mean / width
        hazard = (-z.square() / 2 - torch.special.log_ndtr(z)).exp() / math.sqrt(2 * math.pi)
        shrinkage = (hazard * (z + hazard)).clamp(0, 1) / width**2
        new_precision = (shrinkage / (1 - cavity * shrinkage)).clamp_min(_LEAST_PRECISION)
        new_pull = new_precision * cavity_mean + hazard / width * (1 + cavity * new_precision)
        precision, pull = precision.lerp(new_precision, _DAMPING), pull.lerp(new_pull, _DAMPING)
    return torch.stack([unit * pull / precision, precision / unit**2])
