"""How long a caller waits for one suggestion and one report."""

import os
import statistics
from typing import Annotated

import numpy as np
import typer

from benchmarks.harness.contenders import LEADLINE, OPTUNA
from benchmarks.harness.curves import timed_steps
from benchmarks.harness.optimiser import Start
from benchmarks.harness.problems import rippled_bowl
from benchmarks.harness.report import Report, note

# (trials, parameters): how many times as fast as Optuna
TARGETS = {(30, 4): 1, (100, 8): 2, (300, 16): 4, (1000, 16): 10}
WARM_UP = (20, 3)  # enough trials that every contender fits a model


def latency(
    rounds: Annotated[int, typer.Option(min=1, help="Timed rounds at each size.")] = 20,
    max_trials: Annotated[int, typer.Option(min=30, help="Leave out sizes with more trials.")] = 1000,
    seed: Annotated[int, typer.Option(help="Of the data and the contenders.")] = 0,
) -> None:
    """Wall time of one suggest and one report, beside Optuna's in-memory GPSampler."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # threads and processes started from here inherit it
    report = Report(
        f"Milliseconds for one suggest and one report, with all processes on one core: the mean of {rounds} rounds "
        "from the same random trials. Imports are warmed up on another campaign, so the first round's fit from "
        "scratch counts. Leadline goes through the client, gRPC and SQLite; Optuna's GPSampler is in memory.",
        *("Trials", "Parameters", "Optuna (first, median)", "Leadline (first, median)", "Speed"),
    )
    with OPTUNA.open() as optuna, LEADLINE.open() as leadline:
        for start in (optuna, leadline):
            _time(start, *WARM_UP, rounds=5, seed=seed)
        for (trials, parameters), target in TARGETS.items():
            if trials > max_trials:
                continue
            note(f"timing {trials} trials of {parameters} parameters")
            theirs, ours = (_time(start, trials, parameters, rounds=rounds, seed=seed) for start in (optuna, leadline))
            speed = sum(theirs) / sum(ours)
            cells = (f"{trials:,}", str(parameters), _milliseconds(theirs), _milliseconds(ours), f"{speed:.2f}x")
            report.check(*cells, target=f"≥ {target}x", met=speed >= target)
    report.finish()


def _time(start: Start, trials: int, parameters: int, *, rounds: int, seed: int) -> list[float]:
    problem = rippled_bowl(parameters)
    names = [parameter["name"] for parameter in problem.campaign["parameters"]]
    points = np.random.default_rng(seed).random((trials, parameters)).tolist()
    settings = [dict(zip(names, point, strict=True)) for point in points]
    optimiser = start(problem.campaign | {"seed": seed})
    optimiser.add(settings, [problem.evaluate(setting) for setting in settings])
    return list(timed_steps(optimiser, problem, rounds))


def _milliseconds(seconds: list[float]) -> str:
    return f"{statistics.fmean(seconds) * 1e3:,.1f} ({seconds[0] * 1e3:,.0f}, {statistics.median(seconds) * 1e3:,.0f})"
