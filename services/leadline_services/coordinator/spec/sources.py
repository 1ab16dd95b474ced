"""The earlier campaigns that one learns from: copying their results, and mapping those onto its space."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from leadline import limits
from leadline.errors import InvalidArgument, NotFound, quoted
from leadline.scalars import fold
from leadline.v1 import space_pb2, surrogate_pb2, transfer_pb2
from leadline.v1.campaign_pb2 import SourceTable
from leadline_services import checks, objectives, tables
from leadline_services.coordinator.records.evidence import FEWEST_TO_MODEL, gather
from leadline_services.coordinator.records.lifecycle import State
from leadline_services.coordinator.spec.definition import Definition
from leadline_services.coordinator.spec.families import Family
from leadline_services.coordinator.store.books import Books
from leadline_services.coordinator.store.ledger import Ledger
from leadline_services.parameters import Array, Categorical

_REACH = 1.0  # how far outside the bounds a row may lie, in ranges

Columns = Mapping[str, space_pb2.Column]  # by folded name


@dataclass(frozen=True)
class Inheritance:
    copies: Sequence[SourceTable]  # of the campaigns, unmapped, so that an update can map them again
    trainings: Mapping[str, surrogate_pb2.MetaTrainRequest]  # for each family that has a source


def copies(books: Books, definition: Definition, earlier: Ledger | None = None) -> list[SourceTable]:
    """Of each campaign in `transfer_from`. One that was copied earlier is not read again."""
    spec = definition.spec
    found: list[SourceTable] = []
    kept, given = earlier.sources() if earlier else [], {source.name for source in spec.sources}
    size = sum(source.ByteSize() for source in spec.sources)
    for at, name in enumerate(spec.transfer_from):
        if name not in given:
            try:
                parts = [each for each in kept if each.name == name] or list(_copied(books.open(name)))
            except (NotFound, InvalidArgument) as error:
                raise InvalidArgument(error.problem, field=f"transfer_from[{at}]") from None
            found += parts
            size += sum(each.ByteSize() for each in parts)
            limits.at_most(size, limits.SOURCES_BYTES, "bytes of results", "transfer_from")
    return found


def _copied(ledger: Ledger) -> Iterator[SourceTable]:
    for evidence in gather(ledger):
        family, completed = evidence.family, evidence.teaching(State.COMPLETED)
        results = {name: evidence.values(name)[completed] for name in ledger.definition.results}
        yield SourceTable(
            name=ledger.campaign.name,
            family=family.name,
            data=tables.write(family.space, evidence.actual[completed], results),
            objectives=ledger.definition.spec.objectives,
            parameters=[space_pb2.Parameter(name=each.name, unit=each.unit) for each in family.message.parameters],
        )


def mapped(definition: Definition, copied: Sequence[SourceTable]) -> Inheritance:
    trainings: dict[str, surrogate_pb2.MetaTrainRequest] = {}
    for at, name in enumerate(definition.spec.transfer_from):
        parts = [each for each in (*copied, *definition.spec.sources) if each.name == name]
        try:
            by_family = _by_family(definition, parts)
        except InvalidArgument as error:
            raise InvalidArgument(f"{quoted(name)} cannot be used: {error}", field=f"transfer_from[{at}]") from None
        for family, table in by_family.items():
            empty = surrogate_pb2.MetaTrainRequest(space=definition.families[family].message)
            trainings.setdefault(family, empty).sources.append(transfer_pb2.Source(name=name, data=table))
    return Inheritance(copied, trainings if definition.transfers else {})


def _by_family(definition: Definition, parts: Sequence[SourceTable]) -> dict[str, space_pb2.Table]:
    """A family takes its namesake, or else the only other part that has its parameters."""
    namesakes = {fold(part.family): part for part in parts if part.family}
    own = set(map(fold, definition.families))
    others = [part for part in parts if not (part.family and fold(part.family) in own)]
    found, refusals, too_few = {}, [], False
    for family in definition.families.values():
        namesake, fitting = namesakes.get(fold(family.name)), {}
        for part in [namesake] if namesake else others:
            try:
                if (table := _table(definition, family, part)) is not None:
                    fitting[part.family] = table
                too_few |= table is None
            except InvalidArgument as refusal:
                if part.family or family.name:
                    refusal.problem = f"as to the family {quoted(part.family or family.name)}, {refusal.problem}"
                if namesake:
                    raise
                refusals.append(refusal)
        if len(fitting) > 1:
            first, second, *_ = map(quoted, fitting)
            raise InvalidArgument(f"its families {first} and {second} both fit; export it, and give the rows of one")
        if fitting:
            (found[family.name],) = fitting.values()
    if found:
        return found
    if refusals and not too_few:
        raise refusals[0]
    problem = f"fewer than {FEWEST_TO_MODEL} of its results have this campaign's choices and lie near its bounds"
    raise InvalidArgument(f"{problem}; complete more of its trials, widen the space, or leave it out")


def _table(definition: Definition, family: Family, source: SourceTable) -> space_pb2.Table | None:
    """None if too few rows are of use."""
    space, columns = family.space, _columns(source.data)
    units = {fold(each.name): each.unit for each in source.parameters}
    rows = np.column_stack([_cells(family, at, columns, units) for at in range(len(space))])
    results = _results(definition, source, columns)
    with np.errstate(divide="ignore", invalid="ignore"):  # what has no logarithm is not near
        near = np.abs(space.to_points(rows) - 0.5) <= 0.5 + _REACH
    kept = np.where(space.categorical, np.isfinite(rows), near).all(axis=1)
    results = {name: values for name, values in results.items() if np.isfinite(values[kept]).sum() >= FEWEST_TO_MODEL}
    if not any(goal.name in results for goal in definition.objectives):
        return None
    kept &= np.isfinite(np.array(list(results.values()))).any(axis=0)
    for name in sorted((units.keys() & columns.keys()) - set(map(fold, space.by_name))):
        if len(np.unique(np.array(columns[name].numbers or columns[name].texts)[kept])) > 1:
            problem = f"it varies {quoted(columns[name].name)}, which this campaign lacks"
            raise InvalidArgument(f"{problem}; add that parameter, or export it and give the rows with one value")
    return tables.write(space, rows[kept], {name: values[kept] for name, values in results.items()})


def _columns(table: space_pb2.Table) -> Columns:
    checks.distinct((column.name, f"data.columns[{at}]") for at, column in enumerate(table.columns))
    lengths = {len(column.numbers) + len(column.texts) for column in table.columns}
    if len(lengths) != 1 or any(column.numbers and column.texts for column in table.columns):
        raise InvalidArgument("needs columns of one length, each of numbers or of texts", field="data")
    limits.at_most(lengths.pop(), limits.TRIALS, "rows", "data")
    return {fold(column.name): column for column in table.columns}


def _cells(family: Family, at: int, columns: Columns, units: Mapping[str, str]) -> Array:
    """One parameter's column, with NaN for a choice that the family lacks."""
    parameter, unit = family.space.parameters[at], family.message.parameters[at].unit
    name, key = quoted(parameter.name), fold(parameter.name)
    if key not in columns:
        raise InvalidArgument(f"it has no parameter {name}; give it as a CSV with a column for that")
    if unit and units.get(key) and unit != units[key]:
        problem = f"it has {name} in {quoted(units[key])}, not {quoted(unit)}"
        raise InvalidArgument(f"{problem}; use the same unit, or export it and convert the column")
    if not isinstance(parameter, Categorical):
        return _numbers(columns[key])
    if columns[key].numbers:
        raise InvalidArgument(f"it has {name} as a number, not as choices; declare it alike in both")
    return np.array([parameter.indices.get(choice, np.nan) for choice in columns[key].texts], dtype=float)


