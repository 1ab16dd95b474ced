"""Standard test functions, all to be minimised."""

import math

import numpy as np

from benchmarks.harness.optimiser import Results

HARTMANN_OPTIMUM = -3.322368
_DEPTHS = np.array([1.0, 1.2, 3.0, 3.2])
_WIDTHS = np.array(
    [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
)
_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def hartmann(*x: float) -> float:
    return float(-_DEPTHS @ np.exp(-(_WIDTHS * (x - _CENTRES) ** 2).sum(axis=1)))


def branin(a: float, b: float) -> float:
    valley = b - 5.1 * (a / (2 * math.pi)) ** 2 + 5 * a / math.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(a) + 10


def branin_currin(a: float, b: float) -> tuple[float, float]:
    damping = 1 - math.exp(-1 / (2 * b)) if b > 0 else 1.0
    currin = damping * np.polyval([2300, 1900, 2092, 60], a) / np.polyval([100, 500, 4, 20], a)
    return branin(15 * a - 5, 15 * b), float(currin)


def zdt1(first: float, *others: float) -> tuple[float, float]:
    distance = 1 + 9 * sum(others) / len(others)
    return first, distance - math.sqrt(first * distance)


def gramacy(a: float, b: float) -> Results:
    wave = 1.5 - a - 2 * b - 0.5 * math.sin(2 * math.pi * (a**2 - 2 * b))
    return {"y": a + b, "wave": wave, "disc": a**2 + b**2 - 1.5}


def pressure_vessel(shell: float, head: float, radius: float, length: float) -> Results:
    """The cost of a vessel, by how much its walls are too thin, and the share of its volume that is missing."""
    material = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    return {
        "y": material + shell**2 * (3.1661 * length + 19.84 * radius),
        "shell": 0.0193 * radius - shell,
        "head": 0.00954 * radius - head,
        "shortfall": 1 - math.pi * radius**2 * (length + 4 / 3 * radius) / 1_296_000,
    }
