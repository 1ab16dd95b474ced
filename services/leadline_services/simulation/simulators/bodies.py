"""The bodies that `deposition` knows by name, at any scale. The stream comes from the left."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from leadline_services.parameters import Array
from leadline_services.simulation.simulators.settings import Range

_TURN = np.linspace(0, 2 * np.pi, 360, endpoint=False)


class Shape(NamedTuple):
    outline: Callable[..., Array]  # takes the parameters by name
    parameters: Mapping[str, Range]


def _pitched(x: Array, y: Array, attack: float) -> Array:
    """A positive angle of attack lifts the nose, which is clockwise."""
    turned = (x + 1j * y) * np.exp(-1j * np.radians(attack))
    return np.column_stack([turned.real, turned.imag])


def _ellipse(aspect: float = 1, attack: float = 0) -> Array:
    return _pitched(aspect * np.cos(_TURN), np.sin(_TURN), attack)


def _square(attack: float) -> Array:
    return _pitched(np.array([1.0, -1, -1, 1]), np.array([1.0, 1, -1, -1]), attack)


def _naca(thickness: float, camber: float, attack: float) -> Array:
    """The four-digit series, with its greatest camber at 40% of the chord and its trailing edge closed."""
    x, crest = (1 + np.cos(_TURN)) / 2, 0.4
    half = 5 * thickness * (0.2969 * np.sqrt(x) + np.polyval([-0.1036, 0.2843, -0.3516, -0.1260, 0], x))
    bend = camber / np.where(x < crest, crest, 1 - crest) ** 2
    line, slope = camber - bend * (x - crest) ** 2, np.arctan(2 * bend * (crest - x))
    offset = np.where(np.pi > _TURN, half, -half)
    return _pitched(x - offset * np.sin(slope), line + offset * np.cos(slope), attack)


SHAPES = {
    "circle": Shape(_ellipse, {}),
    "ellipse": Shape(_ellipse, {"aspect": Range(1, 2, 4), "attack": Range(-90, 0, 90, "°")}),
    "square": Shape(_square, {"attack": Range(-45, 0, 45, "°")}),
    "naca": Shape(
        _naca, {"thickness": Range(0.12, 0.24, 0.4), "camber": Range(0, 0, 0.09), "attack": Range(-30, 0, 30, "°")}
    ),
}
