"""A campaign's next spec: how a request makes it, what the stored trials ask of it, and how it differs."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from leadline.errors import FailedPrecondition, InvalidArgument, quoted, unknown
from leadline.messages import read_document
from leadline.v1 import coordinator_pb2 as api
from leadline.v1 import space_pb2
from leadline.v1.campaign_pb2 import CampaignSpec
from leadline_services.coordinator.records.evidence import Dossier, Evidence
from leadline_services.coordinator.spec.definition import Definition, copied
from leadline_services.coordinator.spec.families import Family
from leadline_services.parameters import Categorical

_TIME_LIMIT = "simulator.time_limit"
_START_ANOTHER = "create another campaign, and export and import the trials"
_LONGEST_VALUE = 80  # characters

Choices = Mapping[tuple[str, str], Collection[str]]  # by family and parameter


def merged(stored: CampaignSpec, request: api.UpdateCampaignRequest) -> CampaignSpec:
    """The stored spec with the request's fields in place of its own (AIP-134)."""
    given, fields = request.spec, CampaignSpec.DESCRIPTOR.fields_by_name
    if given.name not in ("", stored.name):
        problem = f"is {quoted(given.name)}, but the campaign is {quoted(stored.name)}; a name cannot change"
        raise InvalidArgument(problem, field="name")
    mask = set(request.update_mask) or {field.name for field, _ in given.ListFields()}
    for path in sorted(mask - {*fields, _TIME_LIMIT, "*"}):
        raise InvalidArgument(unknown("field", path, [*fields, _TIME_LIMIT]), field="update_mask")
    spec, taken = copied(stored), copied(given)
    for name in fields:
        replaced = name != "name" and bool(mask & {name, "*"})
        (spec if replaced else taken).ClearField(name)  # type: ignore[arg-type]
    spec.MergeFrom(taken)
    if _TIME_LIMIT in mask:
        if not spec.HasField("simulator"):
            raise InvalidArgument("is for a closed loop; name a simulator", field=_TIME_LIMIT)
        spec.simulator.time_limit = given.simulator.time_limit
    same_simulator = spec.HasField("simulator") and spec.simulator.name == stored.simulator.name
    if same_simulator and stored.simulator.HasField("table") and not spec.simulator.HasField("table"):
        spec.simulator.table.CopyFrom(stored.simulator.table)  # GetCampaign leaves it out
    if not mask & {"sources", "*"}:
        spec.ClearField("sources")
        spec.sources.extend(source for source in stored.sources if source.name in spec.transfer_from)
    keep_tables(spec, stored)
    if "objectives" in mask and not mask & {"results", "*"}:
        goals = {objective.name for objective in spec.objectives}
        declared = [*(objective.name for objective in stored.objectives), *stored.results]
        spec.results[:] = [name for name in declared if name not in goals]
    return spec


def keep_tables(spec: CampaignSpec, stored: CampaignSpec) -> None:
    """Fills in the candidates' rows and the sources' data, which GetCampaign leaves out."""
    if spec.HasField("candidates") and not spec.candidates.columns:
        spec.candidates.CopyFrom(stored.candidates)
    data = {(source.name, source.family): source.data for source in stored.sources}
    for source in spec.sources:
        if not source.HasField("data") and (source.name, source.family) in data:
            source.data.CopyFrom(data[source.name, source.family])


def choices_in_use(families: Iterable[Evidence]) -> Choices:
    used = {}
    for evidence in families:
        for at, parameter in enumerate(evidence.family.space.parameters):
            if isinstance(parameter, Categorical):
                cells = np.union1d(evidence.planned[:, at], evidence.actual[:, at])
                used[evidence.family.name, parameter.name] = {parameter.choices[int(cell)] for cell in cells}
    return used


def retired_choices(definition: Definition) -> Choices:
    return {
        (name, each.name): each.retired
        for name, family in definition.families.items()
        for each in family.message.parameters
    }


def retiring(spec: CampaignSpec, stored: Definition, keep: Choices) -> CampaignSpec:
    """The spec with each choice to `keep` that it leaves out as a retired one, described as it was."""
    spec = copied(spec)
    own = {family.name: family.parameters for family in spec.families}
    for name, family in stored.families.items():
        earlier = {parameter.name: parameter for parameter in family.message.parameters}
        for parameter in (*spec.parameters, *own.get(name, ())):
            if parameter.choices and (old := earlier.get(parameter.name)) is not None:
                _retire(parameter, old, keep.get((name, parameter.name), ()))
    return spec


def _retire(parameter: space_pb2.Parameter, old: space_pb2.Parameter, keep: Collection[str]) -> None:
    missing = set(keep) - {*parameter.choices, *parameter.retired}
    positions = {choice: at for at, choice in enumerate([*old.choices, *old.retired]) if choice in missing}
    parameter.retired.extend(positions)
    described = {descriptor.name: descriptor.values for descriptor in old.descriptors}
    for descriptor in parameter.descriptors:
        values = described.get(descriptor.name)
        descriptor.values.extend(values[at] if values else math.nan for at in positions.values())


