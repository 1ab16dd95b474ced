"""The 24 noiseless BBOB functions (Hansen et al., 2009), from the package ioh. An instance moves and turns one."""

import ioh

from benchmarks.harness.problems import Problem, best_so_far, minimising, point

BUDGET = 60


def bbob(function: int, dimensions: int, instance: int, *, budget: int = BUDGET) -> Problem:
    landscape = ioh.get_problem(function, instance, dimensions)
    return Problem(
        f"bbob-f{function}-{dimensions}d",
        minimising([(-5.0, 5.0)] * dimensions, budget=budget),
        lambda setting: {"y": landscape(point(setting))},
        best_so_far(lambda trial: trial["y"] - landscape.optimum.y),
    ).seeded(100 * instance + function)  # so that one lucky start design does not serve every function


def suite(instances: list[int]) -> list[Problem]:
    return [bbob(function, size, instance) for instance in instances for function in range(1, 25) for size in (4, 8)]
