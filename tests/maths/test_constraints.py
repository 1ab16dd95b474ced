"""Constraints on parameters hold for every proposal, however it is made."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from tests.support.maths import Study, ranges

SOLVENT = {"name": "solvent", "choices": ["water", "THF", "DMF"]}


def total(names):
    return " + ".join(names)


def near(values, target):
    return np.abs(values - target) <= 1e-9


# Parameters, constraints, and the same constraints on rows x.
PROBLEMS = {
    "case 4": (ranges("abcdefghij"), [f"{total('abcdefghij')} <= 1"], lambda x: x.sum(1) <= 1 + 1e-11),
    "case 5": (ranges("abc", high=100), ["a + b + c == 100"], lambda x: near(x.sum(1), 100)),
    "small grid": (ranges("abc", step=0.1), ["a + b + c == 1"], lambda x: near(x.sum(1), 1)),
    "large grid": (ranges("abcdefgh", step=0.05), [f"{total('abcdefgh')} == 1"], lambda x: near(x.sum(1), 1)),
    "weighted": (ranges("abc"), ["2*a + 3*b - c == 1.7"], lambda x: near(x @ [2, 3, -1], 1.7)),
    "weighted grid": (
        ranges("abcd", high=30, step=1),
        ["3*a + 5*b + 7*c + d == 100"],
        lambda x: x @ [3, 5, 7, 1] == 100,
    ),
    "sphere": (ranges("abc", low=-1), ["a^2 + b^2 + c^2 == 1"], lambda x: near((x**2).sum(1), 1)),
    "log": (
        ranges("ab", 1e-4, 100, log=True),
        ["a * b == 0.01", "a < b"],
        lambda x: near(x.prod(1), 0.01) & (x[:, 0] < x[:, 1]),
    ),
    "half on a grid": ([*ranges("a", step=0.1), *ranges("bc")], ["a + b + c == 1"], lambda x: near(x.sum(1), 1)),
    "rule": (
        [SOLVENT, *ranges("t", 20, 200)],
        ["solvent != 'water' or t <= 100"],
        lambda x: (x[:, 0] > 0) | (x[:, 1] <= 100),
    ),
    "2 of 4": (ranges("abcd"), ["count(a, b, c, d) <= 2"], lambda x: (x > 0).sum(1) <= 2),
    "3 of 6 in a mixture": (
        ranges("abcdef"),
        ["count(a, b, c, d, e, f) <= 3", f"{total('abcdef')} == 1"],
        lambda x: ((x > 0).sum(1) <= 3) & near(x.sum(1), 1),
    ),
    "2 of 6 on a grid": (
        ranges("abcdef", step=0.05),
        [f"2 >= {total(f'({name} > 0)' for name in 'abcdef')}", f"{total('abcdef')} == 1"],
        lambda x: ((x > 0).sum(1) <= 2) & near(x.sum(1), 1),
    ),
    "none or enough": (
        ranges("abc"),
        [*(f"{name} == 0 or {name} >= 0.2" for name in "abc"), "a + b + c == 1"],
        lambda x: ((x == 0) | (x >= 0.2 - 1e-11)).all(1) & near(x.sum(1), 1),
    ),
}


def bowl(study, rows):
    return -((study.space.to_points(rows) - np.linspace(0.1, 0.9, rows.shape[1])) ** 2).sum(axis=1)


def assert_sound(study, rows):
    assert study.space.contains(rows).all()
    assert len(np.unique(rows, axis=0)) == len(rows)


@pytest.mark.parametrize("problem", PROBLEMS)
def test_designs_draws_and_a_models_proposals_keep_the_constraints(problem):
    parameters, constraints, holds = PROBLEMS[problem]
    study = Study(parameters, constraints=constraints)
    design = study.ask(12)
    drawn = study.ask(20, strategy="random", tried=study.table(design))
    learnt = study.tell(design, result=bowl(study, design)).ask(2, tried=study.table(drawn))
    rows = np.vstack([design, drawn, learnt])
    assert len(rows) == 34
    assert holds(rows).all()
    assert_sound(study, rows)


@pytest.mark.parametrize(("names", "sign"), [("abcdefghij", "<="), ("abc", "=="), ("abcdefgh", "==")])
def test_a_mixture_is_covered_as_a_dirichlet_covers_it(names, sign):
    study = Study(ranges(names), constraints=[f"{total(names)} {sign} 1"])
    share = stats.beta(1, len(names) - (sign == "=="))
    assert stats.kstest(study.ask(300, strategy="random").ravel(), share.cdf).statistic < 0.04
    design = study.ask(30)
    assert design.std(axis=0).min() > 0.6 * share.std()
    assert design.mean() == pytest.approx(share.mean(), rel=0.1)


@pytest.mark.parametrize(
    ("parameters", "constraints", "function", "best"),
    [
        (
            ranges("abc"),
            ["a + b + c == 1"],
            lambda a, b, c: -((a - 0.6) ** 2) - (b - 0.6) ** 2 - (c - 0.1) ** 2,
            [0.5, 0.5, 0],
        ),
        (ranges("ab"), ["a^2 + b^2 <= 1"], lambda a, b: 3 * a + 4 * b, [0.6, 0.8]),
        ([SOLVENT, *ranges("t")], ["solvent != 'water' or t <= 0.6"], lambda s, t: t + (s == 0), [0, 0.6]),
        (ranges("abcd"), ["count(a, b, c, d) <= 2"], lambda a, b, c, d: a + 4 * b + 2 * c + 3 * d, [0, 1, 0, 1]),
    ],
)
def test_an_optimum_on_the_edge_is_found(parameters, constraints, function, best):
    study = Study(parameters, constraints=constraints).run(function, 1, 6).run(function, 6)
    np.testing.assert_allclose(study.rows[study.results["result"].argmax()], best, atol=0.02)


def test_a_choice_that_needs_an_exact_value_is_still_proposed():
    rows = Study([SOLVENT, *ranges("t", 20, 200)], constraints=["solvent != 'water' or t == 50"]).ask(20)
    assert near(rows[rows[:, 0] == 0, 1], 50).tolist() == [True]


@pytest.mark.parametrize(
    ("parameters", "constraints"),
    [
        (ranges("abcdefghij"), [f"{total('abcdefghij')} >= 11"]),
        (ranges("ab"), ["a + b == 1", "a + b == 1.5"]),
        (ranges("abcdefgh", step=0.05), [f"{total('abcdefgh')} == 1.01"]),
        (ranges("abcd"), ["count(a, b, c, d) <= 2", "a + b + c + d >= 2.5"]),
        (ranges("ab"), ["sqrt(-1 - a) < b"]),
    ],
)
def test_an_infeasible_system_gives_nothing(parameters, constraints):
    assert len(Study(parameters, constraints=constraints).ask()) == 0


@pytest.mark.parametrize("strategy", ["default", "random"])
@pytest.mark.parametrize(("step", "amount", "count"), [(0.25, 1, 15), (0.02, 0.08, 15), (0.001, 0.004, 15)])
def test_a_constrained_grid_is_used_up(strategy, step, amount, count):
    study = Study(ranges("abc", step=step), constraints=[f"a + b + c == {amount}"], strategy=strategy)
    first = study.ask(12)
    rows = np.vstack([first, study.tell(first, result=bowl(study, first)).ask(5)])
    assert len(rows) == count
    assert_sound(study, rows)


def test_only_candidates_that_are_inside_allowed_and_new_are_proposed():
    study = Study(ranges("ab"), constraints=["a <= b"])
    listed = np.array([[0, 0.1], [0, 0.1], [0.2, 0.9], [0.5, 0.4], [0.5, 2], [0.3, 0.3], [0.7, 0.8], [0.1, 1]])
    first = study.ask(3, candidates=study.table(listed))
    rest = study.tell(first, result=first[:, 0]).ask(9, candidates=study.table(listed))
    assert sorted([*first.tolist(), *rest.tolist()]) == sorted(listed[[0, 2, 5, 6, 7]].tolist())


def test_the_best_of_20000_candidates_is_soon_found():
    study, listed = Study(ranges("abc")), np.random.default_rng(0).random((20_000, 3))
    study.tell(listed[:30], result=bowl(study, listed[:30]))
    assert bowl(study, study.ask(2, candidates=study.table(listed))).max() >= np.sort(bowl(study, listed))[-5]


KINDS = [
    {"min": -3.1, "max": 0.3},
    {"min": 0.1, "max": 5, "log": True},
    {"min": 0, "max": 1, "step": 0.3},
    {"values": [-1, 0.057, 2]},
]


@settings(max_examples=12)
@given(
    st.lists(st.sampled_from(KINDS), min_size=3, max_size=3), st.sampled_from(["<=", ">=", "=="]), st.integers(0, 999)
)
def test_every_proposal_is_inside_allowed_and_new(kinds, sign, seed):
    parameters = [{"name": name, **kind} for name, kind in zip("abc", kinds, strict=True)]
    (witness,) = Study(parameters, strategy="random", seed=seed).ask()
    bound = float(witness @ [1, 2, -1])
    study = Study(parameters, constraints=[f"a + 2 * b - c {sign} {bound!r}"], seed=seed)
    first = study.ask(4)
    rows = np.vstack([first, study.tell(first, result=bowl(study, first)).ask()])
    excess = rows @ [1, 2, -1] - bound
    assert {"<=": excess, ">=": -excess, "==": abs(excess)}[sign].max() < 1e-9
    assert_sound(study, rows)
