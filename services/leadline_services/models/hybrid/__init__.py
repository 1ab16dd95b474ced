"""The hybrid model: one Gaussian process of all the results that the physics speaks of."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch

from leadline.v1 import model_pb2, physics_pb2
from leadline_services.models.exact import ExactPosterior
from leadline_services.models.hybrid import constants, penalty, scales, signs, tuning
from leadline_services.models.hybrid.collocation import collocate, span_of
from leadline_services.models.hybrid.system import Belief, Problem, System
from leadline_services.models.interface import Learnt, Loaded, Study, Weights, vector
from leadline_services.models.warps import Warp
from leadline_services.objectives import Objective

_MOST_TO_TUNE_ON, _MOST = 200, 1_000  # measurements of all results together


def fit(study: Study, goals: Mapping[str, Objective], earlier: Weights) -> Learnt:
    """It leaves a result to the default model once all that was said of it is contradicted."""
    assert study.knowledge is not None
    if sum(len(study.observations[name]) for name in study.knowledge.results) < 2:
        return Learnt()
    problem = problem_of(study)
    few = problem.cut_to(_MOST_TO_TUNE_ON)
    start, plain = earlier.get("hyperparameters", np.empty(0)), tuning.unaided(few, few.prior_mean)
    belief = tuning.screened(few, plain, start.clip(few.low, few.high) if len(start) == len(few.low) else None)
    belief = signs.imposed(problem, tuning.settled(problem, belief))
    report = physics_pb2.PhysicsReport(method=study.knowledge.method)
    informed = predicting = System(problem, belief)
    if study.knowledge.method == "penalty" and belief.around:
        start = tuning.with_kernel_of(few, plain.belief, belief)
        hyperparameters, report.weight = penalty.tuned(few, start, belief.around)
        informed = System(problem, belief.but(hyperparameters))
        predicting = System(problem, Belief(hyperparameters, {}, {}))
    report.constants.extend(constants.estimates(informed))
    report.equations.extend(_verdicts(predicting, belief))
    weights = {
        "hyperparameters": predicting.belief.hyperparameters,
        **{f"around {at}": each.numpy().ravel() for at, each in predicting.belief.around.items()},
        **{f"sites {at}": each.numpy().ravel() for at, each in predicting.belief.sites.items()},
    }
    results = {probe.result for at in belief.around for probe in problem.collocations[at].statement.probes}
    return Learnt(results, weights, model_pb2.Findings(physics=report))


def load(study: Study, weights: Weights) -> Loaded:
    problem, around, sites = problem_of(study), dict[int, torch.Tensor](), dict[int, torch.Tensor]()
    for at, each in enumerate(problem.collocations):
        for kept, name, shape in ((around, f"around {at}", each.shape), (sites, f"sites {at}", (2, each.shape[1]))):
            if name in weights:
                kept[at] = torch.from_numpy(vector(weights, name, shape[0] * shape[1]).reshape(shape))
    hyperparameters = vector(weights, "hyperparameters", len(problem.low)).clip(problem.low, problem.high)
    system = System(problem, Belief(hyperparameters, around, sites))
    whole = _posterior(system)
    learnt, beliefs = problem.learnt_noises(system.hyperparameters), {}
    for at, name in enumerate(problem.knowledge.results):
        rows = system.imposed + np.flatnonzero(problem.owners == at)
        noise = float(np.median(system.noises.numpy()[rows]) if len(rows) else learnt[at])
        beliefs[name] = problem.observations[at], whole.view(system.kernel.of(at), rows, noise, problem.warps[at])
    return beliefs


def _posterior(system: System) -> ExactPosterior:
    """Of all the results together."""
    known, targets, covariance = system.known, system.targets, system.covariance
    if (doubts := constants.sensitivities(system)).any():
        # The unknowns' doubt widens the belief. The targets move so that its mean stays where their estimates put it.
        known, covariance = replace(known, doubts=doubts), covariance + doubts @ doubts.mT
        targets = targets + doubts @ (doubts.mT @ system.solved)
    return ExactPosterior(system.kernel, known, targets.numpy(), system.noises.numpy(), 0.0, Warp(), covariance)


def problem_of(study: Study) -> Problem:
    assert study.knowledge is not None
    observations = [study.observations[name] for name in study.knowledge.results]
    if sum(map(len, observations)) < 2:
        raise ValueError("has too few measurements")
    span = span_of(study.knowledge.space, np.concatenate([each.points for each in observations]))
    warps = scales.warps(study.knowledge, observations, collocate(study.knowledge, span))
    return Problem(study.knowledge, observations, warps, span, _MOST)


def _verdicts(system: System, kept: Belief) -> list[physics_pb2.EquationReport]:
    """Residuals are taken at other places than those where the physics was imposed."""
    problem = system.problem
    verdicts = [physics_pb2.EquationReport(text=text) for text in problem.knowledge.texts]
    for at, each in enumerate(collocate(problem.knowledge, problem.span, seed=1)):
        verdict = verdicts[each.statement.line]
        residual = each.violation(system.readings(each), problem.units, system.constants).sqrt()
        verdict.residual = max(verdict.residual, float(residual))
        verdict.contradicted |= at not in kept.around
    return verdicts
