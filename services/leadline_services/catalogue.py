"""The models and strategies that a campaign may name. Adding one is a module of that name and a line here.

They are listed by name so that the coordinator can check a campaign without importing the maths.
"""

from dataclasses import dataclass

from google.protobuf.message import Message

from leadline.errors import InvalidArgument, unknown


@dataclass(frozen=True)
class Strategy:
    module: str  # in leadline_services.candidate.strategies
    uses_model: bool


DEFAULT_MODEL = "gp"
MODELS = {"hybrid": "physics"}  # the others: each a module in leadline_services.models, with the field that it needs
STRATEGIES = {
    "default": Strategy("improvement", uses_model=True),
    "thompson": Strategy("thompson", uses_model=True),
    "random": Strategy("uniform", uses_model=False),
}


def model(name: str, message: Message, field: str) -> str:
    """The model's name or else, by the fields that the message has, the one that suits it."""
    given = {each.name for each, _ in message.ListFields()}
    if not name:
        return next((name for name, needed in MODELS.items() if needed in given), DEFAULT_MODEL)
    if name not in (DEFAULT_MODEL, *MODELS):
        raise InvalidArgument(unknown("model", name, (DEFAULT_MODEL, *MODELS)), field=field)
    if name in MODELS and MODELS[name] not in given:
        raise InvalidArgument(f"is {name}, which needs `{MODELS[name]}`; give that, or leave this out", field=field)
    return name


def strategy(name: str, field: str) -> Strategy:
    if name and name not in STRATEGIES:
        raise InvalidArgument(unknown("strategy", name, STRATEGIES), field=field)
    return STRATEGIES[name or "default"]
