"""A -> B -> C in a batch reactor, with first-order steps."""

import numpy as np

from benchmarks.harness.optimiser import Results, Setting
from benchmarks.harness.problems import Problem, best_so_far

NOISE = 0.01


def concentrations(time: np.ndarray, first: float, second: float) -> dict[str, np.ndarray]:
    a = np.exp(-first * time)
    b = first / (first - second) * (np.exp(-second * time) - a)
    return {"A": a, "B": b, "C": 1 - a - b}


def campaign(seed: int, *, physics: bool) -> Problem:
    """The most B, by time, temperature and catalyst. The rate laws are known, and their five constants are not."""
    first, second, energy, gap, poisoning = np.random.default_rng([seed, 3]).uniform(
        [0.8, 0.25, 2, 1, 0.5], [2, 0.6, 4, 2, 2]
    )

    def evaluate(setting: Setting) -> Results:
        heat, catalyst = 7 - 2450 / setting["temperature"], setting["catalyst"]
        rates = (
            first * catalyst * np.exp(energy * heat),
            second * (0.3 + poisoning * catalyst**2) * np.exp((energy + gap) * heat),
        )
        found = concentrations(setting["t"], *rates)
        return {"A": found["A"], "B": found["B"]}

    bounds = {"t": (0.1, 3), "temperature": (320, 370), "catalyst": (0.2, 2)}
    grid = np.meshgrid(*(np.linspace(*ends, 120) for ends in bounds.values()), sparse=True)
    most = evaluate(dict(zip(bounds, grid, strict=True)))["B"].max()
    spec = {
        "parameters": [{"name": name, "min": low, "max": high} for name, (low, high) in bounds.items()],
        "objectives": [{"name": "B", "goal": "maximize"}],
        "results": ["A"],
        "budget": 24,
    }
    heat = "(7 - 2450 / temperature)"
    forming, decaying = f"k1 * catalyst * exp(e1 * {heat}) * A", f"(k2 + k3 * catalyst^2) * exp(e2 * {heat}) * B"
    known = {
        "equations": [
            f"d(A, t) == -{forming}",
            f"d(B, t) == {forming} - {decaying}",
            "at(A, t == 0) == 1",
            "at(B, t == 0) == 0",
        ],
        "unknowns": [{"name": name, "min": 0.03, "max": 5} for name in ("k1", "k2", "k3")]
        + [{"name": name, "min": 0, "max": 8} for name in ("e1", "e2")],
    }
    judge = best_so_far(lambda trial: max(most - trial["B"], 0))
    return Problem("kinetics", spec | ({"physics": known} if physics else {}), evaluate, judge, noise=NOISE).seeded(
        seed
    )
