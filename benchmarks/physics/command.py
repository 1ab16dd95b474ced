"""`make bench-physics`."""

import time
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import fmean, geometric_mean, median
from typing import Annotated

import numpy as np
import typer
from threadpoolctl import threadpool_limits

import leadline
from benchmarks.harness import ROOT, scratch_folder
from benchmarks.harness.contenders import LEADLINE
from benchmarks.harness.curves import Figures, curves
from benchmarks.harness.options import Seeds, chosen
from benchmarks.harness.report import Report, note
from benchmarks.harness.scores import experiments_to_reach, final_regret
from benchmarks.harness.served import server
from benchmarks.problems import kinetics
from benchmarks.problems.physics import FIELDS

PARTS = ("fields", "constants", "campaign", "time")
COUNTS, DEFAULT, PLAIN = (8, 16, 32, 64), "conditioning", "botorch"


def physics(
    seeds: Seeds = 20,
    part: Annotated[list[str] | None, typer.Option(help=f"{', '.join(PARTS)}. Repeatable.")] = None,
    picture: Annotated[Path, typer.Option(help="For the maps of uncertainty.")] = ROOT / "docs/images/physics.png",
) -> None:
    """The hybrid model beside a plain Gaussian process and a prior from simulator runs."""
    from benchmarks.physics import fields  # with torch

    report = Report(
        "Errors, residuals and widths are geometric means over 8 to 64 points and the seeds. Spread is that of a "
        "length's logarithm over 5 restarts, at 16 points.",
        *("Case", "Model", "Inside", "Beyond", "Residual", "Width", "Cover", "Spread", "Seconds"),
    )
    parts, figures = chosen(part, PARTS, "--part"), Figures(LEADLINE.folder() / "physics.jsonl")
    with threadpool_limits(1):
        if "fields" in parts:
            fields.draw(picture)
            _fields(report, figures, range(seeds))
        if "constants" in parts:
            _recovered(report, "diffusivity", [figures.of(fields.diffusivity, 32, seed) for seed in range(seeds)])
    if "campaign" in parts:
        _campaign(report, range(max(seeds // 2, 1)))
    with server() as (address, _), leadline.connect(address) as client:
        if "constants" in parts:
            for at, found in enumerate(zip(*(_rate_constants(client, seed) for seed in range(seeds)), strict=True)):
                _recovered(report, f"rate constant {at + 1}", list(found))
        if "time" in parts:
            _time(report, client)
    report.finish()


def _check(report: Report, case: str, model: str, figure: str, *, target: str, met: bool) -> None:
    report.check(case, model, figure, *[""] * 6, target=target, met=met)


def _fields(report: Report, figures: Figures, seeds: range) -> None:
    from benchmarks.physics import fields, models

    found, spreads = {}, {}
    for name, model in product(FIELDS, models.MODELS):
        note(f"{name}: {model}")
        found[name, model] = [figures.of(fields.scores, model, name, *case) for case in product(COUNTS, seeds)]
        restarted = [] if model == "phik" else seeds[:3]  # it tunes nothing
        spreads[name, model] = [figures.of(fields.spread, model, name, 16, seed)[0] for seed in restarted]
    for model in models.MODELS:
        found["all", model] = [each for name in FIELDS for each in found[name, model]]
        spreads["all", model] = [each for name in FIELDS for each in spreads[name, model]]
    summary = {}
    for key, rows in found.items():
        *errors, coverage, seconds = np.transpose(rows)
        summary[key] = scores = fields.Scores(*map(geometric_mean, errors), coverage.mean(), seconds.mean())
        spread = f"{fmean(spreads[key]):.3f}" if spreads[key] else ""
        report.row(
            *key, *(f"{each:.2g}" for each in scores[:4]), f"{scores.coverage:.0%}", spread, f"{scores.seconds:.2f}"
        )
    ours, plain = summary["all", DEFAULT], summary["all", PLAIN]
    ratio = ours.beyond / plain.beyond
    _check(report, "error beyond, over plain", DEFAULT, f"{ratio:.2f}", target="≤ 1/3", met=ratio <= 1 / 3)
    _check(report, "coverage", DEFAULT, f"{ours.coverage:.0%}", target="≥ 90%", met=ours.coverage >= 0.9)
    for name in [*FIELDS, "all"]:
        wrong = [
            figures.of(fields.mistaken, *case) for case in product(FIELDS if name == "all" else [name], COUNTS, seeds)
        ]
        inside, beyond, noticed = np.transpose(wrong)
        ratios = (
            geometric_mean(inside) / summary[name, PLAIN].inside,
            geometric_mean(beyond) / summary[name, PLAIN].beyond,
        )
        cells = f"wrong {name}, over plain", f"{noticed.mean():.0%} noticed", *(f"{each:.2f}" for each in ratios)
        report.check(*cells, *[""] * 5, target="≤ 1.2", met=max(ratios) <= 1.2)


def _recovered(report: Report, name: str, shares: list[list[float]]) -> None:
    """Each is an estimate and its interval, over the truth."""
    error, covered = median(abs(each[0] - 1) for each in shares), fmean(each[1] <= 1 <= each[2] for each in shares)
    _check(report, f"{name}, median error", f"{covered:.0%} covered", f"{error:.1%}", target="≤ 10%", met=error <= 0.1)


def _rate_constants(client: leadline.Client, seed: int) -> list[list[float]]:
    """From a CSV of 11 noisy samples."""
    random, times = np.random.default_rng(seed), np.linspace(0, 10, 11)
    rates = random.uniform([0.3, 0.05], [1.2, 0.28])
    table = [times, *(random.normal(each, kinetics.NOISE) for each in kinetics.concentrations(times, *rates).values())]
    known = {
        "equations": ["d(A, t) == -k1 * A", "d(B, t) == k1 * A - k2 * B", "d(C, t) == k2 * B"],
        "unknowns": [{"name": name, "min": 0.001, "max": 10} for name in ("k1", "k2")],
    }
    with scratch_folder() as folder:
        np.savetxt(file := Path(folder, "run.csv"), np.transpose(table), delimiter=",", header="t,A,B,C", comments="")
        found = client.fit(file, known).physics.constants
    estimates = [found.get(name) for name in ("k1", "k2")]
    return [
        np.divide([each.value, each.lower, each.upper], rate).tolist() if each else [np.inf] * 3
        for each, rate in zip(estimates, rates, strict=True)
    ]


def _campaign(report: Report, seeds: range) -> None:
    plain = curves(LEADLINE, "physics-campaign", [kinetics.campaign(s, physics=False) for s in seeds], run=None, jobs=1)
    problems = [replace(kinetics.campaign(s, physics=True), enough=final_regret(c)) for s, c in enumerate(plain)]
    informed = curves(LEADLINE, "physics-campaign", problems, run=None, jobs=1)
    shares = [experiments_to_reach(c, p.enough) / p.campaign["budget"] for c, p in zip(informed, problems, strict=True)]
    case, share = f"campaign, {sum(each <= 0.5 for each in shares)} of {len(shares)} in half", median(shares)
    _check(report, case, "median share", f"{share:.2f}", target="≤ 0.5", met=share <= 0.5)


def _time(report: Report, client: leadline.Client) -> None:
    """Through the Python client, with an unknown diffusivity, the boundaries, predictions and the assessment."""
    random = np.random.default_rng(0)
    for count, axes, limit in ((8, "x", None), (64, "x", 2), (500, "xy", 30), (5_000, "xy", None)):
        data = {name: random.random(count) for name in (*axes, "t")}
        waves = np.prod([np.sin(np.pi * data[name]) for name in axes], axis=0)
        data["u"] = random.normal(waves * np.exp(-0.1 * len(axes) * np.pi**2 * data["t"]), 0.01)
        equation = f"d(u, t) == kappa * ({' + '.join(f'd(u, {name}, {name})' for name in axes)})"
        ends = [f"at(u, {name} == {end}) == 0" for name in axes for end in (0, 1)]
        began = time.perf_counter()
        client.fit(data, {"equations": [equation, *ends], "unknowns": [{"name": "kappa", "min": 0.01, "max": 1}]})
        cells = f"fit to {count} points", f"{len(axes) + 1} inputs", f"{(seconds := time.perf_counter() - began):.1f} s"
        if limit:
            _check(report, *cells, target=f"< {limit} s", met=seconds < limit)
        else:
            report.row(*cells)
