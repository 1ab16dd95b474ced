import mpmath
import numpy as np
import pytest
import torch
from botorch.acquisition.multi_objective.analytic import ExpectedHypervolumeImprovement
from botorch.utils.multi_objective.box_decompositions.non_dominated import NondominatedPartitioning
from botorch.utils.testing import MockModel, MockPosterior
from scipy import integrate, stats

from leadline_services.candidate.feasibility import log_feasible
from leadline_services.candidate.gaussian import log_excess
from leadline_services.candidate.improvement import Improvement, Scale
from leadline_services.constraints import Constraints
from leadline_services.models.warps import Warp
from leadline_services.objectives import Objective
from tests.support.maths import ranges, space_of


def tensor(*numbers):
    return torch.tensor(numbers, dtype=torch.float64)


@pytest.mark.parametrize("z", [-3e4, -700, -38, -5, -1, -1e-9, 0, 0.3, 4, 50, 1e7])
def test_log_excess_and_its_slopes_hold_far_into_the_tail(z):
    def exact(mean, sd):
        return mpmath.log(sd * mpmath.npdf(mean / sd) + mean * mpmath.ncdf(mean / sd))

    mean, sd = (torch.tensor([value], dtype=torch.float64, requires_grad=True) for value in (2 * z, 2.0))
    ours = log_excess(mean, sd)
    ours.backward()
    with mpmath.workdps(60):
        at = mpmath.mpf(2 * z), mpmath.mpf(2)
        expected = [float(mpmath.diff(exact, at, order)) for order in ((0, 0), (1, 0), (0, 1))]
    assert [ours.item(), mean.grad.item(), sd.grad.item()] == pytest.approx(expected, rel=1e-6, abs=1e-12)


@pytest.mark.filterwarnings("ignore:.*ExpectedHypervolumeImprovement")
@pytest.mark.parametrize("count", [2, 3, 4])
def test_the_expected_gain_in_hypervolume_is_botorchs(count):
    random, signs = np.random.default_rng(count), np.resize([1.0, -1.0], count)
    merits, means = random.standard_normal((8, count)), torch.from_numpy(random.standard_normal((6, count)))
    sds = torch.from_numpy(random.uniform(0.3, 1.5, (6, count)))
    improvement = Improvement.over([Scale(Objective("y", sign), Warp()) for sign in signs], merits)
    ours = improvement(list(zip((means * tensor(*signs)).T, sds.T, strict=True))).exp()
    boxes = NondominatedPartitioning(torch.from_numpy(improvement.reference), torch.from_numpy(merits))
    model = MockModel(MockPosterior(mean=means[:, None], variance=sds[:, None] ** 2))
    theirs = ExpectedHypervolumeImprovement(model, improvement.reference.tolist(), boxes)(torch.zeros(6, 1, 1).double())
    torch.testing.assert_close(ours, theirs, rtol=1e-5, atol=1e-12)


@pytest.mark.parametrize(("mean", "sd"), [(1.0, 0.01), (1.2, 0.3), (-2.0, 0.5), (0.0, 20.0), (4.0, 0.2)])
def test_the_expected_approach_to_a_target_matches_quadrature(mean, sd):
    improvement = Improvement.over([Scale(Objective("y", 0.0, 1.0), Warp())], np.array([[-0.4], [-2.0]]))
    expected, _ = integrate.quad(
        lambda y: (0.4 - abs(y - 1)) * stats.norm.pdf(y, mean, sd), 0.6, 1.4, points=[1], epsabs=0
    )
    assert improvement([(tensor(mean), tensor(sd))]).item() == pytest.approx(np.log(expected), abs=1e-6)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["u <= 2"], stats.norm.cdf(2, 1, 0.5)),
        (["u > 9"], stats.norm.sf(9, 1, 0.5)),
        (["u + 2 * v >= 8"], stats.norm.sf(8, 7, np.hypot(0.5, 4))),
        (["u <= 2", "v >= 4"], stats.norm.cdf(2, 1, 0.5) * stats.norm.sf(4, 3, 2)),
        (["u <= x / 4"], stats.norm.cdf(1.25, 1, 0.5)),
        (["2.9 <= v <= 3.2"], np.diff(stats.norm.cdf([2.9, 3.2], 3, 2))[0]),
        (["abs(v - 4) < 0.5"], np.diff(stats.norm.cdf([3.5, 4.5], 3, 2))[0]),
        (["v >= 20", "v <= 21", "v > 0"], -np.diff(stats.norm.sf([20, 21], 3, 2))[0]),
        (["u <= 2 or x < 1"], stats.norm.cdf(2, 1, 0.5)),
        (["u <= 0 or x > 1"], 1),
        (["u <= 0 or x == 5"], 1),
        (["u <= 0.5 or x != 5"], stats.norm.cdf(0.5, 1, 0.5)),
        (["u <= -3 or x > 5.01"], stats.norm.cdf(-3, 1, 0.5)),
        (["unmeasured < 1"], 1),
    ],
)
def test_the_chance_of_keeping_constraints_on_results(texts, expected):
    constraints = Constraints.parse(texts, space_of(*ranges("x", high=10)), ["u", "v", "unmeasured"])
    beliefs = {"u": (tensor(1), tensor(0.5)), "v": (tensor(0), tensor(1))}
    chance = log_feasible(constraints, {"u": Warp(), "v": Warp(centre=3, scale=2)}, beliefs, tensor([0.5]))
    assert chance.item() == pytest.approx(np.log(expected), rel=1e-6, abs=1e-6)
