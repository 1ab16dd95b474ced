"""`make bench-transfer`."""

from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import fmean, geometric_mean, median
from typing import Annotated

import typer
from threadpoolctl import threadpool_limits

from benchmarks.harness.contenders import LEADLINE
from benchmarks.harness.curves import Figures
from benchmarks.harness.options import Seeds, chosen
from benchmarks.harness.report import Report, note
from benchmarks.harness.scores import Estimate, experiments_to_reach, final_regret, share_of_budget
from benchmarks.problems.hidden import FUNCTIONS, Family

PARTS = ("screens", "dimension", "misled", "hidden", "time")
INPUTS = (20, 50, 100)
COLD = ("default", "rembo")
WARM = {"ablr": 10, "vae": 10, "sequential": 3, "multi-task": 1}  # the most seeds, as some are slow


def transfer(
    data: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="The folder of measured tables.")],
    seeds: Seeds = 10,
    part: Annotated[list[str] | None, typer.Option(help=f"{', '.join(PARTS)}. Repeatable.")] = None,
) -> None:
    """Transfer from earlier campaigns, beside a cold start and other ways to transfer."""
    report = Report(
        "Share is the median share of 60 evaluations that Leadline needs to match the best cold baseline. "
        "A ratio is the geometric mean of its regret over a baseline's, after 30 evaluations.",
        *("Case", "Measure", "Figure"),
    )
    figures = Figures(LEADLINE.folder() / "transfer.jsonl")
    parts = {
        "screens": lambda: _screens(report, figures, data, range(max(seeds // 2, 1))),
        "dimension": lambda: _dimension(report, figures),
        "misled": lambda: _misled(report, figures, range(seeds)),
        "hidden": lambda: _hidden(report, figures, range(seeds)),
        "time": lambda: _time(report),
    }
    import torch

    torch.set_flush_denormal(True)  # a peer's short lengths make them, and they are a hundred times slower
    with threadpool_limits(1):
        for name in chosen(part, PARTS, "--part"):
            parts[name]()
    report.finish()


def _hidden(report: Report, figures: Figures, seeds: range) -> None:
    from benchmarks.transfer import runs  # with torch

    shares, ratios = defaultdict(list), defaultdict(list)
    for amount, inputs, function, linear in product(runs.AMOUNTS, INPUTS, FUNCTIONS, (True, False)):
        note(f"{(family := Family(function, inputs, linear))}, {amount}")
        colds = [[figures.of(runs.cold, method, family, seed) for seed in seeds] for method in COLD]
        best = min(colds, key=lambda curves: geometric_mean(map(final_regret, curves)))
        ours = [figures.of(runs.warm, "leadline", family, amount, seed) for seed in seeds]
        for case in (amount, f"{amount}, {function}, {'linear' if linear else 'curved'}", f"{amount}, {inputs} inputs"):
            shares[case] += map(share_of_budget, ours, best, strict=True)
        others = {
            m: [figures.of(runs.warm, m, family, amount, seed) for seed in seeds[:most]] for m, most in WARM.items()
        }
        for method, curves in (others | {"cold": [curve[: runs.WARM_BUDGET] for curve in best]}).items():
            ratios[amount, method] += [final_regret(a) / final_regret(b) for a, b in zip(ours, curves, strict=False)]
    for case, its in sorted(shares.items()):
        cells = case, "share", f"{median(its):.2f}"
        report.check(*cells, target="≤ 0.25", met=median(its) <= 0.25) if "much" in case else report.row(*cells)
    for (amount, method), its in ratios.items():
        cells = amount, f"ratio to {method}, {len(its)} runs", f"{geometric_mean(its):.2g}"
        report.check(*cells, target="< 1", met=geometric_mean(its) < 1)


def _dimension(report: Report, figures: Figures) -> None:
    from benchmarks.transfer import runs

    families = [Family(name, inputs, True, true, 1) for name, inputs, true in product(FUNCTIONS, INPUTS, range(2, 7))]
    right = fmean(0 <= figures.of(runs.dimension, each)[0] - each.dimension <= 1 for each in families)
    report.check(
        f"{len(families)} families", "true dimension or one more", f"{right:.0%}", target="≥ 80%", met=right >= 0.8
    )


def _screens(report: Report, figures: Figures, data: Path, seeds: range) -> None:
    from benchmarks.transfer import runs

    counts = defaultdict(list)
    for halide, kind, seed in product(range(runs.HALIDES), ("cold", "related", "flipped", "unrelated"), seeds):
        counts[kind] += figures.of(runs.experiments, data, kind, halide, seed)
    cold = fmean(counts["cold"])
    report.row("buchwald_hartwig, cold", "experiments", str(Estimate.of(counts["cold"])))
    for kind, most in (("related", min(cold / 2, 4)), ("flipped", 1.25 * cold), ("unrelated", 1.25 * cold)):
        cells = f"buchwald_hartwig, {kind}", "experiments", str(Estimate.of(counts[kind]))
        report.check(*cells, target=f"≤ {most:.1f}", met=fmean(counts[kind]) <= most)


def _misled(report: Report, figures: Figures, seeds: range) -> None:
    """To the median regret that a cold start has halfway. A run that never gets there counts as the whole budget."""
    from benchmarks.transfer import runs

    for function, kind in product(FUNCTIONS, ("flipped", "unrelated")):
        family = Family(function, INPUTS[0])
        cold = [figures.of(runs.cold, "default", family, seed) for seed in seeds]
        ours = [figures.of(runs.misled, kind, family, seed) for seed in seeds]
        level = median(curve[runs.BUDGET // 2 - 1] for curve in cold)
        needed = [fmean(min(experiments_to_reach(curve, level), runs.BUDGET) for curve in its) for its in (ours, cold)]
        ratio = needed[0] / needed[1]
        report.check(
            f"{function}, {kind}", "evaluations, over cold", f"{ratio:.2f}", target="≤ 1.25", met=ratio <= 1.25
        )


def _time(report: Report) -> None:
    from benchmarks.transfer import runs

    usual, large, ours, theirs = runs.seconds().values()
    report.check("30 tasks of 100 points", "meta-training", f"{usual:.1f} s", target="< 60 s", met=usual < 60)
    report.check("30 tasks of 1,000", "meta-training", f"{large:.1f} s", target="≤ 10x", met=large <= 10 * usual)
    report.check("after 30 of 100", "suggest and report", f"{ours:.3f} s", target="< 0.5 s", met=ours < 0.5)
    report.check("multi-task, with no fit", "suggest", f"{theirs:.1f} s", target="≥ 10x", met=theirs >= 10 * ours)
