"""Which columns of a table are parameters and which are results, where the caller has not said."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from leadline import limits
from leadline.errors import InvalidArgument, quoted, unknown
from leadline.scalars import fold
from leadline.sheets import headings
from leadline.v1 import coordinator_pb2 as api
from leadline.v1.space_pb2 import Column, Parameter, Table
from leadline.v1.space_pb2 import Space as SpaceMessage
from leadline_services import checks
from leadline_services.coordinator.spec import profiles
from leadline_services.expressions import syntax
from leadline_services.expressions.syntax import Call, Node
from leadline_services.physics import knowledge
from leadline_services.physics.statements import Reader
from leadline_services.space import Space

_SD = "sd:"


@dataclass(frozen=True)
class Roles:
    space: SpaceMessage
    results: list[str]
    data: Table  # with just these columns
    at: Table  # with just the parameters
    notes: list[str]


def assign(request: api.FitTableRequest) -> Roles:
    if request.HasField("physics"):
        knowledge.check_sizes(request.physics, "physics")
    trees = [syntax.parse(text, f"physics.equations[{at}]") for at, text in enumerate(request.physics.equations)]
    constants = {each.name for each in request.physics.unknowns} | {each.name for each in request.physics.constants}
    spoken = set[str]().union(*map(syntax.names, trees)) - constants
    declared = [stage for each in request.parameters for stage in _stages(each)]
    inputs = [each.name for each in (*declared, *request.ranges)]
    columns, notes = _by_name(request.data, [*sorted(spoken), *inputs, *request.results], "data"), list[str]()
    sds = {fold(name[len(_SD) :]): columns.pop(name) for name in list(columns) if fold(name).startswith(_SD)}
    results = list(
        dict.fromkeys([*request.results, *_operated_on(trees, {*constants, *inputs, "pi"}, request.results)])
    )
    if declared:  # then any other column that the equations speak of can only be a result
        results += [name for name in columns if name in spoken and name not in (*inputs, *results)]
    if not results:
        usable = [name for name, each in columns.items() if name not in inputs and each.numbers and not _flaw(each)]
        results = usable[-1:]
        notes += [f"took the last column of numbers, {quoted(name)}, as the result" for name in results]
    absent = [name for name in results if name not in columns]
    if len(absent) == len(results):
        problem = unknown("column", absent[0], columns) if absent else "has no column of numbers that vary; add one"
        raise InvalidArgument(problem, field="data")
    notes += [
        f"{quoted(name)} has no column" + ", so only the physics speaks of it" * (name in spoken) for name in absent
    ]
    results = [name for name in results if name in columns or name in spoken]
    if not declared:
        for name in (name for name in columns if name not in results):
            if name not in spoken and name not in inputs and (flaw := _flaw(columns[name])):
                notes.append(f"passed over the column {quoted(name)}, which {flaw}")
            else:
                declared.append(Parameter(name=name))
    if not declared:
        raise InvalidArgument("has no column left to be a parameter; add one, or declare the parameters", field="data")
    names = [each.name for each in declared]
    checks.distinct([*((name, "parameters") for name in names), *((name, "results") for name in results)])
    data = _complete(columns, names, "data")
    for name in results:
        blank = Column(name=name, numbers=[np.nan] * _length(data.columns[0]))
        data.columns.append(columns.get(name, blank))
        data.columns[-1].sds.extend(sds.get(fold(name), Column()).numbers)
    at = _complete(_by_name(request.at, names, "at"), names, "at") if request.HasField("at") else Table()
    return Roles(_space(request, declared, results, data, at), results, data, at, notes)


def _stages(parameter: Parameter) -> list[Parameter]:
    return profiles.expanded([parameter], "parameters") if parameter.HasField("stages") else [parameter]


def _length(column: Column) -> int:
    return len(column.numbers) + len(column.texts)


def _by_name(table: Table, names: Sequence[str], field: str) -> dict[str, Column]:
    """The columns, spelt as in `names` where only letter case or spacing differs."""
    limits.at_most(len(table.columns), limits.PARAMETERS + 2 * limits.RESULTS, "columns", field)
    if len(lengths := set(map(_length, table.columns))) > 1:
        raise InvalidArgument(f"has columns of lengths {sorted(lengths)}; make them equal", field=field)
    if not any(lengths):
        raise InvalidArgument("has no rows; add some", field=field)
    spelling, columns = {fold(name): name for name in names}, dict[str, Column]()
    for column in table.columns:
        column.name = column.name if column.name in names else spelling.get(fold(column.name), column.name)
        if columns.setdefault(column.name, column) is not column:
            raise InvalidArgument(f"has the column {quoted(column.name)} twice; remove one", field=field)
    return columns


def _operators(node: Node) -> Iterator[Call]:
    if isinstance(node, Call):
        if node.function in Reader.operators:
            yield node
        for argument in node.arguments:
            yield from _operators(argument)


def _operated_on(trees: Sequence[Node], others: Collection[str], stated: Collection[str]) -> list[str]:
    """The names that are differentiated, integrated or pinned, and are not themselves coordinates."""
    calls = [(line, call) for line, tree in enumerate(trees) for call in _operators(tree)]
    coordinates = {name for _, call in calls for place in call.arguments[1:] for name in syntax.names(place)}
    suspects = [(line, syntax.names(call.arguments[0]).difference(coordinates, others)) for line, call in calls]
    results = [name for _, names in suspects if len(names) == 1 for name in names]
    for line, names in suspects:
        if names and names.isdisjoint([*results, *stated]):
            problem = f"does not show which of {', '.join(map(quoted, sorted(names)))} are results; name the results"
            raise InvalidArgument(problem, field=f"physics.equations[{line}]")
    return results


def _flaw(column: Column) -> str:
    """Why a column that nothing names is of no use, if so."""
    numbers = np.array(column.numbers)
    distinct = len(set(column.texts) - {""}) + len(np.unique(numbers[~np.isnan(numbers)]))
    if distinct < 2:
        return "never changes" if distinct else "is empty"
    if headings.ID.fullmatch(fold(column.name)):
        return "looks like an id"
    if column.texts and ("" in column.texts or 2 * distinct > len(column.texts)):
        return "holds text that seldom repeats or has blanks"
    return ""


def _complete(columns: dict[str, Column], parameters: Sequence[str], field: str) -> Table:
    for name in parameters:
        if name not in columns:
            raise InvalidArgument(f"has no column {quoted(name)}; give one for every parameter", field=field)
        column = columns[name]
        for row in np.flatnonzero([*~np.isfinite(column.numbers), *(not text for text in column.texts)])[:1]:
            problem = f"has no value of {quoted(name)} in row {row + 1}; give one, or name the column as a result"
            raise InvalidArgument(problem, field=field)
    return Table(columns=[columns[name] for name in parameters])


def _space(
    request: api.FitTableRequest, declared: list[Parameter], results: list[str], data: Table, at: Table
) -> SpaceMessage:
    space = SpaceMessage(parameters=declared)
    by_name, inferred = {each.name: each for each in space.parameters}, []
    for given in request.ranges:
        if given.name not in by_name:
            raise InvalidArgument(unknown("parameter", given.name, by_name), field="ranges")
        if not given.min < given.max:
            raise InvalidArgument("needs a min and a larger max", field=f"ranges.{given.name}")
        by_name[given.name].min, by_name[given.name].max = given.min, given.max
    for index, (parameter, column) in enumerate(zip(space.parameters, data.columns, strict=False)):
        if parameter.HasField("min") or parameter.HasField("max") or parameter.values or parameter.choices:
            continue
        if column.texts:
            parameter.choices.extend(dict.fromkeys(column.texts))
        else:
            numbers = [*column.numbers, *(at.columns[index].numbers if at.columns else ())]
            parameter.min, parameter.max = min(numbers), max(numbers)
            inferred.append(index)
    parsed = Space.parse(space.parameters)
    if request.HasField("physics") and inferred:  # a boundary seldom has a measurement right on it
        corners = parsed.quantiles(np.repeat([[0.0], [0.999]], len(parsed), axis=1))
        for statement in knowledge.parse(request.physics, space, results, "physics").statements:
            first, last = statement.places(parsed, corners).swapaxes(0, 1)
            for index in inferred:
                pinned, parameter = first[first[:, index] == last[:, index], index], space.parameters[index]
                parameter.min, parameter.max = min([parameter.min, *pinned]), max([parameter.max, *pinned])
    return space
