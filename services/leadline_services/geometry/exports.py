"""Outlines as text."""

from collections.abc import Callable

import numpy as np

from leadline_services.parameters import Array

_MARGIN = 0.05


def coordinates(points: Array) -> str:
    return "".join(f"{x:.8f} {y:.8f}\n" for x, y in points.tolist())


def svg(points: Array) -> str:
    drawn = points * [1, -1]  # its y runs down
    box = " ".join(f"{size:.4f}" for size in (*drawn.min(axis=0) - _MARGIN, *np.ptp(drawn, axis=0) + 2 * _MARGIN))
    corners = " ".join(f"{x:.5f},{y:.5f}" for x, y in drawn.tolist())
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{box}"><polygon points="{corners}" fill="#456"/></svg>\n'


FORMATS: dict[str, Callable[[Array], str]] = {"svg": svg, "coordinates": coordinates}
