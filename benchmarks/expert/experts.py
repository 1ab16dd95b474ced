"""Simulated experts. Each is given the options, the most useful first, and answers with an index."""

from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.harness.optimiser import Setting
from benchmarks.problems import penicillin

Regret = Callable[[Setting], float]  # the true one, free of noise
Expert = Callable[[Sequence[Setting], Regret, np.random.Generator], int]

_GLUCOSE = (0.001, 0.1)  # g/L: neither starved nor repressed
_TEMPERATURE_RANGE = 10.0  # K


def right_with(chance: float) -> Expert:
    """Otherwise any of the other options, so that `chance` is exactly how often it is right."""

    def pick(options: Sequence[Setting], regret: Regret, random: np.random.Generator) -> int:
        best, *others = np.argsort([regret(option) for option in options], kind="stable").tolist()
        return int(best if not others or random.random() < chance else random.choice(others))

    return pick


def _by_rules_of_thumb(options: Sequence[Setting], regret: Regret, random: np.random.Generator) -> int:
    """It foresees the glucose at the end of each stage, but never the product."""

    def offence(setting: Setting) -> float:
        glucose = np.array(penicillin.ferment(setting).glucose)
        swings = np.abs(np.diff([setting[f"temperature_{stage}"] for stage in penicillin.STAGES]))
        return float(np.mean((glucose < _GLUCOSE[0]) | (glucose > _GLUCOSE[1])) + swings.mean() / _TEMPERATURE_RANGE)

    return int(np.argmin([offence(option) for option in options]))


CHANCES = {f"right {chance:.0%}": chance for chance in (0, 0.5, 0.75)}
EXPERTS: dict[str, Expert] = {
    "perfect": right_with(1),
    "random": lambda options, regret, random: int(random.integers(len(options))),
    "adversarial": lambda options, regret, random: int(np.argmax([regret(option) for option in options])),
    "trusting": lambda options, regret, random: 0,
    "rules of thumb": _by_rules_of_thumb,
    **{name: right_with(chance) for name, chance in CHANCES.items()},
}
