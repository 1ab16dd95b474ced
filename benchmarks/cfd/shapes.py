"""Outlines, as (n, 2) arrays in units of D."""

import numpy as np

from benchmarks.cfd.solver import Array

ANGLES = np.linspace(0, 2 * np.pi, 360, endpoint=False)


def polar(radius: Array | float) -> Array:
    return np.column_stack([radius * np.cos(ANGLES), radius * np.sin(ANGLES)])


CIRCLE = polar(0.5)
ELLIPSE = CIRCLE * [1.25, 0.8]
SQUARE = 0.5 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


def area(outline: Array) -> float:
    x, y = outline.T
    return float(abs(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2)


def slotted_disc() -> Array:
    """Zalesak's, about the centre of its unit square."""
    gap = np.arcsin(0.025 / 0.15)
    angles = np.linspace(gap, 2 * np.pi - gap, 200)
    rim = np.column_stack([0.15 * np.sin(angles), 0.25 - 0.15 * np.cos(angles)])
    return np.vstack([rim, [[-0.025, 0.35], [0.025, 0.35]]])


def varied(count: int) -> list[Array]:
    """Stretched and turned shapes with up to five lobes, each of the circle's area."""
    random = np.random.default_rng(0)
    shapes = []
    for _ in range(count):
        waves = sum(
            random.uniform(0, 0.4 / lobes) * np.cos(lobes * ANGLES + random.uniform(0, 2 * np.pi))
            for lobes in range(2, 6)
        )
        turn = random.uniform(0, np.pi)
        shape = polar(1 + waves) * [random.uniform(1, 1.8), 1]
        shape = shape @ np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
        shapes.append(shape * np.sqrt(np.pi / 4 / area(shape)))
    return shapes
