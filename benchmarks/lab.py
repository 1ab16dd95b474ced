"""How many experiments it takes to find the best conditions in a measured table, and whether predictions hold."""

import statistics
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.harness.contenders import (
    BAYBE,
    LEADLINE,
    OPTUNA,
    OPTUNA_CATEGORIES,
    OPTUNA_EARLY,
    OPTUNA_NOISELESS,
    RANDOM,
)
from benchmarks.harness.curves import curves
from benchmarks.harness.options import Jobs, Run, chosen
from benchmarks.harness.report import Report, note
from benchmarks.harness.scores import Estimate, experiments_to_reach
from benchmarks.problems.tables import ARYLATION, DESCRIBED, PLATE_SIZE, PLATES, TABLES, TOP_SHARE, Table

PEERS = (RANDOM, OPTUNA, OPTUNA_EARLY, BAYBE)
ARYLATION_PEERS = (OPTUNA_NOISELESS, OPTUNA_CATEGORIES)  # more settings, tried on the main table alone
BAYBE_SEEDS = 20  # at most, as it is the slowest
NEVER = (PLATES + 1) * PLATE_SIZE  # what a run counts as if it does not get there
TARGET_RATIO, TARGET_DESCRIBED = 0.85, 17
TARGET_COVERAGE = (0.90, 0.99)
TRAINING_ROWS, HELD_OUT_ROWS = 50, 200

Data = Annotated[Path, typer.Argument(help="The folder of the tables; docs/benchmarks.md lists them.")]
Tables = Annotated[list[str] | None, typer.Option(help=f"{', '.join(TABLES)}. Repeatable.")]
Splits = Annotated[int, typer.Option(min=0, help="Random splits of each table for the coverage; 0 leaves it out.")]


def lab(
    data: Data,
    table: Tables = None,
    seeds: Annotated[int | None, typer.Option(min=0, help="Runs on each table, if not its usual number.")] = None,
    splits: Splits = 10,
    run: Run = None,
    jobs: Jobs = 1,
) -> None:
    """Experiments to reach the top 1% of measured tables, and the coverage of 95% intervals on them."""
    tables = [TABLES[name] for name in chosen(table, TABLES, "--table")]
    for each in tables:
        if not (data / each.file).is_file():
            raise typer.BadParameter(f"{data} has no {each.file}; name the folder with `make bench-lab DATA=FOLDER`")
    report = Report(
        f"Experiments to reach the top {TOP_SHARE:.0%}, in {PLATES} plates of {PLATE_SIZE}: mean and standard error. "
        f"Whole plates count, and a run that never gets there counts as {NEVER}. Level means within two standard "
        f"errors of the difference. Coverage is the share of held-out rows inside the 95% intervals of a campaign "
        f"that holds {TRAINING_ROWS} random rows.",
        *("Table", "Contender", "Got there", "Experiments"),
    )
    ratios = [_compare(report, each, data, seeds, run, jobs) for each in tables]
    if known := [ratio for ratio in ratios if ratio]:
        mean = statistics.geometric_mean(known)
        cells = (f"geometric mean of {len(known)}", "leadline / best peer", "", f"{mean:.2f}")
        report.check(*cells, target=f"≤ {TARGET_RATIO}", met=mean <= TARGET_RATIO)
    if splits and (not run or LEADLINE.name in run):
        _check_coverage(report, tables, data, splits)
    report.finish()


def _compare(
    report: Report, table: Table, data: Path, seeds: int | None, run: list[str] | None, jobs: int
) -> float | None:
    """Leadline's experiments over the best peer's, if both have runs."""
    peers: dict[str, Estimate] = {}
    for contender in (*PEERS, *(ARYLATION_PEERS if table in (ARYLATION, DESCRIBED) else ()), LEADLINE):
        seen = ARYLATION if table is DESCRIBED and contender not in (BAYBE, LEADLINE) else table
        usual = min(table.seeds, BAYBE_SEEDS) if contender is BAYBE else table.seeds
        problems = [seen.read(data, seed).problem() for seed in range(usual if seeds is None else seeds)]
        counts = [
            min(experiments_to_reach(curve, problem.enough or 0, batch=problem.batch), NEVER)
            for problem, curve in zip(problems, curves(contender, "lab", problems, run=run, jobs=jobs), strict=True)
            if curve
        ]
        if not counts:
            report.row(table.name, contender.name, "no runs")
            continue
        experiments = Estimate.of(counts)
        cells = (table.name, contender.name, f"{sum(n < NEVER for n in counts)} of {len(counts)}", str(experiments))
        if contender is not LEADLINE or not peers:
            peers[contender.name] = experiments
            report.row(*cells)
            continue
        best = min(peers, key=lambda name: peers[name].mean)
        limit = peers[best].mean + 2 * (experiments - peers[best]).error
        report.check(*cells, target=f"≤ {limit:.1f}, level with {best}", met=experiments.mean <= limit)
        if table is DESCRIBED:
            report.check(*cells, target=f"≤ {TARGET_DESCRIBED}", met=experiments.mean <= TARGET_DESCRIBED)
        return experiments.mean / peers[best].mean
    return None


def _check_coverage(report: Report, tables: list[Table], data: Path, splits: int) -> None:
    low, high = TARGET_COVERAGE
    with LEADLINE.open() as start:
        for table in tables:
            note(f"predicting held-out rows of {table.name}")
            inside = []
            for seed in range(splits):
                screen = table.read(data, seed)
                problem = screen.problem()
                settings = np.random.default_rng(seed).permutation(screen.settings()).tolist()
                known, held_out = settings[:TRAINING_ROWS], settings[TRAINING_ROWS:][:HELD_OUT_ROWS]
                served = start(problem.campaign)
                served.add(known, list(map(problem.evaluate, known)))
                for setting, predicted in zip(held_out, served.campaign.predict(held_out), strict=True):
                    interval = predicted[table.target]
                    inside.append(interval.lower <= problem.evaluate(setting)[table.target] <= interval.upper)
            share = statistics.fmean(inside)
            cells = (table.name, "leadline: coverage", "", f"{share:.1%}")
            report.check(*cells, target=f"{low:.0%} to {high:.0%}", met=low <= share <= high)
