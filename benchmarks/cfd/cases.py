"""The validation cases, with their references. docs/solver.md gives the sources."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from benchmarks.cfd import flows, fronts
from benchmarks.cfd.solver import Solver


@dataclass(frozen=True)
class Case:
    name: str
    measure: Callable[[Solver, int], dict[str, float]]
    meshes: tuple[int, int, int]  # cells in a unit of length, in a fixed ratio
    references: dict[str, tuple[float, float]]  # each value, and its relative tolerance


def observed_order(meshes: tuple[int, int, int], values: list[float]) -> float | None:
    """From the values alone, so that a reference's own error plays no part. None unless they move one way."""
    first, second = values[1] - values[0], values[2] - values[1]
    return math.log(first / second) / math.log(meshes[2] / meshes[1]) if first * second > 0 else None


def _cavity(reynolds: int, meshes: tuple[int, int, int], *extrema: float) -> Case:
    names = ("lowest u", "highest v", "lowest v")
    references = {name: (value, 0.01) for name, value in zip(names, extrema, strict=True)}
    return Case(f"Cavity, Re {reynolds}", partial(flows.cavity, reynolds=reynolds), meshes, references)


def _front(name: str, exact: float, damkohler: float, loading: float, angle: float) -> Case:
    measure = partial(fronts.planar_front, damkohler=damkohler, loading=loading, angle=angle)
    return Case(f"{name}, {angle}°", measure, (36, 54, 81), {"thickness": (exact, 0.01)})


def cases() -> dict[str, list[Case]]:
    """By the part of the benchmark that runs them."""
    shedding = {name: (value, flows.SHEDDING_TOLERANCES[name]) for name, value in flows.SHEDDING.items()}
    rotating = {"mean lift": (-2.4881, 0.03), "mean drag": (1.1040, 0.03)}
    oscillating = {"drag coefficient": (2.09, 0.03), "added mass": (1.45, 0.03)}
    couette = {"torque": (4 * math.pi / 3, 0.02), "wall shear": (8 / 3, 0.02)}
    disc = dict.fromkeys(["area on the mesh", "area of the outline"], (0.0582207, 0.01))
    return {
        "cavity": [
            _cavity(100, (20, 40, 80), -0.2140424, 0.1795728, -0.2538030),
            _cavity(1000, (48, 96, 192), -0.3885698, 0.3769447, -0.5270771),
        ],
        "channel": [
            Case("Schäfer-Turek 2D-1", flows.steady_channel, (12, 18, 27), {"drag": (5.57953523, 0.01)}),
            Case("Schäfer-Turek 2D-2", flows.shedding_channel, (16, 24, 36), shedding),
        ],
        "rotating": [Case("Rotating cylinder", flows.rotating_cylinder, (16, 24, 36), rotating)],
        "oscillating": [Case("Oscillating cylinder", flows.oscillating_cylinder, (16, 24, 36), oscillating)],
        "couette": [Case("Taylor-Couette", flows.couette, (16, 24, 36), couette)],
        "sherwood": [
            Case(
                f"Cylinder, Re {reynolds}",
                partial(fronts.sherwood, reynolds=reynolds),
                (12, 18, 27),
                {"Sherwood number": (published, 0.03)},
            )
            for reynolds, published in ((20, 2.4653), (40, 3.2825))
        ],
        "fronts": [
            _front("Instant front, c0 0.1", fronts.instant_thickness(0.1), fronts.INSTANT, 0.1, 0),
            _front("Instant front, c0 0.5", fronts.instant_thickness(0.5), fronts.INSTANT, 0.5, 30),
            _front("Thin front, Da 10", fronts.thin_thickness(10, 0.004), 10, 0.004, 0),
            _front("Thick front, Da 10", fronts.integrated_thickness(10, 0.5), 10, 0.5, 30),
        ],
        "zalesak": [Case("Zalesak's disc", fronts.zalesak, (44, 66, 99), disc)],
    }
