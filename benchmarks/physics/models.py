"""The models that are compared. Each is fitted in this process, and gives a prediction and its 95% interval."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim.utils import sample_all_priors
from gpytorch.mlls import ExactMarginalLogLikelihood

from benchmarks.problems.physics import Field, coefficients_of
from leadline.v1 import model_pb2, surrogate_pb2
from leadline_services.models import fitted, hybrid
from leadline_services.models.hybrid import penalty, tuning
from leadline_services.surrogate.servicer import Surrogate

Predictor = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]

_SIMULATIONS, _NOISE, _Z95 = 50, 0.01, 1.959964


def leadline(equations: Sequence[str], points: np.ndarray, values: np.ndarray, **more: object) -> model_pb2.Model:
    request = surrogate_pb2.FitRequest(
        space={"parameters": [{"name": name, "min": 0, "max": 1} for name in "xt"]},
        data={"columns": [{"name": n, "numbers": each} for n, each in zip("xtu", [*points.T, values], strict=True)]},
        physics={"equations": equations, **more} if equations else None,
    )
    return Surrogate().Fit(request).model


def predictor(model: model_pb2.Model) -> Predictor:
    def predict(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        estimates = fitted.load(model, "model").estimate(points)["u"]
        return estimates.median, estimates.true_lower, estimates.true_upper

    return predict


def _hybrid(method: str, field: Field, points: np.ndarray, values: np.ndarray) -> Predictor:
    return predictor(leadline([field.equation], points, values, method=method))


def _single_task(points: np.ndarray, values: np.ndarray, *, restart: bool = False) -> SingleTaskGP:
    model = SingleTaskGP(torch.from_numpy(points), torch.from_numpy(values[:, None]))
    if restart:
        sample_all_priors(model)
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    return model


def _plain(field: Field, points: np.ndarray, values: np.ndarray) -> Predictor:
    model = _single_task(points, values)

    def predict(asked: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        with torch.no_grad():
            belief = model.posterior(torch.from_numpy(asked[:, None]))
            return _interval(belief.mean.numpy().ravel(), belief.variance.numpy().ravel())

    return predict


def _phik(field: Field, points: np.ndarray, values: np.ndarray) -> Predictor:
    """The mean and covariance of simulator runs are the prior (Yang et al., 2018).

    Its simulator is the exact solution, with starting values from the truth's own family, and it is told the noise.
    """
    random = np.random.default_rng(0)
    runs = [coefficients_of(random) for _ in range(_SIMULATIONS)]

    def ensemble(at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        fields = np.array([field.solution(*at.T, *run) for run in runs]).T
        return fields.mean(axis=1), (fields - fields.mean(axis=1, keepdims=True)) / np.sqrt(_SIMULATIONS - 1)

    centre, spread = ensemble(points)
    covariance = np.linalg.inv(np.eye(_SIMULATIONS) + spread.T @ spread / _NOISE**2)
    weights = covariance @ spread.T @ (values - centre) / _NOISE**2

    def predict(asked: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        centre, spread = ensemble(asked)
        return _interval(centre + spread @ weights, (spread @ covariance * spread).sum(axis=1) + 1e-24)

    return predict


def _interval(mean: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return mean, mean - _Z95 * np.sqrt(variance), mean + _Z95 * np.sqrt(variance)


MODELS = {
    "botorch": _plain,
    "penalty": partial(_hybrid, "penalty"),
    "conditioning": partial(_hybrid, "conditioning"),
    "phik": _phik,
}


def restarted(name: str, field: Field, points: np.ndarray, values: np.ndarray, seed: int) -> np.ndarray:
    """The logarithms of the lengths that tuning arrives at from a draw of the model's own prior."""
    if name == "botorch":
        torch.manual_seed(seed)
        return _single_task(points, values, restart=True).covar_module.lengthscale.detach().log().numpy()[0]
    unfitted = fitted.load(leadline([field.equation], points, values), "model")
    problem = hybrid.problem_of(unfitted.data.study())
    start = np.random.default_rng(seed).normal(problem.prior_mean, problem.prior_widths).clip(problem.low, problem.high)
    plain = tuning.unaided(problem, start).belief
    if name == "penalty":
        return penalty.tuned(problem, plain.hyperparameters, [0])[0][:2]
    return tuning.tuned(problem, tuning.linearised(problem, plain, [0]), 40).belief.hyperparameters[:2]
