"""The coiled reactor beside exact limits and a laboratory's table."""

import csv
import hashlib
import itertools
import json
import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer
from scipy import optimize, special, stats
from threadpoolctl import threadpool_limits

from benchmarks.harness import CACHE
from benchmarks.harness.report import Report, note
from leadline_services.simulation.reactor import coil as model
from leadline_services.simulation.reactor.coil import Coil
from leadline_services.simulation.simulators.coiled_reactor import SETTINGS

TABLE = "coil_lab/data.csv"
TOLERANCE, TARGET_CORRELATION = 0.03, 0.73
FAST = 30  # the Reynolds number from which the target holds
JUDGED, FITTED, FITTED_DESIGN = (60, 20), (30, 15), "R1"  # fast rows, and slow ones
FIT_SIZE, FIT_STROKES, FIT_EDDIES = 9, (0, 0.6, 0.8, 1), (5e-4, 1e-3, 2e-3)
RIG = {name: SETTINGS[name].default for name in ("lost_stroke", "eddy_mixing", "end_spread")}

# A radius of 1 mm makes the results equal to the equations' own numbers. The length lets the start be forgotten.
STRAIGHT = Coil(10, 0, 1, coil_radius=1e12, pitch=0, tube_diameter=2, length=1e7, schmidt=1000)


def shear_dispersion(coil: Coil) -> float:
    return model.solve(coil).results["dispersion"] - 1 / coil.schmidt


def taylor_aris(schmidt: float) -> tuple[float, float]:
    solved = model.solve(replace(STRAIGHT, schmidt=schmidt)).results["dispersion"]
    return solved, 1 / schmidt + (STRAIGHT.reynolds / 2) ** 2 * schmidt / 48


def watson(womersley: float, schmidt: float) -> tuple[float, float]:
    """The dispersion that a swing of 1 mm adds, from a series in the disc's modes of diffusion."""
    frequency = womersley**2 / (2 * math.pi)
    coil = replace(STRAIGHT, reynolds=1e-6, length=0.1, amplitude=1, frequency=frequency, schmidt=schmidt)
    roots, wave = special.jn_zeros(1, 2000), 1j**1.5 * womersley
    shares = 2 * wave * special.jv(1, wave) / (special.jv(2, wave) * (wave**2 - roots**2))
    factor = np.sum(abs(shares) ** 2 * roots**2 / (roots**4 + womersley**4 * schmidt**2)) / 2
    return shear_dispersion(coil), factor * womersley**4 * schmidt


def dean() -> tuple[float, float]:
    coil, r = replace(STRAIGHT, coil_radius=100), np.array([0.5])
    solution = model.solve(coil)
    solved = solution.disc.stream.at(solution.cycle.stream[0], r, np.array([math.pi / 2]))
    return solved.item(), (coil.reynolds**2 / coil.coil_radius / 288 * r * (1 - r**2) ** 2 * (4 - r**2)).item()


def dispersion_ratio(mixing: float) -> float:
    """A steady coil's over a straight tube's, where `mixing` is De^2 Sc."""
    coil = replace(STRAIGHT, coil_radius=STRAIGHT.reynolds**2 * STRAIGHT.schmidt / mixing)
    return shear_dispersion(coil) / shear_dispersion(STRAIGHT)


LIMITS: dict[str, Callable[[], tuple[float, float]]] = {  # each gives the solver's value, then the exact one
    **{f"Taylor-Aris, Sc {schmidt}": partial(taylor_aris, schmidt) for schmidt in (1, 520)},
    **{f"Watson, Wo {wo}, Sc {sc}": partial(watson, wo, sc) for wo, sc in ((1, 1), (10, 1), (3, 1000), (18, 520))},
    "Dean, stream function": dean,
    "Erdogan-Chatwin, fall in dispersion": lambda: (1 - dispersion_ratio(30), 2.346e-6 * 30**2),
}


class Row(NamedTuple):
    design: str
    coil: Coil
    tanks: float


