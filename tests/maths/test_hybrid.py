"""The hybrid model, against closed forms, finite differences and exact solutions."""

from itertools import product

import numpy as np
import pytest
import torch
from scipy import stats

from benchmarks.problems.physics import FIELDS
from leadline.v1 import candidate_pb2, surrogate_pb2
from leadline_services import tables
from leadline_services.candidate.servicer import Candidate
from leadline_services.models import fitted, hybrid
from leadline_services.models.encoding import Encoding
from leadline_services.models.hybrid import signs, tuning
from leadline_services.models.hybrid.operators import Coordinates, Functionals, OperatorKernel, Term
from leadline_services.models.hybrid.system import Belief, System
from leadline_services.surrogate.servicer import Surrogate
from tests.support.maths import ranges, space_of

LENGTHS = np.array([0.4, 0.7])
KERNEL = OperatorKernel(
    Coordinates(Encoding(space_of(*ranges("xt")))), torch.from_numpy(np.log(LENGTHS)[None]), torch.zeros(1).double()
)
LEFT, RIGHT = np.random.default_rng(0).random((2, 5, 2))
SQUARE = np.array(list(product(np.linspace(0, 1, 11), repeat=2)))
HEAT = FIELDS["heat"]


def operator(points, weights):
    count, features = len(points), torch.from_numpy(points)
    terms = [
        Term(0, orders, features, torch.full([count], w, dtype=float), torch.arange(count))
        for orders, w in weights.items()
    ]
    return Functionals(count, terms)


def fit(parameters, rows, results, *equations, **physics):
    data = tables.write(space_of(*parameters), np.reshape(rows, (-1, len(parameters))), results)
    request = surrogate_pb2.FitRequest(
        space={"parameters": parameters}, data=data, physics={"equations": equations, **physics} if equations else None
    )
    return Surrogate().Fit(request).model


def predict(model, rows, name="u"):
    return fitted.load(model, "").estimate(np.reshape(rows, (len(rows), -1)))[name]


def error(model, rows, truth, name="u"):
    return np.sqrt(np.mean((predict(model, rows, name).median - truth) ** 2))


def noisy(values, sd=0.01):
    return values + sd * np.random.default_rng(1).standard_normal(len(values))


def test_the_heat_and_laplace_operators_have_their_closed_forms():
    (lx, lt), kappa = LENGTHS, 0.1
    p, q = ((LEFT[:, None] - RIGHT) / LENGTHS).transpose(2, 0, 1)
    k, heat = np.exp(-(p**2 + q**2) / 2), {(0, 1): 1, (2,): -kappa}
    for left, right, factor in (
        (heat, {(): 1}, -q / lt - kappa * (p**2 - 1) / lx**2),
        (heat, heat, (1 - q**2) / lt**2 + kappa**2 * (p**4 - 6 * p**2 + 3) / lx**4),
        ({(2,): 1, (0, 2): 1}, {(): 1}, (p**2 - 1) / lx**2 + (q**2 - 1) / lt**2),
    ):
        np.testing.assert_allclose(KERNEL.between(operator(LEFT, left), operator(RIGHT, right)), k * factor, atol=1e-11)


@pytest.mark.parametrize("other", [(), (1,), (0, 3), (2, 2), (4,)])
def test_each_order_is_the_finite_difference_of_the_one_below(other):
    right, step = operator(RIGHT, {other: 1}), np.array([1e-5, 0])
    for below, above in (((), (1,)), ((1,), (2,)), ((2, 1), (3, 1)), ((3,), (4,))):
        up, down = (KERNEL.between(operator(LEFT + way * step, {below: 1}), right) for way in (1, -1))
        exact = KERNEL.between(left := operator(LEFT, {above: 1}), right)
        np.testing.assert_allclose((up - down) / 2e-5, exact, atol=1e-6 * exact.abs().max())
        np.testing.assert_allclose(KERNEL.between(right, left).T, exact)


def test_the_likelihood_is_the_conditional_one_and_its_slope_is_right():
    points, values = HEAT.measured(0, 10)
    unknowns = [{"name": "k", "min": 0.01, "max": 1}]
    model = fit(ranges("xt"), points, {"u": values}, "at(d(u, x), x == 0) == k * (t + 1)", unknowns=unknowns)
    problem = hybrid.problem_of(fitted.load(model, "").data.study())
    start = problem.prior_mean.copy()
    start[problem.sizes.kernels] = -4  # slack enough for dense linear algebra to be exact
    belief = tuning.linearised(problem, Belief(start, {}, {}), [0])
    system = System(problem, belief, torch.tensor(start, requires_grad=True))
    covariance, targets = (system.covariance + system.noises.diag()).detach().numpy(), system.targets.detach().numpy()
    whole, physics = (
        stats.multivariate_normal(cov=covariance[:n, :n]).logpdf(targets[:n]) for n in (None, system.imposed)
    )
    assert system.misfit() + 5 * np.log(2 * np.pi) == pytest.approx(physics - whole)
    steps = 1e-5 * np.eye(len(start))
    changes = [
        np.subtract(*(System(problem, belief.but(start + way * step)).misfit() for way in (1, -1))) for step in steps
    ]
    np.testing.assert_allclose(system.slope(), np.array(changes) / 2e-5, atol=1e-4)


