import numpy as np
import pytest
from scipy.optimize import minimize

from benchmarks.harness import linear
from benchmarks.problems import functions, kinds
from benchmarks.problems.bbob import bbob
from benchmarks.problems.physics import FIELDS
from benchmarks.problems.tables import Table


def trial(problem, values):
    setting = {each["name"]: value for each, value in zip(problem.campaign["parameters"], values, strict=True)}
    return setting | problem.evaluate(setting)


def bounds(problem):
    return np.array([(each["min"], each["max"]) for each in problem.campaign["parameters"]])


@pytest.mark.parametrize(
    "problem",
    [each for kind in ("noisy", "constrained-parameters", "constrained-results") for each in kinds.suite(kind, [0])],
    ids=lambda problem: problem.name,
)
def test_the_stated_optimum_is_the_one_that_slsqp_finds(problem):
    low, high = bounds(problem).T

    def at(shares):
        return trial(problem, low + shares * (high - low))

    scale = 1 + abs(at(np.full(len(low), 0.5))["y"])
    constraints = [
        {"type": "ineq", "fun": lambda shares, each=each: -linear.excess(each, at(shares))}
        for each in problem.campaign.get("constraints", [])
    ]
    ends = [
        minimize(lambda x: at(x)["y"] / scale, start, bounds=[(0, 1)] * len(low), constraints=constraints, tol=1e-12).x
        for start in np.random.default_rng(0).random((12, len(low)))
    ]
    assert problem.judge(list(map(at, ends)))[-1] == pytest.approx(0, abs=1e-6 * scale)


def test_an_infeasible_trial_is_no_progress():
    parcel = kinds.suite("constrained-parameters", [0])[0]
    assert parcel.judge([trial(parcel, sides) for sides in ([42, 42, 42], [10, 10, 10])]) == [3456, 2456]


def test_a_mixed_problem_has_its_optimum_on_its_grid_and_off_centre():
    problem = kinds.suite("mixed", [0])[0]
    best = np.random.default_rng(0).choice([-4, -2, 2, 4], 6)[2:]
    trials = [trial(problem, [first, second, *best]) for first in "abcde" for second in "abcde"]
    assert sum(problem.judge([each])[0] < 1e-9 for each in trials) == 1


def test_the_front_of_zdt1_leaves_no_hypervolume():
    problem = kinds.suite("two-objective", [0])[1]
    curve = problem.judge([trial(problem, [first, 0, 0, 0, 0]) for first in np.linspace(0, 1, 300)])
    assert curve[0] == pytest.approx(1.21 - 1 / 3 - 0.11)
    assert 0 < curve[-1] < 0.002


def test_functions_agree_with_botorch():
    import torch
    from botorch.test_functions import BraninCurrin, Hartmann

    x = torch.rand(5, 6, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    assert [functions.hartmann(*row) for row in x.tolist()] == pytest.approx(Hartmann()(x).tolist(), rel=1e-5)
    ours = np.array([functions.branin_currin(*row) for row in x[:, :2].tolist()])
    assert ours == pytest.approx(BraninCurrin()(x[:, :2]).numpy())


def test_bbob_regret_is_zero_at_the_bottom_of_the_sphere():
    problem = bbob(1, 4, instance=3)
    bottom = minimize(lambda x: trial(problem, x)["y"], np.zeros(4)).x
    assert problem.judge([trial(problem, np.zeros(4)), trial(problem, bottom)]) == pytest.approx(
        [bottom @ bottom, 0], abs=1e-4
    )


@pytest.mark.parametrize(("text", "excess"), [("a + 2 * b <= 4", 1), ("-a - 0.5*b <= -3", 1), ("b <= 2.5", -0.5)])
def test_excess_is_the_sum_less_its_bound(text, excess):
    assert linear.excess(text, {"a": 1, "b": 2}) == excess


def test_a_constraint_that_is_not_linear_is_refused():
    with pytest.raises(ValueError, match="weighted sum"):
        linear.excess("a * b <= 1", {"a": 1, "b": 2})


def test_a_table_averages_repeats_and_judges_by_rank(tmp_path):
    (tmp_path / "t.csv").write_text("salt,heat,loss\na,1,9\na,1,1\na,2,4\nb,1,7\n")
    problem = Table("t", "t.csv", "loss", ["heat"], ["salt"], "minimize").read(tmp_path, 0).problem()
    assert problem.campaign["candidates"] == [{"salt": s, "heat": h} for s, h in (("a", 1), ("a", 2), ("b", 1))]
    assert trial(problem, ["a", 1])["loss"] == 5
    assert problem.judge([trial(problem, row) for row in (["a", 1], ["b", 1], ["a", 2])]) == [1, 1, 0]


def test_seeds_take_a_tables_tasks_in_turn_and_a_full_grid_needs_no_candidates(tmp_path):
    (tmp_path / "t.csv").write_text("task,heat,gain\np,1,10\np,2,11\nq,1,20\nq,2,21\n")
    problems = [Table("t", "t.csv", "gain", ["heat"], task="task").read(tmp_path, seed).problem() for seed in range(3)]
    assert [problem.evaluate({"heat": 2})["gain"] for problem in problems] == [11, 21, 11]
    assert "candidates" not in problems[0].campaign


@pytest.mark.parametrize("field", FIELDS.values(), ids=FIELDS)
def test_each_field_solves_its_equation(field):
    points, step = np.random.default_rng(0).random((20, 2)), 1e-4
    u, (east, north), (west, south) = (
        field.case(0)(points),
        *([field.case(0)(points + way * step * axis) for axis in np.eye(2)] for way in (1, -1)),
    )
    slopes = (east - west) / (2 * step), (north - south) / (2 * step)
    bends = (east + west - 2 * u) / step**2, (north + south - 2 * u) / step**2
    assert np.abs(field.residual(u, *slopes, *bends)).max() < 1e-4