def reactor(
    data: Annotated[Path, typer.Argument(help=f"The folder that holds {TABLE}.")],
    every_row: Annotated[bool, typer.Option(help="Judge on every row that the fit left, not on a sample.")] = False,
    fit: Annotated[bool, typer.Option(help="Also fit the rig's three constants again, and show them.")] = False,
) -> None:
    """The coiled reactor's error in exact limits, and its rank correlation with a laboratory's table."""
    if not (data / TABLE).is_file():
        raise typer.BadParameter(f"{data} has no {TABLE}; name the folder with `make bench-reactor DATA=FOLDER`")
    report = Report(
        "Limits: the error against the exact value. Table: Spearman's rank correlation with the measured tanks in "
        "series, with its 95% bootstrap interval, and the median factor between the two, on rows held out from the "
        "fit. Bare means no fitted constant.",
        *("Case", "Rows", "Error", "Correlation"),
    )
    for name, limit in LIMITS.items():
        solved, exact = limit()
        error = solved / exact - 1
        report.check(name, "", f"{error:+.2%}", "", target=f"within {TOLERANCE:.0%}", met=abs(error) <= TOLERANCE)
    fitted, judged = split(_read(data / TABLE), every_row)
    groups = {
        f"Re ≥ {FAST}": [row for row in judged if row.coil.reynolds >= FAST],
        f"Re ≥ {FAST}, other designs": [r for r in judged if r.coil.reynolds >= FAST and r.design != FITTED_DESIGN],
        f"Re < {FAST}": [row for row in judged if row.coil.reynolds < FAST],
        "all": judged,
    }
    for (label, rig), (name, rows) in itertools.product({"default": RIG, "bare": {}}.items(), groups.items()):
        note(f"solving {label}, {name}")
        solved = np.array([_run(replace(row.coil, **rig))["tanks"] for row in rows])
        measured = [row.tanks for row in rows]
        rank, factor = stats.spearmanr(solved, measured).statistic, np.exp(np.median(abs(np.log(solved / measured))))
        draws = np.random.default_rng(0).integers(len(rows), size=(1000, len(rows)))
        ranks = [stats.spearmanr(solved[draw], np.take(measured, draw)).statistic for draw in draws]
        low, high = np.quantile(ranks, [0.025, 0.975])
        cells = (f"{label}: {name}", str(len(rows)), f"factor {factor:.2f}", f"{rank:.2f} ({low:.2f} to {high:.2f})")
        if rig and name == f"Re ≥ {FAST}":
            report.check(*cells, target=f"> {TARGET_CORRELATION}", met=rank > TARGET_CORRELATION)
        else:
            report.row(*cells)
    seconds = [_run(replace(row.coil, **RIG))["cpu"] for row in judged]
    report.row(f"CPU time of a solve: median {np.median(seconds):.2f} s, at most {max(seconds):.2f} s")
    if fit:
        error, *constants = min(_fit(fitted, *pair) for pair in itertools.product(FIT_STROKES, FIT_EDDIES))
        named = ", ".join(f"{name} {value:.2g}" for name, value in zip(RIG, constants, strict=True))
        report.row(named, str(len(fitted)), f"rms log {error:.2f}")
    report.finish()


def _read(path: Path) -> list[Row]:
    rows = []
    for cells in csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()):
        names = ("Ren", "xo (mm)", "f (Hz)", "Rc (mm)", "P (mm)", "Dt (mm)", "V (mL)", "Navg")
        reynolds, amplitude, frequency, radius, pitch, diameter, volume, tanks = (float(cells[name]) for name in names)
        length = 4000 * volume / (math.pi * diameter**2)
        coil = Coil(reynolds, amplitude, frequency or 1, radius, pitch, diameter, length, SETTINGS["schmidt"].default)
        rows.append(Row(cells["Design"], coil, tanks))
    return rows


def split(rows: list[Row], every_row: bool) -> tuple[list[Row], list[Row]]:
    """The rows to fit on, all of one design, and those to judge on."""
    shuffled = [rows[at] for at in np.random.default_rng(0).permutation(len(rows))]
    fitted, judged = [], []
    for fast, to_judge, to_fit in zip((True, False), JUDGED, FITTED, strict=True):
        kind = [row for row in shuffled if (row.coil.reynolds >= FAST) == fast]
        judged += kind[:to_judge]
        fitted += [row for row in kind[to_judge:] if row.design == FITTED_DESIGN][:to_fit]
    return fitted, [row for row in rows if row not in fitted] if every_row else judged


def _fit(rows: list[Row], lost_stroke: float, eddy_mixing: float) -> tuple[float, float, float, float]:
    """The error in log N, and the constants, with the end spread that suits these two."""
    note(f"fitting with lost_stroke {lost_stroke} and eddy_mixing {eddy_mixing}")
    coils = [replace(row.coil, lost_stroke=lost_stroke, eddy_mixing=eddy_mixing) for row in rows]
    tube, volumes = np.array([(_run(coil, FIT_SIZE)["tube_tanks"], coil.volume) for coil in coils]).T
    measured = [row.tanks for row in rows]
    best = optimize.least_squares(lambda spread: np.log((1 / tube + (spread / volumes) ** 2) * measured), [1.0])
    return math.sqrt(np.mean(best.fun**2)), lost_stroke, eddy_mixing, abs(best.x.item())


def _run(coil: Coil, size: int = model.SIZE) -> dict[str, float]:
    """Kept on disk under the solver's source and inputs, so that the benchmark resumes."""
    source = b"".join(file.read_bytes() for file in sorted(Path(model.__file__).parent.glob("*.py")))
    path = CACHE / "reactor" / hashlib.sha256(source + repr((coil, size)).encode()).hexdigest()[:16]
    if not path.exists():
        with threadpool_limits(1):  # as in a real run; threads that wait for a busy core count as CPU time
            start = time.process_time()
            results = model.solve(coil, size).results | {"cpu": time.process_time() - start}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_text(json.dumps(results))
        path.with_suffix(".part").replace(path)
    return json.loads(path.read_text())
