"""Families of tasks that vary along a few directions, which are hidden among many inputs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchmarks.harness.problems import Problem, best_so_far, minimising, point

Task = Callable[[np.ndarray], np.ndarray]  # points [..., inputs] in [-1, 1]; its least value is 0


def _quadratic(random: np.random.Generator, dimension: int) -> Task:
    """a|v|²/2 + bΣv (after Perrone et al.), with each direction's b its own, so the optima are not on a line."""
    a, b = random.uniform(3, 10), random.uniform(0.1, 6, dimension)
    return lambda v: a * ((v + b / a) ** 2).sum(axis=-1) / 2


def _rosenbrock(random: np.random.Generator, dimension: int) -> Task:
    steepness, shift = random.uniform(3, 30), random.uniform(-0.7, 0.1, dimension)

    def value(v: np.ndarray) -> np.ndarray:
        w = v - shift
        return (steepness * (w[..., 1:] - w[..., :-1] ** 2) ** 2 + (1 - w[..., :-1]) ** 2).sum(axis=-1)

    return value


FUNCTIONS = {"quadratic": _quadratic, "rosenbrock": _rosenbrock}


@dataclass(frozen=True)
class Family:
    function: str
    inputs: int
    linear: bool = True
    dimension: int = 3
    seed: int = 0

    def __str__(self) -> str:
        return f"{self.function}-{self.inputs}-{'linear' if self.linear else 'curved'}-{self.dimension}-{self.seed}"

    @cached_property
    def _map(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        random = np.random.default_rng([self.seed, self.inputs, self.dimension])
        axes = np.linalg.qr(random.standard_normal((self.inputs, 2 * self.dimension)))[0]
        return *np.hsplit(np.sqrt(3) * axes, 2), random.uniform(-1, 1, self.inputs)

    def hidden(self, x: np.ndarray) -> np.ndarray:
        """Of about unit spread. The curved map bends each input, and adds a wave along other directions."""
        along, across, bends = self._map
        return x @ along if self.linear else (x + 0.5 * bends * (x**2 - 1 / 3)) @ along + 0.3 * np.sin(x @ across)

    def task(self, number: int) -> Task:
        function = FUNCTIONS[self.function](np.random.default_rng([self.seed, number, 5]), self.dimension)
        return lambda x: function(self.hidden(x))

    def sources(self, tasks: int, points: int) -> list[tuple[np.ndarray, np.ndarray]]:
        every = np.random.default_rng([self.seed, 9]).uniform(-1, 1, (tasks, points, self.inputs))
        return [(x, self.task(1_000 + number)(x)) for number, x in enumerate(every)]

    def problem(self, seed: int, budget: int) -> Problem:
        """A task that is none of the sources."""
        task, campaign = self.task(seed), minimising([(-1.0, 1.0)] * self.inputs, budget=budget)
        judge = best_so_far(lambda trial: trial["y"])
        return Problem(str(self), campaign, lambda setting: {"y": float(task(np.array(point(setting))))}, judge).seeded(
            seed
        )
