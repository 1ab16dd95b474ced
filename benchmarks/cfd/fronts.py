"""Transfer of particles and moving surfaces whose answers are known."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import brentq
from scipy.special import erfcx

from benchmarks.cfd.flows import FAR_SIDES, NO_PARTICLES, refined
from benchmarks.cfd.shapes import CIRCLE, SQUARE, area, slotted_disc
from benchmarks.cfd.solver import Solver

INSTANT = 1e8  # a Damköhler number at which the wall takes all that reaches it
DIFFUSIVITY = 0.01  # the fronts grow for a unit of time, so they feel 0.1 D of fluid and not the square's corners


def sherwood(solver: Solver, cells: float, reynolds: float) -> dict[str, float]:
    schmidt = 0.7
    output = solver.run(
        CIRCLE,
        domain=FAR_SIDES,
        mesh=refined(cells, growth=3),
        flow={"reynolds": reynolds},
        particles={"schmidt": schmidt, "damkohler": INSTANT, "loading": 0},
        time={"duration": 20, "window": 1},
    )
    return {"Sherwood number": output["results"]["gross_deposition"] * reynolds * schmidt / np.pi}


def planar_front(solver: Solver, cells: float, damkohler: float, loading: float, angle: float) -> dict[str, float]:
    """The deposit in the middle of a square's faces, in still fluid."""
    output = solver.run(
        SQUARE,
        domain={"kind": "box", "left": -1.6, "right": 1.6, "bottom": -1.6, "top": 1.6},
        mesh=refined(cells),
        flow={"reynolds": 1 / DIFFUSIVITY, "stream": 0},
        motion={"angle": angle},
        particles={"damkohler": damkohler, "loading": loading, "erosion": 0},
        time={"duration": 1, "window": 1},
    )
    points = (np.array(output["outline"]["x"]) + 1j * np.array(output["outline"]["y"])) * np.exp(
        -1j * np.radians(angle)
    )
    along, out = np.sort(np.abs([points.real, points.imag]), axis=0)
    return {"thickness": out[along < 0.08].mean() - 0.5}


def instant_thickness(loading: float) -> float:
    """Neumann's similarity solution."""
    return 2 * np.sqrt(DIFFUSIVITY) * brentq(lambda rate: np.sqrt(np.pi) * rate * erfcx(rate) - loading, 0, 10)


def thin_thickness(damkohler: float, loading: float) -> float:
    """Exact as the loading goes to 0."""
    depth = damkohler * np.sqrt(DIFFUSIVITY)
    return loading / damkohler * (erfcx(depth) - 1 + 2 * depth / np.sqrt(np.pi))


def integrated_thickness(damkohler: float, loading: float) -> float:
    """By finite differences in one dimension, in the frame of the front. The last unknown is the thickness."""
    nodes, spacing, sticking = 400, 0.002, damkohler * DIFFUSIVITY

    def rates(_: float, state: np.ndarray) -> np.ndarray:
        c = state[:-1]
        speed = loading * sticking * c[0]
        c = np.concatenate([[c[1] - 2 * spacing * (sticking - speed) * c[0] / DIFFUSIVITY], c, [1]])
        return np.append(DIFFUSIVITY * np.diff(c, 2) / spacing**2 + speed * (c[2:] - c[:-2]) / (2 * spacing), speed)

    return solve_ivp(rates, (0, 1), np.append(np.ones(nodes), 0), "LSODA", rtol=1e-7, atol=1e-10).y[-1, -1]


def zalesak(solver: Solver, cells: float) -> dict[str, float]:
    """After one turn."""
    output = solver.run(
        slotted_disc(),
        domain={"kind": "box", "left": -0.55, "right": 0.55, "bottom": -0.55, "top": 0.55},
        mesh={"cells": cells, "stretch": 1},
        flow={"reynolds": 200, "stream": 0},
        motion={"spin": np.pi},
        particles=NO_PARTICLES,
        time={"duration": 1, "window": 1},
    )
    return {
        "area on the mesh": output["checks"]["covered_area"],
        "area of the outline": area(np.column_stack([output["outline"]["x"], output["outline"]["y"]])),
    }
