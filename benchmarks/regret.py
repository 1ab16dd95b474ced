"""How many evaluations Leadline needs for what its peers reach, on test functions."""

import math
import statistics
from typing import Annotated

import typer

from benchmarks.harness.contenders import AX, BOTORCH, LEADLINE, OPTUNA
from benchmarks.harness.curves import curves
from benchmarks.harness.options import Jobs, Run, Seeds, chosen
from benchmarks.harness.problems import Curve, Problem
from benchmarks.harness.report import Report
from benchmarks.harness.scores import final_regret, log_regret_ratio, share_of_budget
from benchmarks.problems import bbob, kinds

TARGET_SHARE, TARGET_RATIO = 0.5, 0.3


def regret(
    kind: Annotated[list[str] | None, typer.Option(help=f"bbob, {', '.join(kinds.KINDS)}. Repeatable.")] = None,
    instance: Annotated[list[int] | None, typer.Option(min=1, help="Of BBOB; 1 unless given. Repeatable.")] = None,
    seeds: Seeds = 3,
    first_seed: Annotated[int, typer.Option(min=0, help="Of the kinds other than bbob.")] = 0,
    run: Run = None,
    jobs: Jobs = 1,
) -> None:
    """Regret on the BBOB functions, and on noisy, mixed, constrained and other kinds of problem."""
    report = Report(
        "Regret is the geometric mean of final regret. Ratio is Leadline's over the peer's, paired by problem and "
        "seed, with its standard error as a factor. Share is the median share of the budget that Leadline needs to "
        "reach the peer's final regret. Level means within two standard errors.",
        *("Problems", "Contender", "Runs", "Regret", "Ratio", "Share"),
    )
    for name in chosen(kind, ["bbob", *kinds.KINDS], "--kind"):
        if name == "bbob":
            problems, peers = bbob.suite(instance or [1]), (AX, OPTUNA, BOTORCH)
        else:
            problems, peers = kinds.suite(name, range(first_seed, first_seed + seeds)), (AX, OPTUNA)
        runs = {each.name: curves(each, name, problems, run=run, jobs=jobs) for each in (*peers, LEADLINE)}
        _compare(report, name, runs, "half" if name == "bbob" else "ahead")
        if name != "bbob":
            for each in dict.fromkeys(problem.name for problem in problems):
                _compare(report, f"  {each}", _only(each, problems, runs), "level")
    report.finish()


def _only(name: str, problems: list[Problem], runs: dict[str, list[Curve | None]]) -> dict[str, list[Curve | None]]:
    places = [index for index, problem in enumerate(problems) if problem.name == name]
    return {contender: [found[index] for index in places] for contender, found in runs.items()}


def _compare(report: Report, label: str, runs: dict[str, list[Curve | None]], aim: str) -> None:
    for name, found in runs.items():
        regrets = [final_regret(curve) for curve in found if curve]
        mean = f"{statistics.geometric_mean(regrets):.3g}" if regrets else ""
        cells = (label, name, f"{len(regrets)} of {len(found)}", mean)
        pairs = [(ours, theirs) for ours, theirs in zip(runs[LEADLINE.name], found, strict=True) if ours and theirs]
        if name == LEADLINE.name or not pairs:
            report.row(*cells)
            continue
        gap = log_regret_ratio(pairs)
        ratio, share = math.exp(gap.mean), statistics.median(share_of_budget(*pair) for pair in pairs)
        target, met = {
            "half": (
                f"ratio ≤ {TARGET_RATIO}, share ≤ {TARGET_SHARE}",
                ratio <= TARGET_RATIO and share <= TARGET_SHARE,
            ),
            "ahead": ("ratio < 1", ratio < 1),
            "level": ("level or ahead", gap.mean <= 2 * gap.error),
        }[aim]
        report.check(*cells, f"{ratio:.2f} */ {math.exp(gap.error):.2f}", f"{share:.2f}", target=target, met=met)
