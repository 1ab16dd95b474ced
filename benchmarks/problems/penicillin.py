"""The penicillin simulator's model, run in this process."""

from functools import lru_cache
from typing import NamedTuple

from benchmarks.harness.optimiser import Setting
from benchmarks.harness.problems import Problem, best_so_far
from leadline_services.simulation.bioprocesses.penicillin import Penicillin

STAGES = range(1, 5)
_BEST_KNOWN = 362.6  # g
_PROCESS = Penicillin("standard")


class Batch(NamedTuple):
    penicillin: float  # g
    glucose: list[float]  # g/L, at the end of each stage


def ferment(setting: Setting) -> Batch:
    return _ferment(tuple((setting[f"feed_{stage}"], setting[f"temperature_{stage}"]) for stage in STAGES))


@lru_cache(64)
def _ferment(stages: tuple[tuple[float, float], ...]) -> Batch:
    recipe, ends = [{"feed": feed, "temperature": temperature} for feed, temperature in stages], [_PROCESS.start]
    for controls in recipe:
        ends.append(_PROCESS.advance(ends[-1], _PROCESS.hours / len(recipe), controls)[-1])
    return Batch(_PROCESS.measure(ends, recipe)[0], [glucose for _, glucose, _, _ in ends[1:]])


def problem() -> Problem:
    profiles = [
        {"name": name, "stages": len(STAGES), "min": low, "max": high}
        for name, (low, high, _) in _PROCESS.controls.items()
    ]
    return Problem(
        "penicillin",
        {"parameters": profiles, "objectives": [{"name": "penicillin", "goal": "maximize"}]},
        lambda setting: {"penicillin": ferment(setting).penicillin},
        best_so_far(lambda trial: max(_BEST_KNOWN - trial["penicillin"], 0)),
    )
