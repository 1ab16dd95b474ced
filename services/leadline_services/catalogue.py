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
# The others: each a module in leadline_services.models, with the fields that can give what it needs.
MODELS = {"hybrid": ("physics",), "latent": ("transfer_from", "sources", "prior")}
STRATEGIES = {
    "default": Strategy("improvement", uses_model=True),
    "thompson": Strategy("thompson", uses_model=True),
    "random": Strategy("uniform", uses_model=False),
}


def models(name: str, message: Message, field: str) -> list[str]:
    """The kinds to use besides the default: the one that is named, or else all that the message has the fields for."""
    given = {each.name for each, _ in message.ListFields()}
    possible = [kind for kind, needed in MODELS.items() if given.intersection(needed)]
    if name and name not in (DEFAULT_MODEL, *MODELS):
        raise InvalidArgument(unknown("model", name, (DEFAULT_MODEL, *MODELS)), field=field)
    if name in MODELS and name not in possible:
        needed = next(each for each in MODELS[name] if each in message.DESCRIPTOR.fields_by_name)
        raise InvalidArgument(f"is {name}, which needs `{needed}`; give that, or leave this out", field=field)
    return [kind for kind in possible if name in ("", kind)]


def strategy(name: str, field: str) -> Strategy:
    if name and name not in STRATEGIES:
        raise InvalidArgument(unknown("strategy", name, STRATEGIES), field=field)
    return STRATEGIES[name or "default"]
