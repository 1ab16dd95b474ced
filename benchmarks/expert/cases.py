"""The cases: one factor at a time around a base case, then the bioprocess and the measured reactor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.expert.experts import CHANCES
from benchmarks.harness.problems import Problem, best_so_far, minimising, point
from benchmarks.problems import penicillin
from benchmarks.problems.tables import TABLES

USUAL = ("perfect", "random", "adversarial")
DIMENSIONS, ALTERNATIVES = 3, 4


@dataclass(frozen=True)
class Case:
    name: str
    problem: Callable[[int], Problem]  # from a seed
    alternatives: int = ALTERNATIVES
    experts: Sequence[str] = USUAL


def _ackley(x: np.ndarray) -> float:
    x = 32.768 * x
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(x**2))) - np.exp(np.mean(np.cos(2 * np.pi * x)))


def _rastrigin(x: np.ndarray) -> float:
    x = 5.12 * x
    return np.sum(10 + x**2 - 10 * np.cos(2 * np.pi * x))


def _griewank(x: np.ndarray) -> float:
    x = 50 * x
    return 1 + np.sum(x**2) / 4000 - np.prod(np.cos(x / np.sqrt(np.arange(1, len(x) + 1))))


def _levy(x: np.ndarray) -> float:
    w = 1 + 2.5 * x
    inner = np.sum((w[:-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2))
    return np.sin(np.pi * w[0]) ** 2 + inner + (w[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)


FUNCTIONS = (_ackley, _levy, _rastrigin, _griewank)  # on [-1, 1], each least at 0, where it is 0


def shifted_function(dimensions: int, noise: float, seed: int) -> Problem:
    """Seeds take the functions in turn, and move the optimum. `noise` is a share of the function's own spread."""
    function, random = FUNCTIONS[seed % len(FUNCTIONS)], np.random.default_rng([seed, dimensions])
    optimum = random.uniform(-0.7, 0.7, dimensions)
    spread = np.std([function(x - optimum) for x in random.uniform(-1, 1, (256, dimensions))])
    return Problem(
        f"{function.__name__.lstrip('_')}-{dimensions}",
        minimising([(-1.0, 1.0)] * dimensions),
        lambda setting: {"y": float(function(point(setting) - optimum))},
        best_so_far(lambda trial: trial["y"]),
        noise=float(f"{noise * spread:.3g}"),
    ).seeded(seed)


def cases(data: Path) -> list[Case]:
    """The first is the base case."""
    base = partial(shifted_function, DIMENSIONS, 0)
    reactor = replace(TABLES["coil_lab"].read(data, 0).problem(), batch=1, enough=None)
    return [
        Case("base", base, experts=(*USUAL, "trusting", *CHANCES)),
        *(Case(f"dimension {size}", partial(shifted_function, size, 0)) for size in (1, 6, 10)),
        *(Case(f"noise {noise:.0%}", partial(shifted_function, DIMENSIONS, noise)) for noise in (0.1, 0.3)),
        *(Case(f"{count} alternatives", base, count) for count in (2, 6)),
        Case("penicillin", penicillin.problem().seeded, experts=(*USUAL, "rules of thumb")),
        Case("measured reactor", reactor.seeded),
    ]