def test_with_all_conditions_two_points_give_the_heat_equations_solution():
    exact = np.exp(-0.1 * np.pi**2 * SQUARE[:, 1]) * np.sin(np.pi * SQUARE[:, 0])
    equations = HEAT.equation, *HEAT.conditions, "at(u, t == 0) == sin(pi * x)"
    assert error(fit(ranges("xt"), SQUARE[[24, 56]], {"u": exact[[24, 56]]}, *equations), SQUARE, exact) < 2e-3


@pytest.mark.parametrize(
    ("parameter", "equations", "solution"),
    [
        (  # a cantilever
            {"min": 0, "max": 2},
            ["d(u, x, x, x, x) == 24", "at(u, x == 0) == 0", "at(d(u, x), x == 0) == 0"],
            lambda x: x**2 * (x**2 - 8 * x + 24),
        ),
        (  # a fin that sheds heat at its tip
            {"min": 0, "max": 0.02},
            ["d(u, x, x) == 1e4 * (u - 300)", "at(d(u, x) + 100 * (u - 300), x == 0.02) == 0"],
            lambda x: 300 + 50 * np.exp(-100 * x),
        ),
        ({"min": 0, "max": 2}, ["d(x^2 * d(u, x), x) / x^2 == -6"], lambda x: 5 - x**2),
        ({"min": 1, "max": 100, "log": True}, ["x * d(u, x) == -u / 2"], lambda x: 3 / np.sqrt(x)),
        ({"min": 1, "max": 4}, ["d(u, x) == -u^2", "at(u, x == 0) == 1"], lambda x: 1 / (1 + x)),
        ({"min": 0, "max": 1}, ["d(u, x, x, x) == 0", "integral(u, x, 0, 1) == 2"], lambda x: 1 + 3 * x**2),
    ],
)
def test_three_early_points_and_the_physics_give_the_whole_solution(parameter, equations, solution):
    x = np.linspace(parameter["min"], parameter["max"], 21)
    model = fit([{"name": "x", **parameter}], x[1:8:3], {"u": solution(x[1:8:3])}, *equations)
    assert not any(each.contradicted for each in model.findings.physics.equations)
    assert error(model, x, solution(x)) < 0.02 * np.ptp(solution(x))


def test_rate_constants_and_an_unmeasured_species_are_recovered():
    t = np.linspace(0.5, 10, 12)
    a, b = np.exp(-0.6 * t), 0.6 / 0.4 * (np.exp(-0.2 * t) - np.exp(-0.6 * t))
    model = fit(
        ranges("t", 0, 10),
        t,
        {"A": noisy(a, 0.003), "B": t * np.nan, "C": noisy((1 - a - b)[::-1], 0.003)[::-1]},
        *("d(A, t) == -k1 * A", "d(B, t) == k1 * A - k2 * B", "A + B + C == 1", "at(B, t == 0) == 0"),
        unknowns=ranges(["k1", "k2"], 0.01, 5),
    )
    for estimate, true in zip(model.findings.physics.constants, (0.6, 0.2), strict=True):
        assert 0.9 * true < estimate.lower < true < estimate.upper < 1.1 * true
    assert error(model, t, b, "B") < 0.01


def test_a_constants_interval_and_the_predictions_doubt_are_those_of_least_squares():
    x = np.linspace(0.1, 1, 30)
    equations = "d(u, x) == k", "at(u, x == 0) == 0"
    model = fit(ranges("x", 0, 5), x, {"u": (y := noisy(2 * x, 0.1))}, *equations, unknowns=ranges("k", -10, 10))
    line, (k,) = np.linalg.lstsq(x[:, None], y), model.findings.physics.constants
    sd = np.sqrt(line[1][0] / 30 / (x @ x))
    assert (k.value, (k.upper - k.lower) / 3.92) == (pytest.approx(line[0][0], abs=sd / 2), pytest.approx(sd, rel=0.2))
    assert fitted.load(model, "").posteriors["u"].moments(torch.ones(1, 1).double())[
        1
    ].sqrt() * y.std() == pytest.approx(5 * sd, rel=0.2)


