"""Runs contenders on problems. Each finished run is kept on disk, so a benchmark resumes and peers run once.

A run's key covers neither a peer's adapter nor a test function's code: after changing one, delete its curves.
"""

import json
import queue
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness.contenders import Contender
from benchmarks.harness.optimiser import Optimiser, TimedOptimiser
from benchmarks.harness.problems import Curve, Problem, Trial
from benchmarks.harness.report import note


def drive(optimiser: Optimiser, problem: Problem) -> Curve:
    """Asks, measures and tells until the budget is spent or the problem has had enough."""
    trials: list[Trial] = []
    noise = np.random.default_rng(problem.campaign["seed"])  # every contender meets the same draws
    while left := problem.campaign["budget"] - len(trials):
        trials += step(optimiser, problem, min(problem.batch, left), noise)
        if problem.enough is not None and problem.judge(trials)[-1] <= problem.enough:
            break
    return problem.judge(trials)


def step(optimiser: Optimiser, problem: Problem, count: int, noise: np.random.Generator) -> list[Trial]:
    settings = optimiser.ask(count)
    if len(settings) != count:
        raise RuntimeError(f"asked for {count} settings of {problem.name} and got {len(settings)}")
    truths = [problem.evaluate(setting) for setting in settings]
    optimiser.tell([{name: noise.normal(value, problem.noise) for name, value in each.items()} for each in truths])
    return [setting | truth for setting, truth in zip(settings, truths, strict=True)]


def timed_steps(optimiser: TimedOptimiser, problem: Problem, rounds: int) -> Iterator[float]:
    """The seconds that each round of one ask and one tell takes the optimiser."""
    noise = np.random.default_rng(0)
    for _ in range(rounds):
        before = optimiser.seconds
        step(optimiser, problem, problem.batch, noise)
        yield optimiser.seconds - before


def curves(
    contender: Contender,
    suite: str,
    problems: Sequence[Problem],
    *,
    run: Sequence[str] | None,
    jobs: int,
    play: Callable[[Any, Problem], Curve] = drive,
) -> list[Curve | None]:
    """A curve for each seeded problem. Missing ones are run, or are None if `run` leaves this contender out."""
    file = contender.folder() / f"{suite}.jsonl"
    missing: queue.SimpleQueue[Problem] = queue.SimpleQueue()
    if not run or contender.name in run:
        finished = load(file)
        for problem in problems:
            if problem.key() not in finished:
                missing.put(problem)

    def work() -> None:
        with contender.open() as start:
            for problem in _drain(missing):
                began = time.perf_counter()
                store(file, problem.key(), play(start(problem.campaign), problem))
                seconds = time.perf_counter() - began
                note(f"{contender.name}: {problem.key()} took {seconds:.1f} s; {missing.qsize()} waiting")

    with ThreadPoolExecutor(jobs) as pool:
        try:
            for worker in as_completed([pool.submit(work) for _ in range(min(jobs, missing.qsize()))]):
                worker.result()
        finally:  # after an error or Ctrl-C, start no more runs
            list(_drain(missing))
    finished = load(file)
    return [finished.get(problem.key()) for problem in problems]


def store(file: Path, key: str, curve: Curve) -> None:
    """Appends a line that holds each value of the curve, to six digits, and how many experiments it lasts."""
    steps = [[value, len(list(same))] for value, same in groupby(float(f"{value:.6g}") for value in curve)]
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a") as lines:
        lines.write(json.dumps([key, steps], separators=(",", ":")) + "\n")


def load(file: Path) -> dict[str, Curve]:
    runs = map(json.loads, file.read_text().splitlines() if file.exists() else [])
    return {key: [value for value, length in steps for _ in range(length)] for key, steps in runs}


def _drain(problems: queue.SimpleQueue[Problem]) -> Iterator[Problem]:
    with suppress(queue.Empty):
        while True:
            yield problems.get_nowait()


class Figures:
    """Numbers that are no curve, but should outlive an interruption too."""

    def __init__(self, file: Path) -> None:
        self._file, self._finished = file, load(file)

    def of(self, compute: Callable[..., Sequence[float]], *arguments: object) -> Curve:
        key = " ".join(map(str, (compute.__name__, *arguments)))
        if key not in self._finished:
            self._finished[key] = [float(number) for number in compute(*arguments)]
            store(self._file, key, self._finished[key])
        return self._finished[key]
