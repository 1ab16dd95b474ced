"""What must not change a result."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.cfd.flows import SHIFTS
from benchmarks.cfd.shapes import CIRCLE, ELLIPSE, SQUARE
from benchmarks.cfd.solver import Output, Solver

COMPOUND = {"spin": 0.5, "heave": 0.25}


def imbalance(output: Output) -> float:
    """The particles that are unaccounted for, as a share of those that stuck."""
    return abs(output["checks"]["unbalanced"]) / output["checks"]["deposited"]


def unevenness(solver: Solver, **groups: dict[str, Any]) -> float:
    """With next to no sticking: with none, the solver would not carry the particles at all."""
    checks = solver.run(ELLIPSE, motion=COMPOUND, particles={"damkohler": 1e-12}, **groups)["checks"]
    return max(checks["highest_concentration"] - 1, 1 - checks["lowest_concentration"])


def spread(outputs: list[Output]) -> float:
    """The range of the objective, over its mean."""
    rates = [output["results"]["deposition_rate"] for output in outputs]
    return float(np.ptp(rates) / np.mean(rates))


def invariances(solver: Solver, mesh: dict[str, Any]) -> Iterator[tuple[str, float, float | None]]:
    """Each one's name, its error and its tolerance, over whole runs with the default physics."""
    time = {"unit": 2}
    moving = solver.run(ELLIPSE, mesh=mesh, motion=COMPOUND, time=time)
    yield "Mass unaccounted for", imbalance(moving), 0.001
    yield "Mass put back at the wall", abs(moving["checks"]["corrected"]) / moving["checks"]["deposited"], None
    yield "Change in a uniform concentration", unevenness(solver, mesh=mesh, time=time), 0.001
    turned = [solver.run(CIRCLE, mesh=mesh, motion={"spin": 1, "angle": angle}, time=time) for angle in (0, 17, 45)]
    yield "Starting angle of a rotating circle", spread(turned), 0.001
    for name, outline, motion in (
        ("circle", CIRCLE, {}),
        ("square", SQUARE, {}),
        ("moving ellipse", ELLIPSE, COMPOUND),
    ):
        shifted = [solver.run(outline, mesh=mesh | {"shift": shift}, motion=motion, time=time) for shift in SHIFTS]
        yield f"Sub-cell shifts of a {name}", spread(shifted), 0.005
