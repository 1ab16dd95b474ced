"""What a campaign optimises."""

from collections.abc import Sequence
from dataclasses import dataclass

from leadline.errors import InvalidArgument, unknown
from leadline.v1 import space_pb2
from leadline_services import checks
from leadline_services.parameters import Array

_SIGNS = {"maximize": 1.0, "minimize": -1.0}


@dataclass(frozen=True)
class Objective:
    name: str
    sign: float

    def merit(self, values: Array) -> Array:
        """Higher is better."""
        return self.sign * values


def parse(messages: Sequence[space_pb2.Objective], field: str = "objectives") -> tuple[Objective, ...]:
    for at, message in enumerate(messages):
        checks.name(message.name, f"{field}[{at}].name")
        if message.goal not in _SIGNS:
            problem = unknown("goal", message.goal, _SIGNS) if message.goal else "is missing; give maximize or minimize"
            raise InvalidArgument(problem, field=f"{field}[{at}].goal")
    if len(messages) > 1:
        raise InvalidArgument("has several; keep one, and list the others under results", field=field)
    return tuple(Objective(message.name, _SIGNS[message.goal]) for message in messages)