def require_readable(dossier: Dossier, new: Definition) -> None:
    """Refuses a definition under which a stored trial would lose a value or its meaning."""
    old, tried = dossier.definition, [evidence for evidence in dossier if len(evidence.ids)]
    if old.closed_loop != new.closed_loop:
        raise FailedPrecondition(f"cannot be added or removed; {_START_ANOTHER}", field="simulator")
    if tried and _simulated(old.spec.simulator) != _simulated(new.spec.simulator):
        problem = "gave the stored results, so only its time_limit may change; run it under another campaign name"
        raise FailedPrecondition(problem, field="simulator")
    has_checks = dossier.last_trial > sum(len(evidence.ids) for evidence in tried)
    if has_checks and _checked(old.spec.checks) != _checked(new.spec.checks):
        raise FailedPrecondition("some have been run, so only their number of leaders may change", field="checks")
    for evidence in tried:
        name = evidence.family.name
        if name not in new.families or new.families[name].shape != evidence.family.shape:
            problem = (
                f"stored trials belong to {quoted(name)}; keep it, with any shape that it has, or {_START_ANOTHER}"
            )
            raise FailedPrecondition(
                problem if name else f"stored trials have none; {_START_ANOTHER}", field="families"
            )
        _require_same_columns(evidence, new.families[name], new)
        for result in old.results:
            if result not in new.results and np.isfinite(evidence.values(result)).any():
                problem = f"stored trials have values of {quoted(result)}; keep it under results"
                raise FailedPrecondition(problem, field="results")


def _require_same_columns(evidence: Evidence, family: Family, new: Definition) -> None:
    old, common = evidence.family.space, len(new.spec.parameters)
    own = f"families[{list(new.families).index(family.name)}].parameters" if family.name else "parameters"
    for name in sorted(old.by_name.keys() - family.space.by_name.keys()):
        problem = f"stored trials have {quoted(name)}; keep it, with one value to hold it still, or {_START_ANOTHER}"
        raise FailedPrecondition(problem, field=own)
    columns = {name: at for at, name in enumerate(old.by_name)}
    for at, parameter in enumerate(family.space.parameters):
        name, field = parameter.name, f"parameters[{at}]" if at < common else f"{own}[{at - common}]"
        if name not in columns:
            problem = f"stored trials have no value for {quoted(name)}; {_START_ANOTHER} with a column for it"
            raise FailedPrecondition(problem, field=field)
        if isinstance(parameter, Categorical) != isinstance(old.by_name[name], Categorical):
            problem = f"{quoted(name)} cannot change between numbers and choices; {_START_ANOTHER}"
            raise FailedPrecondition(problem, field=field)
        lowest = np.minimum(evidence.planned[:, columns[name]], evidence.actual[:, columns[name]])
        if parameter.log and lowest.min() <= 0:
            problem = f"trial {evidence.ids[lowest.argmin()]} has {name} = {lowest.min():g}, which has no logarithm"
            raise FailedPrecondition(f"{problem}; remove log", field=f"{field}.log")


def _checked(checks: space_pb2.Checks) -> list[list[bytes]]:
    return [sorted(each.SerializeToString() for each in part.settings) for part in (checks, checks.baseline)]


def _simulated(simulator: space_pb2.Simulator) -> tuple[object, ...]:
    settings = sorted(setting.SerializeToString() for setting in simulator.settings)
    return simulator.name, settings, simulator.table.SerializeToString()


def differences(old: Definition, new: Definition) -> list[str]:
    """Each in words, such as "budget from 40 to 60"."""
    then, now = (read_document(each.summary) | {"candidates": None} for each in (old, new))  # those are counted below
    changes = list(_differences(then, now, ""))
    earlier = {(source.name, source.family): source.data for source in old.spec.sources}
    for name, before, after in (
        *((f"sources.{s.name}", earlier.get((s.name, s.family), s.data), s.data) for s in new.spec.sources),
        ("candidates", old.spec.candidates, new.spec.candidates),
        ("simulator.table", old.spec.simulator.table, new.spec.simulator.table),
    ):
        if _cells(before) != _cells(after):
            sizes = _length(before), _length(after)
            changes.append(f"{name} from {sizes[0]:,} to {sizes[1]:,} {'other ' * (sizes[0] == sizes[1])}rows")
    return changes


def _cells(table: space_pb2.Table) -> set[bytes]:
    return {column.SerializeToString() for column in table.columns}  # as bytes, NaN equals itself


def _length(table: space_pb2.Table) -> int:
    return max((len(column.numbers) + len(column.texts) for column in table.columns), default=0)


def _differences(old: Any, new: Any, path: str) -> Iterator[str]:
    if old == new:
        return
    if path.endswith(".descriptors") and path.count(".") > 1:
        yield f"{path} {'added' if old is None else 'removed' if new is None else 'changed'}"
    elif isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), f"{path}.{key}".lstrip("."))
    elif isinstance(old or new, list):
        before, after = _by_name(old or []), _by_name(new or [])
        for verb, these, those in (("gains", after, before), ("loses", before, after)):
            if keys := [key for key in these if key not in those]:
                yield f"{path} {verb} {', '.join(map(_spelt, keys[:5]))}{', ...' * (len(keys) > 5)}"
        for key in before:
            if key in after:
                yield from _differences(before[key], after[key], f"{path}.{key}")
        if before.keys() == after.keys() and list(before) != list(after):
            yield f"{path} in another order"
    else:
        yield f"{path} from {_spelt(old)} to {_spelt(new)}"


def _by_name(items: list[Any]) -> dict[Any, Any]:
    return {_name(item) if isinstance(item, dict) else item: item for item in items}


def _name(item: Mapping[str, Any]) -> str:
    """The tables of one source share its name, and differ in their family."""
    return f"{item['name']} ({item['family']})" if "family" in item else str(item["name"])


def _spelt(value: object) -> str:
    if isinstance(value, str):
        return quoted(value)
    return "unset" if value is None else repr(value).removesuffix(".0").lower()[:_LONGEST_VALUE]
