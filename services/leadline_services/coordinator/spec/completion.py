"""Fills in what a spec leaves to its profiles, its shapes and its simulator. What it states must suit them."""

from collections.abc import Sequence

from leadline import limits
from leadline.errors import InvalidArgument, quoted, unknown
from leadline.v1 import geometry_pb2, simulation_pb2, space_pb2
from leadline.v1.campaign_pb2 import CampaignSpec, Family
from leadline_services import checks
from leadline_services.coordinator.loops import runs
from leadline_services.coordinator.records.lifecycle import Origin
from leadline_services.coordinator.services import Services
from leadline_services.coordinator.spec import profiles
from leadline_services.coordinator.spec.definition import copied
from leadline_services.parameters import Categorical
from leadline_services.space import Space

Parameters = Sequence[space_pb2.Parameter]

_LEADERS = 3  # to check, where neither the spec nor the simulator says


def completed(spec: CampaignSpec, services: Services) -> CampaignSpec:
    limits.at_most(len(spec.families), limits.FAMILIES, "families", "families")
    limits.at_most(len(spec.sources), limits.SOURCES * limits.FAMILIES, "tables", "sources")
    whole, listed = copied(spec), set(spec.transfer_from)
    whole.transfer_from.extend(dict.fromkeys(each.name for each in spec.sources if each.name not in listed))
    limits.at_most(len(whole.transfer_from), limits.SOURCES, "sources", "transfer_from")
    for path, holder in _holders(whole):
        if any(parameter.HasField("stages") or parameter.HasField("max_change") for parameter in holder.parameters):
            stages = profiles.expanded(holder.parameters, path)
            holder.ClearField("parameters")
            holder.parameters.extend(stages)
    if any(family.shape for family in spec.families):
        _take_shapes(whole, services)
    if spec.HasField("simulator"):
        described = _describe(spec.simulator, services)
        _require_outlines_taken(spec, described)
        for (path, stated), (_, holder) in zip(_holders(spec), _holders(whole), strict=True):
            profiles.require_same_stages(stated.parameters, described.parameters, path)
            profiles.match(holder.parameters, described.parameters)
        _take_parameters(whole, described.parameters)
        _take_results(whole, described)
        _take_checks(whole, described, services)
    return whole


def _holders(spec: CampaignSpec) -> list[tuple[str, CampaignSpec | Family]]:
    """What has parameters, each with their path."""
    return [("parameters", spec), *((f"families[{at}].parameters", each) for at, each in enumerate(spec.families))]


def _describe(simulator: space_pb2.Simulator, services: Services) -> space_pb2.SimulatorDescription:
    question = simulation_pb2.DescribeRequest(simulator=simulator)
    return services.simulation.call(lambda stub: stub.Describe, question).description


def _require_outlines_taken(spec: CampaignSpec, simulator: space_pb2.SimulatorDescription) -> None:
    for at, family in enumerate(spec.families):
        if family.shape and not simulator.takes_outline:
            problem = f"{quoted(spec.simulator.name)} simulates no outline"
            remedy = "remove the shape, or name `deposition` or a simulator of your own with `takes_outline`"
            raise InvalidArgument(f"{problem}; {remedy}", field=f"families[{at}].shape")


def _take_shapes(spec: CampaignSpec, services: Services) -> None:
    listed = services.geometry.call(lambda stub: stub.ListShapes, geometry_pb2.ListShapesRequest())
    shapes = {shape.name: shape.parameters for shape in listed.shapes}
    for at, family in enumerate(spec.families):
        if not family.shape:
            continue
        if family.shape not in shapes:
            raise InvalidArgument(unknown("shape", family.shape, shapes), field=f"families[{at}].shape")
        _require_within(family.parameters, shapes[family.shape], "the shape", f"families[{at}].parameters")
        family.parameters.extend(_others(shapes[family.shape], family.parameters))


