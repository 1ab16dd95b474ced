"""The models, strategies, shape families and simulators that a campaign may name.

Adding one is a file and a line here; docs/extending/ has an example of each. They are listed as text, so that a
campaign can be checked without importing them.
"""

from dataclasses import dataclass

from google.protobuf.message import Message

from leadline.errors import InvalidArgument, unknown


@dataclass(frozen=True)
class Strategy:
    module: str  # in leadline_services.candidate.strategies
    uses_model: bool


DEFAULT_MODEL = "gp"
# The others, each a module in leadline_services.models, with the fields of which it needs one. Unless a model is named,
# all are used whose field is given, the earlier first. One that needs none is used only where it is named.
MODELS: dict[str, tuple[str, ...]] = {
    "hybrid": ("physics",),
    "latent": ("transfer_from", "sources", "prior"),
}
STRATEGIES = {
    "default": Strategy("improvement", uses_model=True),
    "thompson": Strategy("thompson", uses_model=True),
    "random": Strategy("uniform", uses_model=False),
}
# Classes in leadline_services.geometry.families.
SHAPE_FAMILIES = {
    "jittered-nurbs": "jittered:JitteredNurbs",
    "radial-gp": "radial:RadialProfile",
    "symmetric-nurbs": "symmetric:SymmetricNurbs",
}
# Classes in leadline_services.simulation: each a Simulator, or a Bioprocess.
SIMULATORS = {
    "coiled-reactor": "simulators.coiled_reactor:CoiledReactor",
    "deposition": "simulators.deposition:Deposition",
    "light-nitrate": "bioprocesses.light_nitrate:LightNitrate",
    "park-ramirez": "bioprocesses.park_ramirez:ParkRamirez",
    "penicillin": "bioprocesses.penicillin:Penicillin",
    "replay": "simulators.replay:Replay",
}


def models(name: str, message: Message, field: str) -> list[str]:
    """The kinds to use besides the default: the one that is named, or else all that the message has the fields for."""
    if not name:
        return [kind for kind, needed in MODELS.items() if needed and is_usable(kind, message)]
    if name == DEFAULT_MODEL:
        return []
    if name not in MODELS:
        raise InvalidArgument(unknown("model", name, (DEFAULT_MODEL, *MODELS)), field=field)
    if not is_usable(name, message):
        needed = next(each for each in MODELS[name] if each in message.DESCRIPTOR.fields_by_name)
        raise InvalidArgument(f"is {name}, which needs `{needed}`; give that, or leave this out", field=field)
    return [name]


def is_usable(model: str, message: Message) -> bool:
    """Whether the message has what a model needs."""
    needed = MODELS.get(model)
    return not needed or any(each.name in needed for each, _ in message.ListFields())


def strategy(name: str, field: str) -> Strategy:
    if name and name not in STRATEGIES:
        raise InvalidArgument(unknown("strategy", name, STRATEGIES), field=field)
    return STRATEGIES[name or "default"]
