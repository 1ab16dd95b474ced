"""Problems in which each trial belongs to one of several families, of unequal size and quality."""

import math
from collections.abc import Callable, Sequence

import ioh
import numpy as np

from benchmarks.harness.optimiser import Results, Setting
from benchmarks.harness.problems import Problem, best_so_far

BUDGET = 60
# A family's number of parameters, its lowest value, how far above that a typical setting lies, and its landscape.
Family = tuple[int, float, float, str]
_BBOB = {"bowl": 1, "valley": 8, "ridge": 13, "cone": 14, "rugged": 17, "peaks": 21}

LINEUPS: dict[str, Sequence[Family]] = {
    "small-is-best": [(2, 0.0, 1.0, "valley"), (6, 0.3, 1.0, "bowl"), (20, 0.4, 1.0, "bowl")],
    "large-is-best": [(2, 0.5, 1.0, "bowl"), (3, 0.4, 1.0, "rugged"), (10, 0.0, 1.0, "bowl")],
    "like-shapes": [(33, 0.2, 0.6, "bowl"), (7, 0.3, 0.6, "cone"), (8, 0.0, 0.8, "cone")],
    "poor-start": [(3, 0.0, 2.0, "ridge"), (3, 0.5, 0.3, "bowl"), (5, 0.6, 0.5, "peaks"), (4, 0.7, 0.3, "rugged")],
    "many-routes": [(2 + n % 4, 0.2 * (3 * n % 8), 1.0, kind) for n, kind in enumerate([*_BBOB, "bowl", "cone"])],
}


def _problem(name: str, functions: Sequence[Callable[..., float]], sizes: Sequence[int], **more: float) -> Problem:
    """Parameter names are unique across families, as peers need."""
    families = [
        {"name": f"f{n}", "parameters": [{"name": f"f{n}_x{k}", "min": 0.0, "max": 1.0} for k in range(size)]}
        for n, size in enumerate(sizes)
    ]

    def evaluate(setting: Setting) -> Results:
        n = int(setting["family"][1:])
        return {"y": float(functions[n](*(setting[f"f{n}_x{k}"] for k in range(sizes[n]))))}

    campaign = {"families": families, "objectives": [{"name": "y", "goal": "minimize"}], "budget": BUDGET} | more
    return Problem(name, campaign, evaluate, best_so_far(lambda trial: trial["y"]))


def _six_arms(order: Sequence[int]) -> Problem:
    """The test function of Bandit-BO (Nguyen et al., 2020), as the distance below its maximum."""

    def arm(lift: float) -> Callable[[float], float]:
        def below(share: float) -> float:
            x, shift = 12 * share - 2, 0.1 * lift
            bumps = math.exp(-((x - shift - 2) ** 2)) + math.exp(-((x - shift - 6) ** 2) / 10)
            return 3.841041 - bumps - 1 / ((x + shift) ** 2 + 1) - lift

        return below

    return _problem("six-arms", [arm(c / 2) for c in order], [1] * 6, budget=40)


def _landscape(family: Family, instance: int) -> Callable[..., float]:
    """A BBOB function, scaled by its median and flattened far above that."""
    size, lowest, typical, kind = family
    function = ioh.get_problem(_BBOB[kind], instance, size)
    median = np.median(function(np.random.default_rng(0).uniform(-5, 5, (200, size)))) - function.optimum.y
    return lambda *x: lowest + typical * math.log2(1 + (function(10 * np.array(x) - 5) - function.optimum.y) / median)


def suite(seeds: Sequence[int]) -> list[Problem]:
    """The seed also picks each landscape's instance and the order of the families."""
    problems = []
    for seed in seeds:
        random = np.random.default_rng(seed)
        problems.append(_six_arms(random.permutation(6).tolist()).seeded(seed))
        for name, lineup in LINEUPS.items():
            families = [lineup[at] for at in random.permutation(len(lineup))]
            functions = [_landscape(family, 10 * seed + n + 1) for n, family in enumerate(families)]
            problems.append(_problem(name, functions, [family[0] for family in families]).seeded(seed))
    return problems
