"""The latent model: a prior from earlier campaigns, fine-tuned on this one's results."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from leadline.v1 import model_pb2, transfer_pb2
from leadline_services.models import evidence, gp
from leadline_services.models.interface import Learnt, Loaded, Observations, Study, Weights, vector
from leadline_services.models.kernel import Kernel, layout_of
from leadline_services.models.latent import priors, target
from leadline_services.models.latent.priors import Lesson
from leadline_services.models.latent.sources import Networked
from leadline_services.models.latent.weighing import Weighing
from leadline_services.models.warps import Warp
from leadline_services.objectives import Objective

_MOST_TO_TUNE_ON, _MOST = 128, 1_000
_FEWEST_TO_DOUBT = 3  # results
_CONVINCING = 2.0  # log odds that the sources must earn, by one with each further result


def fit(study: Study, goals: Mapping[str, Objective], earlier: Weights) -> Learnt:
    """It leaves a result to the default model when no source helps."""
    assert study.prior is not None
    weights, findings = {}, model_pb2.Findings()
    for name, lesson in priors.load(study.prior, study.space).items():
        if name not in study.observations:
            continue
        # Without two results it has no units, so it can say which setting is higher, but not which is near a value.
        if len(study.observations[name]) < 2 and not (name in goals and goals[name].sign):
            continue
        own = _Target(study.observations[name], lesson, _MOST_TO_TUNE_ON)
        hyperparameters, helps = own.hyperprior.mean, True
        if len(own.values) > 1:
            hyperparameters, misfit = target.fine_tuned(own.kernel, own.hyperprior, *own.seen, own.values, own.stated)
            doubted = len(own.values) - _FEWEST_TO_DOUBT
            needed = min(doubted, _CONVINCING)
            helps = doubted < 0 or own.weighing.log_odds > needed or own.default_misfit() - misfit > needed
        if helps:
            weights[name] = hyperparameters
        findings.transfer.append(_report(lesson.report, own, helps))
    return Learnt(weights.keys(), weights, findings)


def load(study: Study, weights: Weights) -> Loaded:
    assert study.prior is not None
    beliefs = {}
    for name, lesson in priors.load(study.prior, study.space).items():
        if name in weights and name in study.observations:
            own = _Target(study.observations[name], lesson, _MOST)
            hyperparameters = vector(weights, name, len(own.hyperprior.mean)).clip(
                own.hyperprior.low, own.hyperprior.high
            )
            kernel = own.kernel(torch.from_numpy(hyperparameters))
            posterior = target.TargetPosterior(kernel, own.observations.points, own.values, own.stated, own.warp)
            posterior.latent_space = lesson.sources if isinstance(lesson.sources, Networked) else None
            beliefs[name] = own.observations, posterior
    return beliefs


class _Target:
    def __init__(self, every: Observations, lesson: Lesson, most: int) -> None:
        self.observations = observations = every[every.informative(None, most)]
        self.warp = Warp().standardised(every.values) if len(every) else Warp()
        self.values, self.stated = self.warp.forward(observations.values), (observations.sds / self.warp.scale) ** 2
        self._sources, self.hyperprior = lesson.sources, target.Hyperprior(lesson.sources.dimension, lesson.doubt)
        self._own = Kernel(layout := layout_of(every.space), torch.from_numpy(layout.prior_mean))
        points = torch.from_numpy(observations.points)
        self.seen = self._own.at(points), self._sources.encode(points)

    @cached_property
    def weighing(self) -> Weighing:
        rows = self.observations.informative(None, _MOST_TO_TUNE_ON)
        predictions = self._sources.read(self.seen[1][rows], torch.zeros(self._sources.dimension)).predictions
        return Weighing.of(predictions.numpy(), self.values[rows])

    def kernel(self, hyperparameters: Tensor) -> target.TargetKernel:
        return target.TargetKernel(self._own, self._sources, self.weighing, hyperparameters, self.seen[1])

    def default_misfit(self) -> float:
        """As `fine_tuned` gives it, for the default model on the same values."""
        layout, unwarped = self._own.layout, replace(self.observations, values=self.values, sds=self.stated**0.5)
        targets = evidence.Targets(*(each[None] for each in gp.targets(unwarped, Warp())))
        return -float(evidence.tune(layout, unwarped.points, targets, evidence.Hyperprior(layout).mean[None], 12)[1][0])


def _report(learnt: transfer_pb2.TransferReport, own: _Target, helps: bool) -> transfer_pb2.TransferReport:
    report = transfer_pb2.TransferReport(set_aside=not helps)
    report.MergeFrom(learnt)
    for source, weight, agreement in zip(report.sources, own.weighing.weights, own.weighing.agreements, strict=True):
        source.weight = weight if helps else 0
        if len(own.values) > 1 and np.ptp(own.values):
            source.agreement = agreement
    return report
