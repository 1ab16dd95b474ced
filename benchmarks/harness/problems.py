"""A problem is a campaign that every contender is given, and a way to measure a setting."""

import csv
import hashlib
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness.optimiser import Campaign, Results, Setting
from benchmarks.harness.scores import top_threshold


@dataclass(frozen=True)
class Problem:
    name: str
    campaign: Campaign
    evaluate: Callable[[Setting], Results]
    batch: int = 1
    enough: float | None = None  # a run ends with the batch in which its score reaches this
    source: str = ""  # whatever else decides the results, such as a table's text

    def score(self, results: Results) -> float:
        """The only objective, signed so that more is better."""
        (objective,) = self.campaign["objectives"]
        return results[objective["name"]] * (1 if objective["goal"] == "maximize" else -1)

    def key(self) -> str:
        definition = json.dumps([self.campaign, self.batch, self.enough, self.source])
        return f"{self.name}-{hashlib.sha256(definition.encode()).hexdigest()[:12]}"


@dataclass(frozen=True)
class Screen:
    """A table that holds a measurement for every combination of its parameters."""

    name: str
    file: str  # within the data folder
    categories: Sequence[str]
    numbers: Sequence[str]
    maximize: str

    def problem(self, data: Path, *, plates: int, plate_size: int, top_share: float) -> Problem:
        text = (data / self.file).read_text(encoding="utf-8")
        kinds = dict.fromkeys(self.categories, str) | dict.fromkeys(self.numbers, float)
        measured = {
            tuple(kind(row[name]) for name, kind in kinds.items()): float(row[self.maximize])
            for row in csv.DictReader(text.splitlines())
        }
        parameters = [
            {"name": name, "choices" if name in self.categories else "values": sorted(set(column))}
            for name, column in zip(kinds, zip(*measured, strict=True), strict=True)
        ]
        objectives = [{"name": self.maximize, "goal": "maximize"}]
        return Problem(
            self.name,
            {"parameters": parameters, "objectives": objectives, "budget": plates * plate_size},
            lambda setting: {self.maximize: measured[tuple(setting[name] for name in kinds)]},
            batch=plate_size,
            enough=top_threshold(list(measured.values()), top_share),
            source=text,
        )


def rippled_bowl(dimensions: int) -> Problem:
    """A cheap function for timings. Every parameter matters, unequally, and the best point is off centre."""
    names = [f"x{index}" for index in range(dimensions)]

    def evaluate(setting: Setting) -> Results:
        offsets = [setting[name] - 0.2 - 0.6 * index / dimensions for index, name in enumerate(names)]
        return {"y": sum((1 + index % 3) * x**2 - 0.1 * math.cos(12 * x) for index, x in enumerate(offsets))}

    campaign = {
        "parameters": [{"name": name, "min": 0.0, "max": 1.0} for name in names],
        "objectives": [{"name": "y", "goal": "minimize"}],
    }
    return Problem(f"rippled-bowl-{dimensions}", campaign, evaluate)
