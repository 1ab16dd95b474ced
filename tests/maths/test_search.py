"""Whole campaigns on the default strategy."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import qmc

from leadline_services import objectives
from tests.support.calls import values
from tests.support.maths import Study, ranges


def waves(*x):
    return sum(np.sin(7 * column + at) for at, column in enumerate(x))


def started(parameters, count=12, **fields):
    study = Study(parameters, **fields)
    rows = study.ask(count, strategy="random")
    return study.tell(rows, result=waves(*study.space.to_points(rows).T))


def goals(names):
    return [{"name": name, "goal": "minimize"} for name in names]


def test_case_3_one_at_a_time_spreads_as_a_batch_does():
    study, singles = started(ranges("abc")), np.empty((0, 3))
    batch = started(ranges("abc")).ask(8)
    for _ in range(8):
        singles = np.vstack([singles, study.ask(pending=study.table(singles))])
    assert pdist(singles).min() > max(0.01, pdist(batch).min() / 2)
    assert pdist(singles).mean() == pytest.approx(pdist(batch).mean(), rel=0.3)


def test_case_8_the_bound_is_tried_once_and_never_passed():
    tried = Study(ranges("x", -3.1, 0.3)).run(lambda x: x, 10).rows
    assert tried.max() == 0.3
    assert (tried == 0.3).sum() == 1


@pytest.mark.parametrize("count", [1, 15])
def test_case_9_results_that_say_nothing_give_spread_proposals(count):
    study = Study(ranges("ab")).run(lambda a, b: 0 * a, 1, count)
    rows = study.ask(5)
    assert cdist(rows, study.rows).min() > 0.01
    assert pdist(rows).min() > 0.08


def test_a_design_is_about_as_even_as_a_latin_hypercube():
    design = Study(ranges("abcd")).ask(40)
    assert qmc.discrepancy(design) < 1.3 * np.median(
        [qmc.discrepancy(qmc.LatinHypercube(4, rng=s).random(40)) for s in range(9)]
    )


# The objective, where it fails, and the best value that does not.
FAILURES = {
    "case 11": (lambda x, y: -((x - 0.62) ** 2) - (y - 0.55) ** 2, lambda x, y: x + y > 1.2, 0),
    "rising to the line": (lambda x, y: x + y - (x - y - 0.2) ** 2, lambda x, y: x + y > 1.2, 1.2),
    "outside a disc": (lambda x, y: 0.6 * x + 0.8 * y, lambda x, y: np.hypot(x - 0.45, y - 0.45) > 0.4, 1.03),
}


@pytest.mark.parametrize(("shape", "seed"), [("case 11", 1), ("case 11", 2), *((shape, 0) for shape in FAILURES)])
def test_failures_steer_the_search_and_the_optimum_is_still_found(shape, seed):
    function, fails, best = FAILURES[shape]
    study = Study(ranges("xy"), seed=seed)
    early = len(study.run(lambda *x: np.where(fails(*x), np.nan, function(*x)), 20).failed)
    study.run(lambda *x: np.where(fails(*x), np.nan, function(*x)), 10)
    assert len(study.failed) - early <= 4
    assert study.results["result"].max() > best - (0.001 if shape == "case 11" else 0.01)
    assert shape != "case 11" or early <= 6


def test_a_pocket_of_failure_around_the_optimum_is_not_tried_for_ever():
    def pocket(x, y):
        return np.where(np.hypot(x - 0.65, y - 0.35) < 0.2, np.nan, -((x - 0.7) ** 2) - (y - 0.3) ** 2)

    assert len(Study(ranges("xy")).run(pocket, 30).failed) <= 10


def test_failures_at_random_do_not_hold_the_search_back():
    random = np.random.default_rng(0)
    study = Study(ranges("abc"))
    study.run(lambda *x: np.where(random.random() < 0.25, np.nan, -sum((column - 0.7) ** 2 for column in x)), 25)
    assert study.results["result"].max() > -0.002


def test_with_only_failures_the_search_moves_on():
    study = Study(ranges("ab")).run(lambda a, b: np.nan * a, 6)
    assert pdist(study.failed).min() > 0.15


def gaps(rows):
    """From each row to the nearest other."""
    return np.sort(cdist(rows, rows))[:, 1]


def test_a_plate_of_96_does_not_pile_up_on_a_known_optimum():
    rows = np.random.default_rng(0).random((24, 4))
    merit = -((rows - 0.4) ** 2).sum(axis=1)
    plate = Study(ranges("abcd")).tell(rows[merit.argsort()], result=np.sort(merit)).ask(96)
    assert len(plate) == 96
    assert (gaps(plate) > 0.03).mean() > 0.7


def test_a_plate_of_96_is_diverse_after_a_batch_of_results():
    assert np.median(gaps(started(ranges("abcd"), 24).ask(96))) > 0.03


def test_beside_a_crowd_of_pending_trials_a_batch_is_spread_and_better_than_chance():
    study = started(ranges("abcd"), 80)
    pending = study.ask(600, strategy="random")
    batch = study.ask(40, pending=study.table(pending))
    assert len(batch) == 40
    assert min(pdist(batch).min(), cdist(batch, pending).min()) > 0.02
    assert np.median(waves(*batch.T)) > np.quantile(waves(*pending.T), 0.9)


def test_a_plate_of_384_is_diverse_and_all_new():
    study = started([*ranges("abc", step=0.1), {"name": "d", "choices": list("pqrs")}], 24)
    plate = study.ask(384)
    assert len(np.unique(np.vstack([plate, study.rows]), axis=0)) == 384 + 24
    assert plate.std(axis=0).min() > 0.1


@pytest.mark.parametrize("strategy", ["default", "random"])
@pytest.mark.parametrize("results", [0, 12])
def test_a_plate_shares_one_parameter_and_keeps_a_fixed_one(strategy, results):
    parameters = [*ranges("t", 30, 110, shared=True), *ranges("abch")]
    fields = {"constraints": ["a + b + c + h == 1"]}
    study = started(parameters, results, **fields) if results else Study(parameters, **fields)
    plate = study.ask(12, fixed=values(h=0.37), strategy=strategy)
    assert [len(set(column)) for column in plate.T[[0, 4]]] == [1, 1]
    assert plate[0, 4] == 0.37
    assert len(np.unique(plate, axis=0)) == 12
    np.testing.assert_allclose(plate[:, 1:].sum(axis=1), 1, atol=1e-9)


def test_the_optimiser_chooses_the_shared_value():
    study = Study([*ranges("t", shared=True), *ranges("a")])
    rows = np.random.default_rng(0).random((15, 2))
    assert study.tell(rows, result=-((rows - [0.8, 0.3]) ** 2).sum(axis=1)).ask(4)[:, 0] == pytest.approx(0.8, abs=0.05)


def test_a_fixed_value_gets_the_setting_that_suits_it():
    study, rows = Study(ranges("ha")), np.random.default_rng(0).random((30, 2))
    study.tell(rows, result=rows[:, 0] - 4 * (rows[:, 1] - rows[:, 0]) ** 2)
    for _ in range(4):
        assert study.ask(fixed=values(h=0.2))[0, 1] == pytest.approx(0.2, abs=0.05)


def test_a_target_is_hit():
    study = Study(ranges("ab"), [{"name": "result", "target": 7}]).run(lambda a, b: 10 * a**2 + 3 * b, 12)
    assert np.abs(study.results["result"] - 7).min() < 0.02


@pytest.mark.parametrize(
    ("constraint", "low", "high"), [("abs(size - 0.49) <= 0.01", 0.48, 0.5), ("size <= 0.02", 0, 0.02)]
)
def test_the_best_that_keeps_a_constraint_on_results_is_found(constraint, low, high):
    study = Study(ranges("ab"), results=["size"], constraints=[constraint])
    result, size = study.run(lambda a, b: {"result": a + b, "size": a**2 + b**2}, 16).results.values()
    assert result[(low <= size) & (size <= high)].max() > np.sqrt(2 * high) - 0.02


def test_two_objectives_cover_their_front():
    study = Study(ranges("ab"), goals("uv")).run(lambda a, b: {"u": a**2 + b**2, "v": (a - 1) ** 2 + b**2}, 18)
    results = np.column_stack(list(study.results.values())).clip(max=1.1)
    u, v = results[objectives.front(-results)].T
    assert np.diff([*u, 1.1]) @ (1.1 - v) > 0.93 * (1.1**2 - 1 / 6)  # the true front's hypervolume


def test_six_objectives_with_gaps_in_their_results():
    random = np.random.default_rng(0)
    rows = random.random((300, 3))
    results = np.where(random.random((6, 300)) < 0.9, np.nan, cdist(random.random((6, 3)), rows))
    study = Study(ranges("abc"), goals("uvwxyz")).tell(rows, **dict(zip("uvwxyz", results, strict=True)))
    assert len(np.unique(study.ask(2), axis=0)) == 2
