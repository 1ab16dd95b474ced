"""Runs contenders on problems. Each finished run is kept on disk, so a benchmark resumes and peers run once.

A peer's key does not cover its adapter's code: after changing what an adapter does, delete that peer's folder.
"""

import json
import queue
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks.harness import CACHE
from benchmarks.harness.contenders import Contender
from benchmarks.harness.optimiser import Optimiser, Results, TimedOptimiser
from benchmarks.harness.problems import Problem
from benchmarks.harness.report import note

Curve = list[Results]  # of each experiment, in order

Seeds = Annotated[int, typer.Option(min=2, help="Runs of each contender.")]
Jobs = Annotated[int, typer.Option(min=1, help="Runs at once, each on about one core.")]
PeersOnly = Annotated[bool, typer.Option("--peers-only", help="Fill the peers' cache and stop.")]


def drive(optimiser: Optimiser, problem: Problem) -> Curve:
    """Asks, measures and tells until the budget is spent or the problem has had enough."""
    curve: Curve = []
    while left := problem.campaign["budget"] - len(curve):
        results = step(optimiser, problem, min(problem.batch, left))
        curve += results
        if problem.enough is not None and max(map(problem.score, results)) >= problem.enough:
            break
    return curve


def step(optimiser: Optimiser, problem: Problem, count: int) -> list[Results]:
    settings = optimiser.ask(count)
    if len(settings) != count:
        raise RuntimeError(f"asked for {count} settings of {problem.name} and got {len(settings)}")
    results = [problem.evaluate(setting) for setting in settings]
    optimiser.tell(results)
    return results


def timed_steps(optimiser: TimedOptimiser, problem: Problem, rounds: int) -> Iterator[float]:
    """The seconds that each round of one ask and one tell takes the optimiser."""
    for _ in range(rounds):
        before = optimiser.seconds
        step(optimiser, problem, problem.batch)
        yield optimiser.seconds - before


def curves(
    contender: Contender,
    problems: Sequence[Problem],
    *,
    seeds: int,
    jobs: int,
    run: Callable[[Any, Problem], Curve] = drive,
) -> dict[str, list[Curve]]:
    """For each problem's name, a curve per seed. Only those that are not in the cache are run."""
    folder = CACHE / contender.name / contender.version()
    files = {each.name: [folder / each.key() / f"{seed}.json" for seed in range(seeds)] for each in problems}
    missing: queue.SimpleQueue[tuple[Problem, int, Path]] = queue.SimpleQueue()
    for problem in problems:
        for seed, file in enumerate(files[problem.name]):
            if not file.exists():
                missing.put((problem, seed, file))

    def work() -> None:
        with contender.open() as start:
            for problem, seed, file in _drain(missing):
                _store(run(start(problem.campaign | {"seed": seed}), problem), file)
                note(f"{contender.name}: {problem.name}, seed {seed} done; {missing.qsize()} waiting")

    with ThreadPoolExecutor(jobs) as pool:
        try:
            for worker in as_completed([pool.submit(work) for _ in range(min(jobs, missing.qsize()))]):
                worker.result()
        finally:  # after an error or Ctrl-C, start no more runs
            list(_drain(missing))
    return {name: [json.loads(file.read_text()) for file in paths] for name, paths in files.items()}


def _drain(runs: queue.SimpleQueue[tuple[Problem, int, Path]]) -> Iterator[tuple[Problem, int, Path]]:
    with suppress(queue.Empty):
        while True:
            yield runs.get_nowait()


def _store(curve: Curve, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(".draft")
    draft.write_text(json.dumps(curve))
    draft.replace(file)