def _numbers(column: space_pb2.Column) -> Array:
    if column.texts:
        raise InvalidArgument(f"it has {quoted(column.name)} as choices, not as a number; declare it alike in both")
    numbers = np.array(column.numbers, dtype=float)
    checks.number(float(np.fmax.reduce(np.abs(numbers), initial=0)), column.name)
    return numbers


def _results(definition: Definition, source: SourceTable, columns: Columns) -> dict[str, Array]:
    """The decisive results that the source has, each turned so that it rises where the campaign's does."""
    theirs = {fold(goal.name): goal for goal in objectives.parse(source.objectives)}
    for key in sorted(theirs.keys() - columns.keys()):
        raise InvalidArgument(f"it has no column {quoted(theirs[key].name)}; name one of its results")
    measured = columns.keys() - {fold(each.name) for each in source.parameters}
    results = {name: _numbers(columns[fold(name)]) for name in definition.decisive if fold(name) in measured}
    for goal in definition.objectives:
        if (same := theirs.get(fold(goal.name))) and same.sign * goal.sign < 0 and goal.name in results:
            results[goal.name] = -results[goal.name]
    if any(goal.name in results for goal in definition.objectives):
        return results
    if len(theirs) != 1 or len(definition.objectives) != 1:
        remedy = "give it as {file: FILE.csv, objectives: [{name: COLUMN, goal: GOAL}]}, or rename the result"
        raise InvalidArgument(f"it has no result {quoted(definition.results[0])}; {remedy}")
    (goal,), ((key, other),) = definition.objectives, theirs.items()
    if not goal.sign and other.sign:
        problem = f"its {quoted(other.name)} has no target, so it does not tell where {quoted(goal.name)} meets one"
        raise InvalidArgument(f"{problem}; if they are the same quantity, give them the same name")
    values = _numbers(columns[key])
    return results | {goal.name: goal.sign * other.merit(values) if goal.sign else values}
