"""`make bench-expert`."""

import statistics
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.expert.cases import ALTERNATIVES, DIMENSIONS, USUAL, cases
from benchmarks.expert.experts import CHANCES
from benchmarks.expert.runs import PLAIN, Run
from benchmarks.harness import ROOT
from benchmarks.harness.contenders import LEADLINE
from benchmarks.harness.curves import curves
from benchmarks.harness.options import Jobs, Seeds, chosen
from benchmarks.harness.report import Report, note
from benchmarks.harness.scores import Estimate
from benchmarks.problems.bowl import rippled_bowl

Scores = Mapping[str, Mapping[str, Sequence[float]]]  # by case and expert: the regret that is left, seed by seed

_TIMED_TRIALS, _TIMED_PARAMETERS, _TIMED_OFFERS = 50, 8, 5


def expert(
    data: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="The folder of measured tables.")],
    seeds: Seeds = 16,
    choices: Annotated[int, typer.Option(min=1, help="Choices in each run.")] = 12,
    case: Annotated[list[str] | None, typer.Option(help="Only this case. Repeatable.")] = None,
    finished_only: Annotated[bool, typer.Option("--finished-only", help="Report, and run or time nothing.")] = False,
    plot: Annotated[Path, typer.Option(help="Where to draw the result.")] = ROOT / "docs" / "images" / "expert.png",
    jobs: Jobs = 1,
) -> None:
    """What simulated experts gain or lose against plain optimisation, and how long an offer takes."""
    known = {each.name: each for each in cases(data)}
    plan = {
        (seed, each.name): [
            Run.of(each.problem(seed), who, each.alternatives, choices) for who in (PLAIN, *each.experts)
        ]
        for seed in range(seeds)  # outermost, so that an interrupted benchmark has every case
        for each in map(known.__getitem__, chosen(case, known, "--case"))
    }
    runs = {run.problem.key(): run for group in plan.values() for run in group}
    found = curves(
        *(LEADLINE, "expert", [run.problem for run in runs.values()]),
        run=["none"] if finished_only else None,
        jobs=jobs,
        play=lambda served, problem: runs[problem.key()].play(served),
    )
    left = {key: run.left(curve) for (key, run), curve in zip(runs.items(), found, strict=True) if curve}
    scores: dict[str, dict[str, list[float]]] = {}
    for (_, name), group in plan.items():
        if all(run.problem.key() in left for run in group):
            for run in group:
                scores.setdefault(name, {}).setdefault(run.expert, []).append(left[run.problem.key()])
    if not scores:
        raise typer.BadParameter("no case has finished a seed yet", param_hint="--finished-only")
    report = _report(scores, choices)
    if not finished_only:
        seconds = _offer_seconds()
        what = f"{_TIMED_TRIALS} trials, {_TIMED_PARAMETERS} parameters"
        report.check("an offer of 4", what, str(_TIMED_OFFERS), f"{seconds:.2f} s", "", target="< 1 s", met=seconds < 1)
    _draw(scores, plot)
    report.finish()


def _gain(by_expert: Mapping[str, Sequence[float]], who: str) -> Estimate:
    return Estimate.of(np.subtract(by_expert[PLAIN], by_expert[who]).tolist())


def _report(scores: Scores, choices: int) -> Report:
    report = Report(
        f"The percentage of a shared start's regret that is left {choices} choices later, and the points gained "
        f"on plain optimisation with the same seed; ± one standard error. The base case is Ackley, Levy, Rastrigin and "
        f"Griewank in {DIMENSIONS} dimensions, with no noise and {ALTERNATIVES} alternatives. Experts are simulated.",
        *("Case", "Expert", "Seeds", "Left", "Gain"),
    )
    for name, by_expert in scores.items():
        for who, values in by_expert.items():
            gain = "" if who == PLAIN else str(_gain(by_expert, who))
            report.row(name, who, str(len(values)), str(Estimate.of(values)), gain)
    # Cases share seeds, so each seed's mean over them is one sample.
    count = min(len(by_expert[PLAIN]) for by_expert in scores.values())
    pooled = {who: np.mean([each[who][:count] for each in scores.values()], axis=0).tolist() for who in (PLAIN, *USUAL)}
    for who, sign, target in (("perfect", 1, "a gain"), ("random", 0, ""), ("adversarial", -1, "a loss")):
        gain = _gain(pooled, who)
        cells = "all", who, str(count), str(Estimate.of(pooled[who])), str(gain)
        if sign:
            report.check(*cells, target=f"{target} of 2 errors", met=sign * gain.mean > 2 * gain.error)
        else:
            report.row(*cells)
    if "base" in scores:
        report.row("base", "breaks even", "", "", _break_even(scores["base"]))
    return report


def _by_chance(base: Mapping[str, Sequence[float]]) -> dict[float, Estimate]:
    chances = CHANCES | {"random": 1 / ALTERNATIVES, "perfect": 1}
    return {chances[who]: _gain(base, who) for who in sorted(chances, key=chances.__getitem__)}


def _break_even(base: Mapping[str, Sequence[float]]) -> str:
    """Where a straight line through the gains crosses zero."""
    gains = _by_chance(base)
    slope, intercept = statistics.linear_regression(list(gains), [gain.mean for gain in gains.values()])
    return f"if right {-intercept / slope:.0%}" if slope > 0 and 0 <= -intercept <= slope else "no crossing"


def _offer_seconds() -> float:
    """The median through the Python client. Each offer follows a new result, and the first loads the libraries."""
    problem, random, seconds = rippled_bowl(_TIMED_PARAMETERS), np.random.default_rng(0), []
    names = [each["name"] for each in problem.campaign["parameters"]]
    settings = [dict(zip(names, row, strict=True)) for row in random.random((_TIMED_TRIALS - 1, len(names))).tolist()]
    with LEADLINE.open() as start:
        campaign = (served := start(problem.campaign)).campaign
        served.add(settings, [problem.evaluate(setting) for setting in settings])
        for _ in range(_TIMED_OFFERS + 1):
            began = time.perf_counter()
            offer = campaign.alternatives(4)
            seconds.append(time.perf_counter() - began)
            trial = campaign.choose(offer.id, 0)
            campaign.report(trial.id, problem.evaluate(trial.parameters))
    return statistics.median(seconds[1:])


def _draw(scores: Scores, file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4.5), layout="constrained")
    by_case, by_chance = figure.subplots(1, 2, width_ratios=(2.5, 1), sharey=True)
    for at, (who, marker) in enumerate(zip((*USUAL, "rules of thumb"), "^ovs", strict=True)):
        if gains := {x + 0.14 * (at - 1): _gain(each, who) for x, each in enumerate(scores.values()) if who in each}:
            by_case.errorbar(*_points(gains), fmt=marker, capsize=2, label=who)
    by_case.set_xticks(range(len(scores)), list(scores), rotation=30, ha="right")
    by_case.set_ylabel("Gain on plain optimisation (% of the start's regret)")
    by_case.legend(title="Simulated expert", ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    if "base" in scores:
        by_chance.errorbar(*_points(_by_chance(scores["base"])), fmt="o-", color="black", capsize=2)
    by_chance.set(xlabel="Chance of choosing the best option", title="Base case")
    for axes in (by_case, by_chance):
        axes.axhline(0, color="grey", linewidth=1)
    figure.savefig(file, dpi=110)
    note(f"drew {file}")


def _points(gains: Mapping[float, Estimate]) -> tuple[list[float], list[float], list[float]]:
    return list(gains), [gain.mean for gain in gains.values()], [gain.error for gain in gains.values()]
