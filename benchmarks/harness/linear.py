"""The constraints that benchmarks use, such as `x0 + 2 * x1 <= 3`: text that Leadline and Ax both read."""

import re
from collections.abc import Mapping

from benchmarks.harness.optimiser import Campaign

_TERM = re.compile(r"([+-]?)(?:([\d.]+)\*)?([a-z]\w*)")


def parse(constraint: str) -> tuple[dict[str, float], float]:
    left, bound = constraint.replace(" ", "").split("<=")
    if _TERM.sub("", left):
        raise ValueError(f"{constraint!r} is not a weighted sum of names")
    return {name: float(sign + (weight or "1")) for sign, weight, name in _TERM.findall(left)}, float(bound)


def excess(constraint: str, values: Mapping[str, float]) -> float:
    """Positive where the constraint is broken."""
    weights, bound = parse(constraint)
    return sum(weight * values[name] for name, weight in weights.items()) - bound


def split(campaign: Campaign) -> tuple[list[str], list[str]]:
    """The constraints on parameters, and those on results."""
    constraints, names = campaign.get("constraints", []), {each["name"] for each in campaign.get("parameters", [])}
    on_parameters = [each for each in constraints if parse(each)[0].keys() <= names]
    return on_parameters, [each for each in constraints if each not in on_parameters]
