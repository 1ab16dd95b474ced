"""The default model: a Gaussian process on whichever warp of the result has the most evidence."""

import zlib
from dataclasses import astuple

import numpy as np
import torch
from numpy.typing import NDArray

from leadline_services.models import evidence, warps
from leadline_services.models.exact import ExactPosterior
from leadline_services.models.interface import Observations, Weights, vector
from leadline_services.models.kernel import Kernel, layout_of
from leadline_services.parameters import Array

_GROWTH = 0.05  # by this share the data must grow before they are tuned on again
_MOST_TO_CHOOSE_ON, _MOST_TO_TUNE_ON = 64, 256
_WARM_EVALUATIONS, _COLD_EVALUATIONS = 10, 40


def fit(observations: Observations, sense: float, earlier: Weights) -> Weights:
    """Each warp keeps hyperparameters of its own, which the next fit starts from."""
    layout, count = layout_of(observations.space), len(observations.values)
    tried = warps.choices(observations.values, sense)
    starts = np.tile(evidence.prior(layout)[0], (len(tried), 1))
    try:
        starts = vector(earlier, "starts", starts.size).reshape(starts.shape)
        tuned_on, checksum, chosen = map(int, vector(earlier, "tuning", 3))
    except ValueError:
        tuned_on = checksum = chosen = 0
    unchanged = tuned_on > 0 and checksum == _checksum(observations, tuned_on)
    if not unchanged or count > tuned_on * (1 + _GROWTH):
        evaluations = _WARM_EVALUATIONS if unchanged and count < 1.25 * tuned_on + 1 else _COLD_EVALUATIONS
        starts, density = _tune(observations, sense, tried, starts, _MOST_TO_CHOOSE_ON, evaluations)
        chosen = int(np.argmax(density))
        if count > _MOST_TO_CHOOSE_ON:
            winner = slice(chosen, chosen + 1)
            starts[winner], _ = _tune(
                observations, sense, tried[winner], starts[winner], _MOST_TO_TUNE_ON, _WARM_EVALUATIONS
            )
        tuned_on = count
    chosen %= len(tried)
    return {
        "hyperparameters": starts[chosen],
        "warp": np.array(astuple(tried[chosen])),
        "starts": starts.ravel(),
        "tuning": np.array([tuned_on, _checksum(observations, tuned_on), chosen], dtype=float),
    }


def load(observations: Observations, weights: Weights) -> ExactPosterior:
    layout = layout_of(observations.space)
    low, high = evidence.bounds(layout)
    hyperparameters = vector(weights, "hyperparameters", len(low)).clip(low, high)
    warp = warps.Warp(*vector(weights, "warp", 4).tolist())
    kernel = Kernel(layout, torch.from_numpy(hyperparameters[:-1]))
    noise, lengths = float(np.exp(2 * hyperparameters[-1])), np.exp(hyperparameters[: len(observations.space)])
    return ExactPosterior(kernel, observations.points, warp.forward(observations.values), noise, warp, lengths)


def _tune(
    observations: Observations, sense: float, tried: list[warps.Warp], starts: Array, most: int, evaluations: int
) -> tuple[Array, Array]:
    """Hyperparameters for each warp, and the log density of the values in the user's units."""
    rows = _telling(observations.values * sense, most)
    values, layout = observations.values[rows], layout_of(observations.space)
    targets = np.stack([warp.forward(values) for warp in tried])
    tuned, density = evidence.tune(layout, observations.points[rows], targets, starts, evaluations)
    return tuned, density + [np.log(warp.slope(values)).sum() for warp in tried]


def _telling(merit: Array, most: int) -> NDArray[np.intp]:
    """The indices of at most `most` rows, evenly spread from the worst to the best."""
    if len(merit) <= most:
        return np.arange(len(merit))
    return np.sort(np.argsort(merit, kind="stable")[np.linspace(0, len(merit) - 1, most).astype(int)])


def _checksum(observations: Observations, count: int) -> int:
    """Tells whether the rows that were tuned on have since been corrected."""
    return zlib.crc32(observations.points[:count].tobytes() + observations.values[:count].tobytes())
