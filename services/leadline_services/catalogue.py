"""The models and strategies that a campaign may name. Adding one is a module of that name and a line here.

They are listed by name so that the coordinator can check a campaign without importing the maths.
"""

from dataclasses import dataclass

from leadline.errors import InvalidArgument, unknown


@dataclass(frozen=True)
class Strategy:
    module: str  # in leadline_services.candidate.strategies
    uses_model: bool


MODELS = {"gp": "gp"}  # name: module in leadline_services.models
STRATEGIES = {
    "default": Strategy("improvement", uses_model=True),
    "thompson": Strategy("thompson", uses_model=True),
    "random": Strategy("uniform", uses_model=False),
}


def model(name: str, field: str) -> str:
    """The model's name, with the default filled in."""
    if name and name not in MODELS:
        raise InvalidArgument(unknown("model", name, MODELS), field=field)
    return name or "gp"


def strategy(name: str, field: str) -> Strategy:
    if name and name not in STRATEGIES:
        raise InvalidArgument(unknown("strategy", name, STRATEGIES), field=field)
    return STRATEGIES[name or "default"]
