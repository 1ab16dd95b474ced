"""Known signs, by expectation propagation (GPML, section 3.6): each becomes Gaussian pseudo-measurements."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from leadline_services import deadline
from leadline_services.models.exact import factorise
from leadline_services.models.hybrid import tuning
from leadline_services.models.hybrid.system import Belief, Problem, System

_SWEEPS, _DAMPING = 30, 0.3
_SOFTNESS = 0.02  # of the step at 0, in the residual's usual doubt
_LEAST_PRECISION = 1e-9
_INTOLERABLE = 16.0  # a rise in the measurements' chi-square: one of them moved by four standard deviations


def imposed(problem: Problem, belief: Belief) -> Belief:
    """With every sign that the measurements do not contradict."""
    for at, collocation in enumerate(problem.collocations):
        if not collocation.statement.is_sign:
            continue
        system, around = System(problem, belief), tuning.linearised(problem, belief, [at]).around[at]
        functionals, targets, _ = collocation.linearised(around, problem.units, system.constants)
        explained = system.whiten(system.kernel.between(functionals, system.known).mT)
        covariance = system.kernel.between(functionals, functionals) - explained.mT @ explained
        sites = _sites(explained.mT @ system.whitened - targets, covariance)
        signed = replace(belief, around={**belief.around, at: around}, sites={**belief.sites, at: sites})
        if sites.isfinite().all() and _chi_square(System(problem, signed)) < _chi_square(system) + _INTOLERABLE:
            belief = signed
    return belief


def _chi_square(system: System) -> float:
    data = slice(system.imposed, None)
    return float((system.solved[data].square() * system.noises[data]).sum())


def _sites(mean: Tensor, covariance: Tensor) -> Tensor:
    """[2, m]: values and precisions which, if measured, would do what knowing that all m are positive does."""
    unit = covariance.diagonal().clamp_min(0).mean().sqrt().clamp_min(1e-9)
    mean, covariance = mean / unit, covariance / unit**2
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
