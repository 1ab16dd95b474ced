"""What a campaign optimises, and which results are best by that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leadline import limits
from leadline.errors import InvalidArgument, unknown
from leadline.v1 import space_pb2
from leadline_services import checks
from leadline_services.parameters import Array

Indices = NDArray[np.intp]

_SIGNS = {"maximize": 1.0, "minimize": -1.0, "target": 0.0}


@dataclass(frozen=True)
class Objective:
    name: str
    sign: float  # 0 where a target is sought
    target: float = 0.0

    def merit(self, values: Array) -> Array:
        """Higher is better."""
        return self.sign * values if self.sign else -np.abs(values - self.target)


def parse(messages: Sequence[space_pb2.Objective], field: str = "objectives") -> tuple[Objective, ...]:
    limits.at_most(len(messages), limits.OBJECTIVES, "objectives", field)
    parsed = tuple(_objective(message, f"{field}[{at}]") for at, message in enumerate(messages))
    checks.distinct((objective.name, f"{field}[{at}].name") for at, objective in enumerate(parsed))
    return parsed


def _objective(message: space_pb2.Objective, field: str) -> Objective:
    name, aimed = checks.name(message.name, f"{field}.name"), message.HasField("target")
    goal = message.goal or ("target" if aimed else "")
    if goal not in _SIGNS:
        problem = unknown("goal", goal, _SIGNS) if goal else "is missing; give maximize or minimize, or a target"
        raise InvalidArgument(problem, field=f"{field}.goal")
    if aimed != (goal == "target"):
        problem = f"does not go with the goal {goal}; remove one" if aimed else "is missing; give the value to aim at"
        raise InvalidArgument(problem, field=f"{field}.target")
    return Objective(name, _SIGNS[goal], checks.number(message.target, f"{field}.target"))


def merits(objectives: Sequence[Objective], results: Mapping[str, Array]) -> Array:
    """[n, objectives]."""
    return np.column_stack([objective.merit(results[objective.name]) for objective in objectives])


def front(merits: Array) -> Indices:
    """The rows that no other row beats, best first by the first objective. Of equal rows, the earliest.

    A row with a NaN takes no part.
    """
    left = np.lexsort(-merits.T[::-1])
    left, found = left[~np.isnan(merits[left]).any(axis=1)], []
    while len(left):
        found.append(left[0])
        left = left[(merits[left] > merits[left[0]]).any(axis=1)]
    return np.array(found, dtype=np.intp)


def contenders(merits: Array, most: int) -> Indices:
    """The front and the rows just behind it, which noise may have put there. At most `most`, oldest first."""
    left = np.flatnonzero(~np.isnan(merits).any(axis=1))
    if len(left) <= most:
        return left
    if merits.shape[1] == 1:
        return np.sort(left[np.argsort(-merits[left, 0], kind="stable")[:most]])
    chosen = left[:0]
    while room := most - len(chosen):
        layer = front(merits[left])
        chosen = np.append(chosen, thinned(left[layer], room))
        left = np.delete(left, layer)
    return np.sort(chosen)


def record_holders(merits: Array) -> Indices:
    """For each of some merits [n], the index of the best up to it. Of equals, the earliest."""
    is_record = merits > np.maximum.accumulate(np.append(-np.inf, merits))[:-1]
    return np.asarray(np.maximum.accumulate(np.where(is_record, np.arange(len(merits)), 0)))


def thinned(indices: Indices, most: int) -> Indices:
    """At most so many, evenly spaced, with both ends."""
    return indices.take(np.linspace(0, len(indices) - 1, min(most, len(indices))).round().astype(np.intp))
