import math

import gpytorch
import numpy as np
import pytest
import torch
from botorch.acquisition import LogExpectedImprovement
from scipy import stats

from leadline_services.models import evidence, gp, warps
from leadline_services.models.exact import ExactPosterior
from leadline_services.models.interface import Observations
from leadline_services.models.kernel import Kernel, layout_of
from leadline_services.objectives import Objective
from tests.support.maths import space_of

MIXED = space_of(
    {"name": "a", "min": 0, "max": 1}, {"name": "b", "min": 0, "max": 1}, {"name": "c", "choices": ["p", "q", "r"]}
)


def points(count, seed):
    random = np.random.default_rng(seed)
    return np.column_stack([random.random((count, 2)), random.integers(3, size=count)])


def measured(x, values):
    return Observations(MIXED, x, values, np.full(len(x), np.nan))


@pytest.fixture(scope="module")
def observations():
    x = points(25, 0)
    noise = 0.05 * np.random.default_rng(1).standard_normal(len(x))
    return measured(x, np.sin(5 * x[:, 0]) + x[:, 1] ** 2 + 0.3 * x[:, 2] + noise)


@pytest.fixture(scope="module")
def posterior(observations):
    return gp.load(observations, gp.fit(observations, Objective("y", 1.0), {}))


def test_without_its_trend_the_kernel_is_gpytorchs_matern_and_rbf_on_one_hot_choices():
    layout = layout_of(MIXED)
    hyperparameters = np.full(len(layout.prior_mean), -40.0)
    hyperparameters[:5] = np.log([0.3, 0.8, 1.7, 1.5, 0.6])  # three lengths and two amplitudes
    x = torch.from_numpy(points(12, 2))
    matern = gpytorch.kernels.MaternKernel(1.5, ard_num_dims=5).double()
    matern.lengthscale = torch.tensor([0.3, 0.8, *[1.7 * math.sqrt(2)] * 3], dtype=torch.float64)
    bell = gpytorch.kernels.RBFKernel(ard_num_dims=5).double()
    bell.lengthscale = matern.lengthscale
    encoded = torch.cat([x[:, :2], torch.nn.functional.one_hot(x[:, 2].long())], dim=1)
    ours = Kernel(layout, torch.from_numpy(hyperparameters))(x).to_dense()
    torch.testing.assert_close(ours, 1 + 1.5**2 * matern(encoded).to_dense() + 0.6**2 * bell(encoded).to_dense())


def test_the_posterior_is_gpytorchs_exact_gp(observations, posterior):
    class Reference(gpytorch.models.ExactGP):
        def forward(self, x):
            return gpytorch.distributions.MultivariateNormal(torch.zeros_like(x[:, 0]), posterior.kernel(x))

    likelihood = gpytorch.likelihoods.GaussianLikelihood(noise_constraint=gpytorch.constraints.Positive()).double()
    likelihood.noise = torch.tensor(posterior.noise, dtype=torch.float64)
    known, targets = map(torch.from_numpy, (observations.points, posterior.warp.forward(observations.values)))
    reference = Reference(known, targets, likelihood).eval()
    x = torch.from_numpy(points(9, 3))
    mean, variance = posterior.moments(x)
    torch.testing.assert_close(mean, reference(x).mean, atol=1e-6, rtol=0)
    torch.testing.assert_close(variance, reference(x).variance, atol=1e-7, rtol=0)
    torch.testing.assert_close(posterior.posterior(x).covariance_matrix, reference(x).covariance_matrix)
    torch.testing.assert_close(posterior.mean(x), mean)


def test_leaving_one_out_is_conditioning_on_the_others(observations, posterior):
    x, warp, noise = observations.points, posterior.warp, posterior.noise
    refits = []
    for at in range(len(x)):
        others = observations[np.delete(np.arange(len(x)), at)]
        refit = ExactPosterior(
            posterior.kernel,
            posterior.kernel.at(torch.from_numpy(others.points)),
            warp.forward(others.values),
            np.full(len(others), noise),
            noise,
            warp,
        )
        mean, variance = refit.moments(torch.from_numpy(x[[at]]))
        refits.append((mean.item(), variance.item() + noise))
    np.testing.assert_allclose(np.transpose(posterior.left_out()), refits, rtol=1e-5)


def test_believing_keeps_the_mean_and_conditions_the_variance(posterior):
    x = torch.from_numpy(points(7, 4))
    joint = posterior.posterior(x).covariance_matrix
    expected = joint[2:, 2:] - joint[2:, :2] @ torch.linalg.solve(joint[:2, :2], joint[:2, 2:])
    mean, variance = posterior.believing(x[:1]).believing(x[1:2]).moments(x[2:])
    torch.testing.assert_close(mean, posterior.moments(x[2:])[0])
    torch.testing.assert_close(variance, expected.diagonal(), atol=1e-7, rtol=0)


def test_botorchs_acquisition_functions_take_the_posterior(posterior):
    x = torch.from_numpy(points(5, 5))
    mean, variance = (moment.numpy() for moment in posterior.moments(x))
    z = (mean + 1) / np.sqrt(variance)
    expected = np.sqrt(variance) * (stats.norm.pdf(z) + z * stats.norm.cdf(z))
    np.testing.assert_allclose(LogExpectedImprovement(posterior, -1.0)(x[:, None]).exp(), expected, rtol=1e-6)


def test_the_misfit_is_the_gaussian_density_and_its_gradient_matches_differences(observations):
    layout = layout_of(MIXED)
    x, start = torch.from_numpy(observations.points), evidence.Hyperprior(layout).mean + 0.3

    def density(hyperparameters):
        covariance = Kernel(layout, torch.from_numpy(hyperparameters[:-1]))(x).to_dense().numpy()
        noise = np.exp(2 * hyperparameters[-1]) * np.eye(len(x))
        return stats.multivariate_normal(cov=covariance + noise).logpdf(observations.values)

    targets = evidence.Targets(observations.values[None], np.zeros((1, len(x))), np.ones((1, len(x))))
    misfit, slope = evidence.misfit(layout, layout.features(x), targets, start[None])
    assert misfit[0] + len(x) * math.log(2 * math.pi) / 2 == pytest.approx(-density(start), rel=1e-6)
    differences = [(density(start - step) - density(start + step)) / 2e-5 for step in 1e-5 * np.eye(len(start))]
    np.testing.assert_allclose(slope[0], differences, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("goal", [Objective("y", 1.0), Objective("y", -1.0), None])
def test_a_warp_maps_back_with_the_right_slope_and_moments(goal):
    values = np.exp(np.random.default_rng(0).standard_normal(30))
    quantiles = stats.norm.ppf((np.arange(200_000) + 0.5) / 200_000)
    for warp in warps.choices(values, goal):
        np.testing.assert_allclose(warp.backward(warp.forward(values)), values)
        np.testing.assert_allclose(
            (warp.forward(values + 1e-8) - warp.forward(values)) / 1e-8, warp.slope(values), 1e-4
        )
        samples = warp.backward(0.2 + 0.3 * quantiles)
        np.testing.assert_allclose(warp.moments(np.array(0.2), np.array(0.3)), (samples.mean(), samples.std()), 1e-3)


def test_a_result_that_spans_decades_is_modelled_in_logarithms():
    x = points(30, 6)
    observations = measured(x, np.exp(9 * x[:, 0] + 2 * np.sin(4 * x[:, 1])))
    assert gp.load(observations, gp.fit(observations, Objective("y", -1.0), {})).warp.side == -1
