"""How well a model predicts its own data, and which parameters matter to it."""

import numpy as np
import torch
from scipy.stats import qmc

from leadline.v1 import space_pb2
from leadline_services import deadline
from leadline_services.models.fitted import Estimates
from leadline_services.models.interface import Observations, Posterior
from leadline_services.parameters import Array
from leadline_services.space import Space

_EVALUATIONS = 2**15  # of the model, about, for the importances
_FEWEST_POINTS, _MOST_POINTS = 6, 10  # as powers of two


def assess(name: str, observations: Observations, posterior: Posterior) -> space_pb2.Assessment:
    measured, space = observations.values, observations.space
    estimates = Estimates.of(posterior.warp, *posterior.left_out(), noise=0.0, known=len(measured))
    shares = _importances(space, posterior)
    return space_pb2.Assessment(
        name=name,
        error=np.sqrt(np.mean((estimates.median - measured) ** 2)),
        baseline_error=measured.std() * len(measured) / (len(measured) - 1),
        coverage=float(np.mean((estimates.lower <= measured) & (measured <= estimates.upper))),
        noise=np.sqrt(posterior.noise) / np.median(posterior.warp.slope(measured)),
        importances=[
            space_pb2.Importance(parameter=space.parameters[at].name, share=shares[at])
            for at in np.argsort(-shares, kind="stable")
        ],
        measured=measured.tolist(),
        predicted=estimates.median.tolist(),
        lower=estimates.lower.tolist(),
        upper=estimates.upper.tolist(),
    )


def _importances(space: Space, posterior: Posterior) -> Array:
    """The mean squared change in the prediction when one parameter is drawn afresh (Jansen, 1999)."""

    def predict(points: Array) -> Array:
        deadline.check()
        return posterior.warp.backward(posterior.mean(torch.from_numpy(points)).numpy())

    power = int(np.clip(np.log2(_EVALUATIONS / len(space)), _FEWEST_POINTS, _MOST_POINTS))
    shares = np.hsplit(qmc.Sobol(2 * len(space), rng=0).random_base2(power), 2)
    first, second = (space.to_points(space.quantiles(half)) for half in shares)
    before = predict(first)
    effects = np.array(
        [np.mean((predict(np.where(redrawn, second, first)) - before) ** 2) for redrawn in np.eye(len(space))]
    )
    return np.asarray(effects / (effects.sum() or 1))
