"""CPU time beside OpenFOAM's, the cost of each resolution, and how well the cheapest one ranks shapes."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from scipy.stats import spearmanr

from benchmarks.cfd import flows
from benchmarks.cfd.invariances import COMPOUND
from benchmarks.cfd.shapes import ELLIPSE, varied
from benchmarks.cfd.solver import ONE_THREAD, Array, Output, Solver
from benchmarks.harness.report import Report, note
from leadline_services.simulation.simulators.deposition import RESOLUTIONS

CHEAPEST = {"cells": 23, "stretch": 1.06, "wake": 0}  # tuned against the known answer, as OpenFOAM's case is
SECONDS_PER_UNIT = 0.1  # D/U in Schäfer and Turek's channel
DURATION = 50  # in D/U
PRESSURE_FLOOR = "10-11"  # ns per cell per step for three FFT solves alone, on a 2.6 GHz Xeon
TARGET_SECONDS = {"draft": 4, "standard": 20}
TARGET_MEGABYTES = 100
SHAPES = 20


def mesh_of(resolution: str) -> dict[str, Any]:
    return {name.removeprefix("mesh%"): value for name, value in RESOLUTIONS[resolution].items()}


def against_openfoam(report: Report, solver: Solver, case: Path, installed: Path) -> None:
    """Neither side's runs are kept, so that both are timed now."""
    outputs = [
        flows.run_shedding(Solver(solver.program), CHEAPEST | {"shift": shift}, DURATION) for shift in flows.SHIFTS
    ]
    command = ["micromamba", "run", "--prefix", installed, sys.executable, case / "run"]
    peer = json.loads(subprocess.run(command, env=ONE_THREAD, check=True, stdout=subprocess.PIPE).stdout)
    for (name, reference), key in zip(flows.SHEDDING.items(), ("strouhal", "drag_max", "lift_max"), strict=True):
        worst = max((flows.last_cycles(output)[name] for output in outputs), key=lambda value: abs(value - reference))
        error, tolerance = worst / reference - 1, flows.SHEDDING_TOLERANCES[name]
        cells = (f"{worst:.5g}", f"{reference:.5g}", f"{error:+.2%}", "")
        report.check("2D-2, worst of 4 shifts", name, *cells, target=f"{tolerance:.0%}", met=abs(error) <= tolerance)
        report.row("2D-2, OpenFOAM", name, "", "", f"{peer[f'{key}_error']:+.2%}")
    slowest = max(outputs, key=lambda output: output["checks"]["cpu_seconds"])
    ours = slowest["checks"]["cpu_seconds"] / (DURATION * SECONDS_PER_UNIT)
    theirs = peer["cpu_seconds_per_simulated_second"]
    cells = ("CPU s per simulated s", f"{ours:.3f}", f"{theirs:.3f}", f"1/{theirs / ours:.1f}", "")
    report.check("2D-2 against OpenFOAM", *cells, target="1/4", met=ours <= theirs / 4)
    report.row("2D-2 against the FFT floor", "ns per cell per step", _nanoseconds(slowest), PRESSURE_FLOOR)


def costs(report: Report, solver: Solver) -> None:
    """Timed now, never read from a kept run."""
    for resolution in RESOLUTIONS:
        output = _whole_run(Solver(solver.program), ELLIPSE, resolution)
        name, seconds, size = f"100 s at {resolution}", output["checks"]["cpu_seconds"], output["peak_megabytes"]
        if limit := TARGET_SECONDS.get(resolution):
            report.check(name, "CPU s", f"{seconds:.2f}", "", "", "", target=str(limit), met=seconds <= limit)
        else:
            report.row(name, "CPU s", f"{seconds:.2f}")
        met = size < TARGET_MEGABYTES
        report.check(name, "peak MB", f"{size:.0f}", "", "", "", target=str(TARGET_MEGABYTES), met=met)
        report.row(name, "ns per cell per step", _nanoseconds(output))
        report.row(name, "deposition rate", f"{output['results']['deposition_rate']:.5f}")


def ranking(report: Report, solver: Solver) -> None:
    rates = []
    for number, shape in enumerate(varied(SHAPES), 1):
        note(f"shape {number} of {SHAPES}")
        rates.append([_whole_run(solver, shape, name)["results"]["deposition_rate"] for name in ("draft", "fine")])
    correlation = spearmanr(rates).statistic
    cells = ("rank correlation", f"{correlation:.3f}", "", "", "")
    report.check(f"draft and fine, {SHAPES} shapes", *cells, target="0.9", met=correlation >= 0.9)


def _whole_run(solver: Solver, outline: Array, resolution: str) -> Output:
    return solver.run(outline, mesh=mesh_of(resolution), motion=COMPOUND, time={"unit": 2})


def _nanoseconds(output: Output) -> str:
    checks = output["checks"]
    return f"{1e9 * checks['cpu_seconds'] / checks['cells'] / checks['steps']:.0f}"
