"""A problem is a campaign that every contender is given, a way to measure a setting, and a way to judge a run."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, Self

from benchmarks.harness.optimiser import Campaign, Results, Setting

Trial = dict[str, Any]  # a setting and its true results
Curve = list[float]  # after each experiment, how far the run still is from the best possible
Judge = Callable[[Sequence[Trial]], Curve]


@dataclass(frozen=True)
class Problem:
    name: str
    campaign: Campaign
    evaluate: Callable[[Setting], Results]
    judge: Judge
    batch: int = 1
    noise: float = 0.0  # the standard deviation of what is added to the results that a contender is told
    enough: float | None = None  # a run ends with the batch in which its curve falls to this
    source: str = ""  # whatever else decides the results, such as a table's hash

    def seeded(self, seed: int) -> Self:
        return replace(self, campaign=self.campaign | {"seed": seed})

    def key(self) -> str:
        definition = json.dumps([self.campaign, self.batch, self.noise, self.enough, self.source])
        return f"{self.name} {self.campaign['seed']} {hashlib.sha256(definition.encode()).hexdigest()[:8]}"


def best_so_far(regret: Callable[[Trial], float]) -> Judge:
    return lambda trials: list(accumulate(map(regret, trials), min))


def minimising(bounds: Sequence[tuple[float, float]], objectives: Sequence[str] = ("y",), **more: Any) -> Campaign:
    """A campaign over the continuous parameters x0, x1 and so on."""
    return {
        "parameters": [{"name": f"x{index}", "min": low, "max": high} for index, (low, high) in enumerate(bounds)],
        "objectives": [{"name": name, "goal": "minimize"} for name in objectives],
    } | more


def point(setting: Setting) -> list[Any]:
    """The values of x0, x1 and so on."""
    return [setting[f"x{index}"] for index in range(len(setting))]
