"""Two standard problems of each kind beyond the smooth, noiseless box. None has its optimum at the centre."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import ioh
import numpy as np

from benchmarks.harness import linear
from benchmarks.harness.optimiser import Results, Setting
from benchmarks.harness.problems import Curve, Problem, Trial, best_so_far, minimising, point
from benchmarks.harness.scores import hypervolume
from benchmarks.problems import functions
from benchmarks.problems.bbob import bbob

BUDGET, CONSTRAINED_BUDGET = 40, 30
SLACK = 1e-6  # a constraint may be broken by this much, as solvers round

Bounds = Sequence[tuple[float, float]]
_UNIT = (0.0, 1.0)


def _plain(name: str, function: Callable[..., float], bounds: Bounds, optimum: float, budget: int = BUDGET) -> Problem:
    judge = best_so_far(lambda trial: trial["y"] - optimum)
    return Problem(name, minimising(bounds, budget=budget), lambda setting: {"y": function(*point(setting))}, judge)


def _hartmann(budget: int = BUDGET) -> Problem:
    return _plain("hartmann-6d", functions.hartmann, [_UNIT] * 6, functions.HARTMANN_OPTIMUM, budget)


def _hidden_hartmann(seed: int) -> Problem:
    """Only six of the 50 parameters matter."""
    active = np.random.default_rng(seed).choice(50, 6, replace=False)
    return _plain(
        *("hartmann-6-of-50d", lambda *x: functions.hartmann(*(x[index] for index in active))),
        *([_UNIT] * 50, functions.HARTMANN_OPTIMUM, 60),
    )


def _mixed(function: int, seed: int) -> Problem:
    """A BBOB function of two categories, two stepped and two continuous parameters, with its optimum on their grid."""
    landscape = ioh.get_problem(function, seed + 1, 6)
    generator = np.random.default_rng(seed)
    best = generator.choice([-4, -2, 2, 4], 6)
    hidden = [dict(zip("abcde", generator.permutation([-4, -2, 0, 2, 4]), strict=True)) for _ in range(2)]
    campaign = minimising([(-5.0, 5.0)] * 6, budget=BUDGET)
    for index, levels in enumerate(hidden):
        campaign["parameters"][index] = {"name": f"x{index}", "choices": list(levels)}
        campaign["parameters"][index + 2]["step"] = 1.0

    def evaluate(setting: Setting) -> Results:
        first, second, *numbers = point(setting)
        return {"y": landscape(np.array([hidden[0][first], hidden[1][second], *numbers]) - best + landscape.optimum.x)}

    return Problem(
        f"mixed-f{function}-6d", campaign, evaluate, best_so_far(lambda trial: trial["y"] - landscape.optimum.y)
    )


def _constrained(
    name: str, function: Callable[..., Results], bounds: Bounds, constraints: list[str], span: tuple[float, float]
) -> Problem:
    """`span` runs from the optimum to the worst value in the box, which is what an infeasible trial counts as."""
    optimum, worst = span

    def regret(trial: Trial) -> float:
        feasible = all(linear.excess(each, trial) <= SLACK for each in constraints)
        return (trial["y"] if feasible else worst) - optimum

    campaign = minimising(bounds, budget=CONSTRAINED_BUDGET, constraints=constraints)
    if others := [result for result in function(*(high for _, high in bounds)) if result != "y"]:
        campaign["results"] = others
    return Problem(name, campaign, lambda setting: function(*point(setting)), best_so_far(regret))


def _two_objectives(
    name: str, function: Callable[..., tuple[float, float]], size: int, reference: tuple[float, float], most: float
) -> Problem:
    """Regret is the hypervolume still missing from `most`. No contender is told the reference point."""

    def judge(trials: Sequence[Trial]) -> Curve:
        points = [(trial["y"], trial["z"]) for trial in trials]
        return [most - hypervolume(points[: count + 1], reference) for count in range(len(points))]

    campaign = minimising([_UNIT] * size, ("y", "z"), budget=BUDGET)
    return Problem(name, campaign, lambda setting: dict(zip("yz", function(*point(setting)), strict=True)), judge)


# For each kind, its problems given a seed. Where a BBOB function serves, the seed also picks the instance.
KINDS: dict[str, Callable[[int], list[Problem]]] = {
    "noisy": lambda _: [
        replace(_hartmann(), noise=0.1),
        replace(_plain("branin-2d", functions.branin, [(-5.0, 10.0), (0.0, 15.0)], 5 / (4 * math.pi)), noise=2.0),
    ],
    "mixed": lambda seed: [_mixed(8, seed), _mixed(17, seed)],
    "constrained-parameters": lambda _: [
        _constrained(
            *("parcel-3d", lambda *sides: {"y": -math.prod(sides)}, [(0.0, 42.0)] * 3),
            *(["x0 + 2 * x1 + 2 * x2 <= 72"], (-3456.0, 0.0)),
        ),
        _constrained(
            *("hartmann-sum-6d", lambda *x: {"y": functions.hartmann(*x)}, [_UNIT] * 6),
            *(["x0 + x1 + x2 + x3 + x4 + x5 <= 1.8"], (-3.123307, 0.0)),
        ),
    ],
    "constrained-results": lambda _: [
        _constrained("gramacy-2d", functions.gramacy, [_UNIT] * 2, ["wave <= 0", "disc <= 0"], (0.599788, 2.0)),
        _constrained(
            *("vessel-4d", functions.pressure_vessel, [(0.5, 2.0), (0.25, 2.0), (10.0, 70.0), (10.0, 200.0)]),
            *(["shell <= 0", "head <= 0", "shortfall <= 0"], (5885.332, 42_941.0)),
        ),
    ],
    "two-objective": lambda _: [
        _two_objectives("branin-currin-2d", functions.branin_currin, 2, (18.0, 6.0), 59.41),
        _two_objectives("zdt1-5d", functions.zdt1, 5, (1.1, 1.1), 1.1**2 - 1 / 3),
    ],
    "batch": lambda seed: [replace(each, batch=5) for each in (_hartmann(50), bbob(9, 4, seed + 1, budget=50))],
    "50-parameter": lambda seed: [_hidden_hartmann(seed), bbob(8, 50, seed + 1)],
}


def suite(kind: str, seeds: Sequence[int]) -> list[Problem]:
    return [problem.seeded(seed) for seed in seeds for problem in KINDS[kind](seed)]
