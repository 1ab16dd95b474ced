"""A cheap function for timings. Every parameter matters, unequally, and the best point is off centre."""

import math
from dataclasses import replace

from benchmarks.harness.optimiser import Results, Setting
from benchmarks.harness.problems import Problem, best_so_far, minimising, point


def rippled_bowl(dimensions: int) -> Problem:
    def evaluate(setting: Setting) -> Results:
        offsets = [x - 0.2 - 0.6 * index / dimensions for index, x in enumerate(point(setting))]
        return {"y": sum((1 + index % 3) * x**2 - 0.1 * math.cos(12 * x) for index, x in enumerate(offsets))}

    judge = best_so_far(lambda trial: trial["y"] + 0.1 * dimensions)
    return Problem(f"rippled-bowl-{dimensions}", minimising([(0.0, 1.0)] * dimensions), evaluate, judge)


def two_bowls(dimensions: int) -> Problem:
    """The second objective is the first in a mirror."""
    bowl = rippled_bowl(dimensions)

    def evaluate(setting: Setting) -> Results:
        return bowl.evaluate(setting) | {"z": bowl.evaluate({name: 1 - x for name, x in setting.items()})["y"]}

    return replace(bowl, campaign=minimising([(0.0, 1.0)] * dimensions, ("y", "z")), evaluate=evaluate)


def constrained_bowl(dimensions: int) -> Problem:
    """One constraint on parameters and one on a result, each of which leaves most of the box."""
    both = two_bowls(dimensions)
    constraints = ["x0 + x1 <= 1.5", f"z <= {dimensions / 4}"]
    return replace(both, campaign=minimising([(0.0, 1.0)] * dimensions, results=["z"], constraints=constraints))
