"""Flows whose answers are known. Each function runs one on a mesh of `cells` in a unit of length."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import CubicSpline

from benchmarks.cfd.shapes import CIRCLE
from benchmarks.cfd.solver import Array, Output, Solver

NO_PARTICLES = {"damkohler": 0, "loading": 0}
CHANNEL = {"kind": "channel", "left": -2, "right": 20, "bottom": -2, "top": 2.1}
FAR_SIDES = {"left": -40, "right": 40, "bottom": -40, "top": 40}
SHIFTS = ((0, 0), (0.5, 0.25), (0.25, 0.5), (0.75, 0.75))  # in cells
SHEDDING = {"Strouhal number": 0.30184, "peak drag": 3.22739, "peak lift": 0.98657}  # FeatFlow's, for 2D-2
SHEDDING_TOLERANCES = {"Strouhal number": 0.02, "peak drag": 0.02, "peak lift": 0.05}


def refined(cells: float, growth: float = 2, wake: float = 0.5) -> dict[str, float]:
    """A mesh whose far field is refined in step with its fine cells, so that errors fall at one order."""
    return {"cells": cells, "stretch": 1 + growth / cells, "wake": wake}


def cavity(solver: Solver, cells: int, reynolds: float) -> dict[str, float]:
    output = solver.run(
        None,
        domain={"kind": "box", "left": 0, "right": 1, "bottom": 0, "top": 1},
        mesh={"cells": cells},
        flow={"reynolds": reynolds, "stream": 0, "lid": 1},
        time={"duration": 12 + 0.033 * reynolds, "window": 1},
        output={"vtk": "fields.vtk"},
    )
    velocity = np.reshape(output["vtk"]["velocity"], (cells, cells, 3))
    # A cell holds the mean of two faces, so an alternating sum from the wall gives the face in the middle.
    weights = 2 * (-1.0) ** np.arange(cells // 2)[::-1]
    u, v = velocity[:, : cells // 2, 0] @ weights, weights @ velocity[: cells // 2, :, 1]
    return {"lowest u": -_peak(-u), "highest v": _peak(v), "lowest v": -_peak(-v)}


def steady_channel(solver: Solver, cells: float) -> dict[str, float]:
    output = solver.run(
        CIRCLE,
        domain=CHANNEL,
        mesh=refined(cells),
        flow={"reynolds": 20},
        particles=NO_PARTICLES,
        time={"duration": 15, "window": 1},
    )
    return {"drag": output["results"]["drag"]}


def run_shedding(solver: Solver, mesh: dict[str, float | Sequence[float]], duration: float = 50) -> Output:
    return solver.run(
        CIRCLE,
        domain=CHANNEL,
        mesh=mesh,
        particles=NO_PARTICLES,
        time={"duration": duration},
        output={"samples": round(20 * duration)},
    )


def last_cycles(output: Output) -> dict[str, float]:
    time, drag, lift = (np.array(output["history"][name]) for name in ("time", "drag", "lift"))
    rises = _rises(time, lift)
    last = (time >= rises[-2]) & (time <= rises[-1])
    return {
        "Strouhal number": 2 / (rises[-1] - rises[-3]),
        "peak drag": _peak(drag[last]),
        "peak lift": _peak(lift[last]),
    }


def shedding_channel(solver: Solver, cells: float) -> dict[str, float]:
    return last_cycles(run_shedding(solver, refined(cells, wake=3)))


def rotating_cylinder(solver: Solver, cells: float) -> dict[str, float]:
    output = solver.run(
        CIRCLE,
        domain=FAR_SIDES,
        mesh=refined(cells, growth=2.5),
        motion={"spin": 1},
        particles=NO_PARTICLES,
        time={"duration": 55},
        output={"samples": 1000},
    )
    time, drag, lift = (np.array(output["history"][name]) for name in ("time", "drag", "lift"))
    rises = _rises(time, lift - output["results"]["lift"])
    last = (time >= rises[-3]) & (time <= rises[-1])
    return {"mean lift": lift[last].mean(), "mean drag": drag[last].mean()}


def oscillating_cylinder(solver: Solver, cells: float) -> dict[str, float]:
    """Morison's coefficients in the fourth cycle, at a Keulegan-Carpenter number of 5."""
    omega = 2 * np.pi / 5
    output = solver.run(
        CIRCLE,
        domain={"left": -20, "right": 20, "bottom": -20, "top": 20},
        mesh=refined(cells, growth=4),
        flow={"stream": 0},
        motion={"surge": 1 / omega, "frequency": 0.2},
        particles=NO_PARTICLES,
        time={"duration": 20},
        output={"samples": 400},
    )
    time, drag = (np.array(output["history"][name][-100:]) for name in ("time", "drag"))
    speed, acceleration = np.cos(omega * time), -omega * np.sin(omega * time)
    fit = np.linalg.lstsq(np.column_stack([-speed * abs(speed), -np.pi / 2 * acceleration]), drag)[0]
    return {"drag coefficient": fit[0], "added mass": fit[1]}


def couette(solver: Solver, cells: float) -> dict[str, float]:
    """Radii of 0.5 and 1, as multiples of the viscosity."""
    reynolds = 10
    results = solver.run(
        CIRCLE,
        domain={"kind": "box", "left": -1.25, "right": 1.25, "bottom": -1.25, "top": 1.25, "casing": 1},
        mesh={"cells": cells},
        flow={"reynolds": reynolds, "stream": 0},
        motion={"spin": 0.5},
        particles=NO_PARTICLES,
        time={"duration": 2.5, "window": 0.2},
    )["results"]
    return {"torque": -results["torque"] / 2 * reynolds, "wall shear": results["wall_shear"] * reynolds}


def _peak(samples: Array) -> float:
    at = np.arange(len(samples))
    return float(CubicSpline(at, samples)(np.linspace(0, at[-1], 20 * len(at))).max())


def _rises(time: Array, values: Array) -> Array:
    """When the values pass upwards through 0."""
    at = np.flatnonzero((values[:-1] < 0) & (values[1:] >= 0))
    return time[at] - values[at] * np.diff(time)[at] / np.diff(values)[at]
