"""The default model: a Gaussian process on whichever warp of the result has the most evidence."""

import zlib
from dataclasses import astuple

import numpy as np
import torch

from leadline_services.models import evidence, warps
from leadline_services.models.evidence import Targets
from leadline_services.models.exact import ExactPosterior
from leadline_services.models.interface import Observations, Weights, vector
from leadline_services.models.kernel import Kernel, layout_of
from leadline_services.models.warps import Warp
from leadline_services.objectives import Objective
from leadline_services.parameters import Array

_GROWTH = 0.05, 0.2  # by this share few and many data must grow before they are tuned on again
_MOST_TO_CHOOSE_ON, _MOST_TO_TUNE_ON = 64, 256
_WARM_EVALUATIONS, _COLD_EVALUATIONS = 8, 24
LEAST_NOISE = 1e-8  # added to a stated variance, which may be 0
_PLAIN_ODDS = 1.0  # log odds for leaving a result as it is


def fit(observations: Observations, goal: Objective | None, earlier: Weights) -> Weights:
    """Each warp keeps hyperparameters of its own, which the next fit starts from."""
    count, tried = len(observations), warps.choices(observations.values, goal)
    starts = np.tile(evidence.Hyperprior(layout_of(observations.space)).mean, (len(tried), 1))
    try:
        starts = vector(earlier, "starts", starts.size).reshape(starts.shape).copy()
        tuned_on, checksum, chosen = map(int, vector(earlier, "tuning", 3))
    except ValueError:
        tuned_on = checksum = chosen = 0
    unchanged = tuned_on > 0 and checksum == _checksum(observations[:tuned_on])
    if not unchanged or count > tuned_on * (1 + _GROWTH[tuned_on >= _MOST_TO_CHOOSE_ON]):
        evaluations = _WARM_EVALUATIONS if unchanged and count < 1.5 * tuned_on + 1 else _COLD_EVALUATIONS
        few = observations[observations.informative(goal, _MOST_TO_CHOOSE_ON)]
        starts, density = _tune(few, tried, starts, evaluations)
        density[0] += _PLAIN_ODDS
        chosen, tuned_on = int(np.argmax(density)), count
        if count > len(few):
            more, winner = observations[observations.informative(goal, _MOST_TO_TUNE_ON)], slice(chosen, chosen + 1)
            starts[winner], _ = _tune(more, tried[winner], starts[winner], _WARM_EVALUATIONS)
    chosen %= len(tried)
    return {
        "hyperparameters": starts[chosen],
        "warp": np.array(astuple(tried[chosen])),
        "starts": starts.ravel(),
        "tuning": np.array([tuned_on, _checksum(observations[:tuned_on]), chosen], dtype=float),
    }


def load(observations: Observations, weights: Weights) -> ExactPosterior:
    layout = layout_of(observations.space)
    prior = evidence.Hyperprior(layout)
    hyperparameters = vector(weights, "hyperparameters", len(prior.mean)).clip(prior.low, prior.high)
    warp = Warp(*vector(weights, "warp", 4).tolist())
    with np.errstate(all="ignore"):
        measured = targets(observations, warp)
    if not np.isfinite(np.array(measured)).all():
        raise ValueError("has a warp that does not suit its data")
    noises = measured.stated + measured.share * np.exp(2 * hyperparameters[-1])
    kernel = Kernel(layout, torch.from_numpy(hyperparameters[:-1]))
    known = kernel.at(torch.from_numpy(observations.points))
    return ExactPosterior(kernel, known, measured.values, noises, float(np.median(noises)), warp)


def targets(observations: Observations, warp: Warp) -> Targets:
    unstated = np.isnan(observations.sds)
    stated = np.where(unstated, 0, (observations.sds * warp.slope(observations.values)) ** 2 + LEAST_NOISE)
    return Targets(warp.forward(observations.values), stated, unstated.astype(float))


def _tune(observations: Observations, tried: list[Warp], starts: Array, evaluations: int) -> tuple[Array, Array]:
    """Hyperparameters for each warp, and the log density of the values in the user's units."""
    stacked = Targets(*map(np.stack, zip(*(targets(observations, warp) for warp in tried), strict=True)))
    tuned, density = evidence.tune(layout_of(observations.space), observations.points, stacked, starts, evaluations)
    return tuned, density + [np.log(warp.slope(observations.values)).sum() for warp in tried]


def _checksum(observations: Observations) -> int:
    """Tells whether the rows that were tuned on have since been corrected."""
    return zlib.crc32(observations.points.tobytes() + observations.values.tobytes() + observations.sds.tobytes())
