"""Constraints such as `count(a, b, c) <= 2`. No gradient leads to them, so amounts are switched off outright."""

import math
from dataclasses import dataclass

import numpy as np

from leadline_services.expressions.syntax import Call, Name, Node, Number
from leadline_services.parameters import Array
from leadline_services.space import Mask, Space

_MIRRORED = {">=": "<=", ">": "<", "==": "=="}


@dataclass(frozen=True)
class Quota:
    """At most `most` of some columns differ from 0."""

    columns: list[int]
    most: int

    @staticmethod
    def of(condition: Call, space: Space) -> Quota | None:
        if len(condition.arguments) != 2:
            return None
        sign, (counted, bound) = condition.function, condition.arguments
        if isinstance(counted, Number):
            sign, counted, bound = _MIRRORED.get(sign, ""), bound, counted
        if sign not in _MIRRORED.values() or not isinstance(bound, Number) or not (names := _counted(counted)):
            return None
        most = math.ceil(bound.value) - 1 if sign == "<" else math.floor(bound.value)
        return Quota([at for at, name in enumerate(space.by_name) if name in names], min(max(most, 0), len(names)))

    def switch_off(self, space: Space, rows: Array, free: Mask, random: np.random.Generator) -> None:
        """Sets each row's smallest amounts to 0, in place, and marks those cells as no longer `free`."""
        amounts, movable, (low, high) = rows[:, self.columns], free[:, self.columns], space.bounds[:, self.columns]
        shares = np.abs(amounts) / np.maximum(high - low, 1e-300) + 1e-9 * random.random(amounts.shape)  # breaks ties
        stuck_on = (amounts != 0) & (~movable | (low > 0) | (high < 0))
        priority = np.select([stuck_on, movable], [np.inf, shares], default=-np.inf)
        places = (-priority).argsort(axis=1).argsort(axis=1)
        off = (places >= self.most) & ~stuck_on
        rows[:, self.columns], free[:, self.columns] = np.where(off, 0, amounts), movable & ~off


def _counted(node: Node) -> set[str]:
    """The names in `count(a, b)` or in `(a > 0) + (b != 0)`. Anything else has none."""
    if not isinstance(node, Call) or node.function not in ("count", "+"):
        return set()
    names = set()
    for term in node.arguments:
        match term:
            case Call(">" | "!=", (Name(name), Number(0))):
                names.add(name)
            case Name(name) if node.function == "count":
                names.add(name)
            case _:
                return set()
    return names
