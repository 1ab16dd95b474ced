"""How long a caller waits for one suggestion and one report."""

import os
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import typer

from benchmarks.harness import linear
from benchmarks.harness.contenders import AX, BOTORCH, LEADLINE, OPTUNA, Contender
from benchmarks.harness.curves import timed_steps
from benchmarks.harness.optimiser import Start
from benchmarks.harness.options import chosen
from benchmarks.harness.peer import Peer
from benchmarks.harness.problems import Problem
from benchmarks.harness.report import Report, note
from benchmarks.problems.bowl import constrained_bowl, rippled_bowl, two_bowls

WARM_UP_TRIALS = 40  # enough that every contender fits a model
PATIENCE = 120  # seconds for one round of a peer


@dataclass(frozen=True)
class Case:
    problem: Problem
    trials: int
    target: float  # times as fast as the fastest peer
    rounds: int = 20
    peers: Sequence[Peer] = (OPTUNA,)


_ALL = (OPTUNA, BOTORCH, AX)
CASES = {
    "30x4": Case(rippled_bowl(4), 30, target=1),
    "100x8": Case(rippled_bowl(8), 100, target=2),
    "300x16": Case(rippled_bowl(16), 300, target=4),
    "1000x16": Case(rippled_bowl(16), 1000, target=10),
    "plate": Case(replace(rippled_bowl(8), batch=96), 96, target=2, rounds=2),
    "two-objectives": Case(two_bowls(8), 100, target=2, rounds=10, peers=_ALL),
    "constraints": Case(constrained_bowl(8), 100, target=2, rounds=10, peers=_ALL),
    "5000x16": Case(rippled_bowl(16), 5000, target=2, rounds=2),
}


def latency(
    case: Annotated[list[str] | None, typer.Option(help=f"{', '.join(CASES)}. Repeatable.")] = None,
    peer: Annotated[
        list[str] | None, typer.Option(help="Time these peers instead of a case's own. Repeatable.")
    ] = None,
    rounds: Annotated[int | None, typer.Option(min=1, help="Timed rounds, if not a case's usual number.")] = None,
    seed: Annotated[int, typer.Option(help="Of the data and the contenders.")] = 0,
) -> None:
    """Wall time of one suggest and one report, beside the fastest peer."""
    cases = {name: CASES[name] for name in chosen(case, CASES, "--case")}
    by_name = {each.name: each for each in _ALL}
    named = [by_name[name] for name in chosen(peer, by_name, "--peer")] if peer else []
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # threads and processes started from here inherit it
    report = Report(
        "Milliseconds for one suggest and one report, with all processes on one core, from the same random trials. "
        "Imports are warmed up on another campaign, so the first round's fit from scratch counts. Leadline goes "
        "through the client, gRPC and SQLite; peers are in memory. Speed is the fastest peer's mean over Leadline's.",
        *("Case", "Contender", "Rounds", "Mean", "First", "Median", "Speed"),
    )
    for name, each in cases.items():
        _compare(report, name, replace(each, rounds=rounds or each.rounds, peers=named or each.peers), seed)
    report.finish()


def _compare(report: Report, name: str, case: Case, seed: int) -> None:
    means = []  # of each peer, and whether it is only a lower bound
    for peer in case.peers:
        try:
            seconds = _warm_time(replace(peer, patience=PATIENCE), name, case, seed)
        except TimeoutError:
            means.append((PATIENCE / case.rounds, True))
            report.row(name, peer.name, "", f"a round took over {PATIENCE} s")
        else:
            means.append((statistics.fmean(seconds), False))
            report.row(name, peer.name, *_cells(seconds))
    seconds = _warm_time(LEADLINE, name, case, seed)
    fastest, stopped = min(means)
    speed = fastest / statistics.fmean(seconds)
    cells = (name, LEADLINE.name, *_cells(seconds), f"{'over ' if stopped else ''}{speed:.2f}x")
    report.check(*cells, target=f"≥ {case.target}x", met=speed >= case.target)


def _cells(seconds: list[float]) -> list[str]:
    figures = (statistics.fmean(seconds), seconds[0], statistics.median(seconds))
    return [str(len(seconds)), *(f"{figure * 1e3:,.1f}" for figure in figures)]


def _warm_time(contender: Contender, name: str, case: Case, seed: int) -> list[float]:
    note(f"timing {name}: {contender.name}")
    with contender.open() as start:
        _time(start, replace(case.problem, batch=min(case.problem.batch, 2)), WARM_UP_TRIALS, 2, seed + 1)
        return _time(start, case.problem, case.trials, case.rounds, seed)


def _time(start: Start, problem: Problem, trials: int, rounds: int, seed: int) -> list[float]:
    generator = np.random.default_rng(seed)
    names = [parameter["name"] for parameter in problem.campaign["parameters"]]
    constraints, _ = linear.split(problem.campaign)
    settings = []
    while len(settings) < trials:
        setting = {name: generator.random() for name in names}
        if all(linear.excess(each, setting) <= 0 for each in constraints):
            settings.append(setting)
    optimiser = start(problem.seeded(seed).campaign)
    optimiser.add(settings, list(map(problem.evaluate, settings)))
    return list(timed_steps(optimiser, problem, rounds))
