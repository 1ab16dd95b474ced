"""The statistics that benchmarks report. A curve falls as a run gets better."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

REGRET_FLOOR = 1e-6


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float  # the standard error of the mean

    @classmethod
    def of(cls, samples: Sequence[float]) -> Self:
        """One sample says nothing of the error, and NaN meets no target."""
        spread = statistics.stdev(samples) if len(samples) > 1 else math.nan
        return cls(statistics.fmean(samples), spread / math.sqrt(len(samples)))

    def __sub__(self, other: Estimate) -> Estimate:
        """The difference of two independent means."""
        return Estimate(self.mean - other.mean, math.hypot(self.error, other.error))

    def __str__(self) -> str:
        return f"{self.mean:.1f} ± {self.error:.1f}"


def top_count(rows: int, share: float) -> int:
    """How many rows are the best `share` of them, rounded up."""
    return math.ceil(round(share * rows, 9))  # 0.07 * 100 is a hair above 7


def experiments_to_reach(curve: Sequence[float], level: float, *, batch: int = 1) -> float:
    """Counts whole batches, since a plate is run at once. Infinite if the curve never falls to the level."""
    return next(((index // batch + 1) * batch for index, value in enumerate(curve) if value <= level), math.inf)


def final_regret(curve: Sequence[float]) -> float:
    return max(curve[-1], REGRET_FLOOR)


def share_of_budget(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """How much of their budget we need to reach their final regret."""
    return experiments_to_reach(ours, final_regret(theirs)) / len(theirs)


def log_regret_ratio(pairs: Iterable[tuple[Sequence[float], Sequence[float]]]) -> Estimate:
    """Of our final regret over theirs, paired by problem and seed."""
    return Estimate.of([math.log(final_regret(ours) / final_regret(theirs)) for ours, theirs in pairs])


def hypervolume(points: Iterable[tuple[float, float]], reference: tuple[float, float]) -> float:
    """The area that the points dominate below the reference, with both objectives minimised."""
    area, ceiling = 0.0, reference[1]
    for first, second in sorted(points):
        if first < reference[0] and second < ceiling:
            area += (reference[0] - first) * (ceiling - second)
            ceiling = second
    return area
