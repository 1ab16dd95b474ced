from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.harness.contenders import AX
from benchmarks.harness.curves import curves, drive
from benchmarks.harness.problems import Problem, best_so_far, minimising
from benchmarks.problems import bbob

SLOPE = Problem(
    "slope", minimising([(0.0, 1.0)], budget=6), lambda setting: {"y": setting["x0"]}, best_so_far(lambda t: t["y"])
).seeded(0)


class Halving:
    """A contender, and its optimiser, that tries 1, 1/2, 1/4 and so on."""

    name = "halving"

    def __init__(self, folder=None):
        self.folder, self.told, self.runs = lambda: folder, [], 0

    def open(self):
        return nullcontext(self.start)

    def start(self, _):
        self.told, self.runs = [], self.runs + 1
        return self

    def ask(self, count):
        return [{"x0": 0.5 ** (len(self.told) + index)} for index in range(count)]

    def tell(self, results):
        self.told += [each["y"] for each in results]


def test_noise_reaches_the_contender_but_not_the_curve():
    contender = Halving()
    curve = drive(contender, replace(SLOPE, noise=0.1))
    assert curve == [0.5**index for index in range(6)]
    assert np.subtract(contender.told, curve) == pytest.approx(np.random.default_rng(0).normal(0, 0.1, 6))


def test_a_run_ends_with_the_batch_that_has_enough():
    assert drive(Halving(), replace(SLOPE, batch=2, enough=0.25)) == [1, 0.5, 0.25, 0.125]


def test_only_missing_runs_are_started_and_only_if_asked_for(tmp_path):
    contender, problems = Halving(tmp_path), [SLOPE, SLOPE.seeded(1)]
    (first,) = curves(contender, "suite", problems[:1], run=["halving"], jobs=1)
    assert curves(contender, "suite", problems, run=["none"], jobs=1) == [first, None]
    assert curves(contender, "suite", problems, run=["halving"], jobs=1) == [[0.5**index for index in range(6)]] * 2
    assert contender.runs == 2


def test_a_changed_problem_has_another_key():
    changes = [{"batch": 2}, {"noise": 0.1}, {"source": "x"}, {"campaign": SLOPE.campaign | {"budget": 7}}, {}]
    assert len({replace(SLOPE, **change).key() for change in changes}) == len(changes)


def test_the_committed_curves_still_match_their_problems():
    (curve,) = curves(AX, "bbob", bbob.suite([1])[:1], run=["none"], jobs=1)
    assert len(curve) == bbob.BUDGET
