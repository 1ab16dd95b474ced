"""Profiles: controls over time, each stored as one parameter for each stage."""

from collections.abc import Sequence

from leadline import limits
from leadline.errors import InvalidArgument, quoted
from leadline.v1.space_pb2 import Parameter
from leadline_services import checks, parameters


def expanded(declared: Sequence[Parameter], path: str) -> list[Parameter]:
    """All are checked first, so that an error names a field as the spec has it."""
    whole: list[Parameter] = []
    names = []
    for at, parameter in enumerate(declared):
        field = f"{path}[{at}]"
        stages = _stages(parameter, field) if parameter.HasField("stages") else [parameter]
        parameters.parse(stages[-1], field)
        _check_change(parameter, field)
        whole += stages
        names += [(stage.name, f"{field}.name") for stage in stages]
        limits.at_most(len(whole), limits.PARAMETERS, "parameters, counting each stage", path)
    checks.distinct(names)
    return whole


def _stages(profile: Parameter, field: str) -> list[Parameter]:
    if not 1 <= profile.stages <= limits.PARAMETERS:
        raise InvalidArgument(f"is {profile.stages}; give 1 to {limits.PARAMETERS:,}", field=f"{field}.stages")
    if profile.choices:
        problem = f"is for numbers, and {quoted(profile.name)} has choices; declare each stage as a parameter"
        raise InvalidArgument(problem, field=f"{field}.stages")
    stages = [Parameter.FromString(profile.SerializeToString()) for _ in range(profile.stages)]
    for number, stage in enumerate(stages, 1):
        stage.ClearField("stages")
        stage.name, stage.profile = f"{checks.name(profile.name, f'{field}.name')}_{number}", profile.name
    return stages


def _check_change(parameter: Parameter, field: str) -> None:
    if parameter.HasField("max_change") and checks.number(parameter.max_change, f"{field}.max_change") <= 0:
        problem = f"is {parameter.max_change:g}; give more than 0, or one parameter for a control that never changes"
        raise InvalidArgument(problem, field=f"{field}.max_change")


def match(stated: Sequence[Parameter], offered: Sequence[Parameter]) -> None:
    """A simulator's stage stays one when a spec narrows it."""
    profiles = {parameter.name: parameter.profile for parameter in offered}
    for parameter in stated:
        parameter.profile = parameter.profile or profiles.get(parameter.name, "")


def require_same_stages(declared: Sequence[Parameter], offered: Sequence[Parameter], path: str) -> None:
    for at, parameter in enumerate(declared):
        count = sum(each.profile == parameter.name for each in offered)
        if parameter.HasField("stages") and count not in (0, parameter.stages):
            problem = f"is {parameter.stages}, but the simulator has {count}; give the same here and in its settings"
            raise InvalidArgument(problem, field=f"{path}[{at}].stages")


def conditions(space: Sequence[Parameter], fields: Sequence[str]) -> dict[str, str]:
    """The constraints between neighbouring stages, each with the field that it comes from."""
    names, found = {parameter.name for parameter in space}, {}
    for parameter, field in zip(space, fields, strict=True):
        profile, _, number = parameter.name.rpartition("_")
        if parameter.profile and not (profile == parameter.profile and number.isdecimal() and not parameter.choices):
            problem = f"does not suit {quoted(parameter.name)}; remove it, and declare a profile with stages"
            raise InvalidArgument(problem, field=f"{field}.profile")
        if not parameter.HasField("max_change") or (parameter.profile and number == "1"):
            continue
        if not parameter.profile or (before := f"{profile}_{int(number) - 1}") not in names:
            raise InvalidArgument("is for a profile; give stages too, or remove it", field=f"{field}.max_change")
        text = f"abs({_spelt(parameter.name)} - {_spelt(before)}) <= {parameter.max_change!r}"
        found[text] = f"{field}.max_change"
    return found


def _spelt(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else f"`{name.replace('`', '``')}`"