def test_a_sign_gives_the_moments_of_a_truncated_normal():
    (value,), (precision,) = signs.sites(torch.tensor([-0.5]).double(), torch.tensor([[4.0]]).double())
    variance, truncated = 1 / (1 / 4 + precision), stats.truncnorm(0.25, np.inf, -0.5, 2)
    assert (variance * (-0.5 / 4 + precision * value), variance) == pytest.approx(
        (truncated.mean(), truncated.var()), rel=0.01
    )


def test_known_signs_hold_beyond_the_data_and_a_false_one_is_noticed():
    x, far = np.linspace(0, 0.5, 10), np.linspace(0, 1, 30)
    data = ranges("x"), x, {"u": noisy(np.exp(-8 * x), 0.03)}
    signed = predict(fit(*data, "d(u, x) <= 0", "u >= 0", "d(u, x, x) >= 0"), far)
    assert np.diff(signed.median).max() < 1e-3
    assert signed.median.min() > -1e-3
    assert signed.true_upper[-1] < 0.15 < predict(fit(*data, "u >= -100"), far).true_upper[-1]
    report = fit(*data, "d(u, x) >= 0", "u >= 0").findings.physics
    assert [each.contradicted for each in report.equations] == [True, False]


def test_the_wrong_one_of_several_equations_is_named_and_the_others_still_serve():
    (points, values), truth = HEAT.measured(0, 32), HEAT.case(0)(SQUARE)
    model = fit(ranges("xt"), points, {"u": values}, HEAT.conditions[0], HEAT.equation, "at(u, x == 1) == 0.5")
    assert [each.contradicted for each in model.findings.physics.equations] == [False, False, True]
    assert model.findings.physics.equations[2].residual == pytest.approx(0.5, abs=0.2)
    assert error(model, SQUARE, truth) < 0.6 * error(fit(ranges("xt"), points, {"u": values}), SQUARE, truth)


@pytest.mark.parametrize("method", ["conditioning", "penalty"])
def test_with_only_a_wrong_equation_the_default_model_takes_over(method):
    points, values = HEAT.measured(0, 32)
    wrong, plain = (
        fit(ranges("xt"), points, {"u": values}, HEAT.wrong, method=method),
        fit(ranges("xt"), points, {"u": values}),
    )
    assert wrong.findings.physics.equations[0].contradicted
    np.testing.assert_array_equal(predict(wrong, SQUARE), predict(plain, SQUARE))


def test_the_penalty_lowers_the_residual_without_flattening_the_fit(monkeypatch):
    points, values = HEAT.measured(0, 16)
    model = fit(ranges("xt"), points, {"u": values}, HEAT.equation, method="penalty")
    monkeypatch.setattr(hybrid.penalty, "_WEIGHTS", ())
    free = fit(ranges("xt"), points, {"u": values}, HEAT.equation, method="penalty")
    assert model.findings.physics.weight > 0
    assert model.findings.physics.equations[0].residual < 0.8 * free.findings.physics.equations[0].residual
    assert error(model, points, values) < 0.03


def test_draws_and_left_out_values_agree_with_the_posterior():
    points, values = HEAT.measured(0, 8)
    model = fit(ranges("xt"), points, {"u": values}, "d(u, t) == k * d(u, x, x)", unknowns=ranges("k", 0.01, 1))
    posterior, at, random = fitted.load(model, "").posteriors["u"], torch.from_numpy(LEFT), np.random.default_rng(0)
    draws, exact = np.hstack([posterior.draw(random, 100)(at) for _ in range(40)]), posterior.posterior(at[None])
    scale = float(exact.covariance_matrix.max())
    np.testing.assert_allclose(draws.mean(axis=1), exact.mean[0, :, 0], atol=0.1 * np.sqrt(scale))
    np.testing.assert_allclose(np.cov(draws), exact.covariance_matrix[0], atol=0.25 * scale)
    assert len(posterior.left_out()[0]) == 8
    assert posterior.believing(at).moments(at)[1].max() < 1e-5


@pytest.mark.parametrize("strategy", ["default", "thompson"])
def test_the_physics_leads_a_search_to_an_optimum_far_from_the_data(strategy):
    parameters = [*ranges("x", 0, 3), {"name": "metal", "choices": ["tin", "lead"]}]
    rows = np.array([[0.1, 0], [0.3, 1], [0.5, 0], [0.6, 1], [0.2, 0]])
    results = {"u": (1 + rows[:, 1]) * np.sin(rows[:, 0])}
    model = fit(parameters, rows, results, "d(u, x, x) == -u", "at(u, x == 0) == 0")
    problem = {"space": model.space, "objectives": [{"name": "u", "goal": "maximize"}], "model": model, "count": 1}
    (setting,) = Candidate().Propose(candidate_pb2.ProposeRequest(strategy=strategy, **problem)).settings
    assert (setting.parameters[0].number, setting.parameters[1].text) == (pytest.approx(np.pi / 2, abs=0.2), "lead")
