"""The statistics that benchmarks report. A score is signed so that more is better."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float  # the standard error of the mean

    @classmethod
    def of(cls, samples: Sequence[float]) -> Self:
        return cls(statistics.fmean(samples), statistics.stdev(samples) / math.sqrt(len(samples)))

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The difference of two independent means."""
        return Estimate(self.mean - other.mean, math.hypot(self.error, other.error))

    def __str__(self) -> str:
        return f"{self.mean:.1f} ± {self.error:.1f}"


def top_threshold(scores: Sequence[float], share: float) -> float:
    """The lowest score among the best `share` of them, their count rounded up."""
    count = math.ceil(round(share * len(scores), 9))  # 0.07 * 100 is a hair above 7
    return sorted(scores)[-count]


def experiments_to_reach(scores: Sequence[float], threshold: float, *, batch: int, budget: int) -> int:
    """Counts whole batches, since a plate is run at once. Never getting there costs one batch more than the budget."""
    first = next((index for index, score in enumerate(scores) if score >= threshold), budget)
    return (first // batch + 1) * batch
