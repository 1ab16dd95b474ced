"""The search for the shape that fouls least: all families together, against each alone and against random search."""

import json
import statistics
from itertools import accumulate, product
from pathlib import Path
from typing import Annotated, Any

import typer
from matplotlib.figure import Figure

import leadline
from benchmarks.cfd.solver import built
from benchmarks.harness.contenders import LEADLINE
from benchmarks.harness.options import Seeds, chosen
from benchmarks.harness.report import Report, note

BUDGET, PARALLEL, OBJECTIVE = 60, 4, "deposition_rate"
SHAPES = ("jittered-nurbs", "radial-gp", "symmetric-nurbs")
METHODS = ("together", *SHAPES, "random")
MOTIONS = {
    "translation": {"erosion": 0.03},
    "rotation": {"erosion": 0.015, "spin": 0.5},
    "compound": {"erosion": 0.015, "spin": 0.5},
}

Run = dict[str, Any]


def shapes(
    motion: Annotated[list[str] | None, typer.Option(help=f"{', '.join(MOTIONS)}. Repeatable.")] = None,
    seeds: Seeds = 3,
    picture: Annotated[Path | None, typer.Option(help="Draw the curves and the winners to this file.")] = None,
    finished_only: Annotated[bool, typer.Option(help="Start nothing, and show what has finished.")] = False,
) -> None:
    """Shape campaigns under three motions. They resume, and are kept until the source changes."""
    motions, folder = chosen(motion, MOTIONS, "--motion"), LEADLINE.folder() / f"shapes-{built().parent.name}"
    runs: dict[tuple[str, str], list[Run]] = {key: [] for key in product(motions, METHODS)}
    with leadline.local(folder) as client:
        for method, seed, name in product(METHODS, range(seeds), motions):
            file = folder / f"{name}-{method}-{seed}.json"
            if not file.exists() and not finished_only:
                note(file.stem)
                file.write_text(json.dumps(_run(client, name, method, seed)))
            if file.exists():
                runs[name, method].append(json.loads(file.read_text()))
    report = Report(
        f"The lowest deposition rate in {BUDGET} runs at draft, {PARALLEL} at a time: the mean over seeds. Three "
        "leaders and the circle are then run at the standard resolution, and the best of the three is the winner.",
        *("Motion", "Search", "Seeds", "Lowest rate", "Remark"),
    )
    for name in motions:
        _report(report, name, {method: runs[name, method] for method in METHODS if runs[name, method]})
    if picture:
        _draw(picture, motions, runs)
    report.finish()


def _run(client: leadline.Client, motion: str, method: str, seed: int) -> Run:
    campaign = client.create(
        {
            "name": f"{motion}-{method}-{seed}",
            "seed": seed,
            "families": [{"name": shape, "shape": shape} for shape in ([method] if method in SHAPES else SHAPES)],
            "strategy": "random" if method == "random" else "default",
            "simulator": {
                "name": "deposition",
                "settings": {"motion": motion, "resolution": "draft", **MOTIONS[motion]},
            },
            "checks": {} if method == "together" else {"leaders": 0},
            "budget": BUDGET,
            "parallel": PARALLEL,
        }
    )
    if (status := campaign.wait()).state != "finished":
        raise RuntimeError(f"{campaign.name} is {status.state}: {status.reason}")
    searched = [trial for trial in campaign.trials(state="completed") if trial.origin == "suggested"]
    winner = campaign.best()
    outline = campaign.outline(winner.id)
    return {
        "rates": [trial.results[OBJECTIVE] for trial in searched],
        "families": [trial.family for trial in searched],
        "winner": winner.family,
        "outline": [list(outline.x), list(outline.y)],
        "check": winner.check and winner.check.results[OBJECTIVE],
        "baseline": winner.baseline and winner.baseline.results[OBJECTIVE],
    }


def _report(report: Report, motion: str, runs: dict[str, list[Run]]) -> None:
    lowest = {method: statistics.fmean(min(run["rates"]) for run in its) for method, its in runs.items()}
    for method, its in runs.items():
        winners = "" if method in SHAPES else "won by " + ", ".join(run["winner"] for run in its)
        report.row(motion, method, str(len(its)), f"{lowest[method]:.5f}", winners)
    if len(runs) < len(METHODS):
        return
    average, together = statistics.fmean(lowest[shape] for shape in SHAPES), runs["together"]
    cells = (motion, "together / average family", "", f"{lowest['together'] / average:.3f}", "")
    report.check(*cells, target="< 1", met=lowest["together"] < average)
    ratios = [run["check"] / run["baseline"] for run in together]
    cells = (motion, "winner / circle", "", f"{statistics.fmean(ratios):.3f}", ", ".join(f"{r:.3f}" for r in ratios))
    report.check(*cells, target="< 1", met=statistics.fmean(ratios) < 1)


def _draw(file: Path, motions: list[str], runs: dict[tuple[str, str], list[Run]]) -> None:
    figure = Figure(figsize=(4 * len(motions), 5.4), layout="constrained")
    panels = figure.subplots(2, len(motions), squeeze=False, height_ratios=[2, 1]).T
    for motion, (curves, winners) in zip(motions, panels, strict=True):
        for method in METHODS:
            bests = [accumulate(run["rates"], min) for run in runs[motion, method]]
            mean = list(map(statistics.fmean, zip(*bests, strict=False)))
            curves.plot(range(1, len(mean) + 1), mean, label=method, linewidth=2.5 if method == "together" else 1.2)
        curves.set(title=motion, xlabel="simulations", ylabel="lowest deposition rate")
        for at, run in enumerate(runs[motion, "together"]):
            x, y = run["outline"]
            winners.fill(x, [height - 1.3 * at for height in y], color="#345")
            winners.annotate(
                f"{run['winner']}: {run['check'] / run['baseline']:.2f} of a circle", (max(x) + 0.2, -1.3 * at)
            )
        winners.set(aspect="equal", xlim=(-1.5, 7))
        winners.axis("off")
    panels[0][0].legend(frameon=False)
    figure.savefig(file, dpi=90)