def _take_parameters(spec: CampaignSpec, offered: Parameters) -> None:
    """One that some family states goes to each of the others, and the rest are common."""
    if not offered and not any(family.shape for family in spec.families):
        problem = "leave nothing to optimise; choose some that have parameters, or use `leadline simulate` for one run"
        raise InvalidArgument(problem, field="simulator.settings")
    _require_within(spec.parameters, offered, "the simulator", "parameters")
    stated = [parameter for family in spec.families if not family.shape for parameter in family.parameters]
    spec.parameters.extend(_others(offered, [*spec.parameters, *stated]))
    varying = _others(offered, spec.parameters)
    for at, family in enumerate(spec.families):
        if not family.shape:
            _require_within(family.parameters, offered, "the simulator", f"families[{at}].parameters")
            family.parameters.extend(_others(varying, family.parameters))
        elif varying:
            problem = f"needs the simulator's {quoted(varying[0].name)} too; state that for all, under parameters"
            raise InvalidArgument(problem, field=f"families[{at}].shape")


def _take_results(spec: CampaignSpec, simulator: space_pb2.SimulatorDescription) -> None:
    spec.exact |= simulator.exact
    if not spec.objectives:
        spec.objectives.extend(simulator.objectives)
    offered = [*(objective.name for objective in simulator.objectives), *simulator.results]
    named = {objective.name: f"objectives[{at}].name" for at, objective in enumerate(spec.objectives)}
    named |= {name: f"results[{at}]" for at, name in enumerate(spec.results)}
    for name, field in named.items():
        if name not in offered:
            raise InvalidArgument(unknown("result of the simulator", name, offered), field=field)
    spec.results.extend(name for name in offered if name not in named)


def _take_checks(spec: CampaignSpec, simulator: space_pb2.SimulatorDescription, services: Services) -> None:
    if not (spec.HasField("checks") or simulator.HasField("checks")):
        return
    stated, usual = spec.checks, simulator.checks
    if not stated.HasField("leaders"):
        stated.leaders = usual.leaders or _LEADERS
    if not stated.settings:
        stated.settings.extend(usual.settings)
    if usual.HasField("baseline") and not stated.HasField("baseline"):
        stated.baseline.CopyFrom(usual.baseline)
    if _parameters_in(spec, Origin.CHECK, "checks.settings", services) != list(simulator.parameters):
        raise InvalidArgument("change the simulator's parameters; give only others", field="checks.settings")
    if stated.HasField("baseline"):
        checks.name(stated.baseline.name, "checks.baseline.name")
        if left := _parameters_in(spec, Origin.BASELINE, "checks.baseline.settings", services):
            problem = f"leave the parameter {quoted(left[0].name)} open; choose some with which there are none"
            raise InvalidArgument(problem, field="checks.baseline.settings")


def _parameters_in(spec: CampaignSpec, origin: Origin, field: str, services: Services) -> Parameters:
    """Settings that the simulator refuses are refused now, not when the budget is spent."""
    try:
        return list(_describe(runs.simulator_for(spec, origin), services).parameters)
    except InvalidArgument as error:
        error.field = error.field.replace("simulator.settings", field)
        raise


def _others(offered: Parameters, stated: Parameters) -> list[space_pb2.Parameter]:
    names = {parameter.name for parameter in stated}
    return [parameter for parameter in offered if parameter.name not in names]


def _require_within(stated: Parameters, offered: Parameters, owner: str, path: str) -> None:
    if not stated:
        return
    by_name = Space.parse(offered).by_name if offered else {}
    for at, parameter in enumerate(Space.parse(stated, path).parameters):
        field = f"{path}[{at}]"
        if parameter.name not in by_name:
            raise InvalidArgument(unknown(f"parameter of {owner}", parameter.name, by_name), field=field)
        widest = by_name[parameter.name]
        if isinstance(parameter, Categorical) != isinstance(widest, Categorical) or not widest.covers(parameter):
            problem = f"{owner} takes {quoted(parameter.name)} as {widest.describe()}; stay within that"
            raise InvalidArgument(problem, field=field)
