"""A sheet's columns as numbers, with the decimal mark that the file's own evidence shows."""

import math
import shlex
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from itertools import compress, filterfalse, islice
from pathlib import Path
from typing import Any

from leadline import files, scalars
from leadline.errors import InvalidArgument, quoted
from leadline.sheets import headings, layout, numerals, reader, studies
from leadline.sheets.reader import Sheet
from leadline.v1 import space_pb2
from leadline.values import CHECK_ORIGINS
from leadline.vocabulary import Vocabulary

_MISSING = frozenset({"", "na", "n/a", "#n/a", "#nv", "nan", "#div/0!"})  # #NV is German; the last is a mean of none
_ERRORS = ("#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
_LONGEST_REPLACED = 30  # characters; a longer text is a remark in the wrong column
_MOST_NAMED = 10
_USUAL_MARK = {",": ".", ";": ","}  # of files with each separator

Numbers = list[Decimal | None]  # None is a missing cell
Replacements = Mapping[str, Decimal | None]  # what texts among numbers stand for, by the folded text


def replacements(given: Mapping[str, float | None] | None) -> Replacements:
    meant: dict[str, Decimal | None] = {}
    for text, value in scalars.pairs(given, "replace"):
        number = math.nan if value is None else scalars.number(value, f"replace.{text}")
        if math.isinf(number):
            raise InvalidArgument(f"is {number}; give a finite number", field=f"replace.{text}")
        meant[scalars.fold(text)] = None if math.isnan(number) else Decimal(repr(number))
    return meant


def read_numbers(
    sheet: Sheet, positions: Collection[int], decimal: str | None = None, replaced: Replacements | None = None
) -> dict[int, Numbers]:
    """`replaced` is None where the user has no option for it."""
    if decimal is not None and decimal not in numerals.MARKS:
        raise InvalidArgument(f"is {quoted(decimal)}; give '.' or ','", field="decimal")
    read = {at: _read_certain(sheet, at, decimal, replaced) for at in positions}
    in_file = {mark for _, marks, _ in read.values() for mark in marks}
    for at, (numbers, in_column, doubtful) in read.items():
        for row, written in doubtful.items():
            cell = numerals.without_percent(sheet.columns[at][row])
            if (mark := _settle(written, in_column, in_file, sheet.separator)) is None:
                readings = f"{cell.replace(written, '.')} or {cell.replace(written, '')}"
                problem = f"{quoted(cell)} may mean {readings}; name the decimal mark with --decimal, or add a decimal"
                raise InvalidArgument(problem, field=sheet.place(row, at))
            numbers[row] = numerals.parse(cell, mark)
    return {at: numbers for at, (numbers, _, _) in read.items()}


def _read_certain(
    sheet: Sheet, at: int, decimal: str | None, replaced: Replacements | None
) -> tuple[Numbers, set[str], dict[int, str]]:
    """A column's numbers that have one reading, the decimal marks that they show, and the mark in each other row."""
    numbers: Numbers = [None] * len(sheet.lines)
    shown, doubtful = set(), {}
    in_percent = None
    for row, whole in enumerate(sheet.columns[at]):
        if replaced and scalars.fold(whole) in replaced:
            numbers[row] = replaced[scalars.fold(whole)]
            continue
        if whole.casefold() in _MISSING:
            continue
        if whole in _ERRORS:
            raise InvalidArgument(f"holds the error {whole}; mend its formula, or clear it", field=sheet.place(row, at))
        cell = numerals.without_percent(whole)
        if in_percent is (cell == whole) and numerals.is_numeral(whole):
            problem = f"{quoted(whole)} is in a column with both percentages and bare numbers; write them all one way"
            raise InvalidArgument(problem, field=sheet.place(row, at))
        in_percent = cell != whole
        if isinstance(whole, numerals.Stored):
            numbers[row] = Decimal(cell)
            continue
        if decimal is None and (written := numerals.ambiguous_mark(cell)):
            doubtful[row] = written
            continue
        for mark in decimal or numerals.MARKS:
            if (number := numerals.parse(cell, mark)) is not None:
                numbers[row] = number
                if "." in cell or "," in cell:
                    shown.add(mark)
                break
        else:
            problem = _no_number(sheet.columns[at][row:], decimal, replaced)
            if not any(numerals.is_numeral(column[row]) for column in sheet.columns):
                problem += ". If the row only gives units or a note, remove it"
            raise InvalidArgument(problem, field=sheet.place(row, at))
    return numbers, shown, doubtful


def _no_number(cells: list[str], decimal: str | None, replaced: Replacements | None) -> str:
    """Of the first cell. Nothing is guessed: n.d. is "not detected" in one lab and "not determined" in the next."""
    first = cells[0]
    kind = f"a number with the decimal mark {quoted(decimal)}" if decimal else "a number"
    if replaced is None or numerals.is_numeral(first) or len(first) > _LONGEST_REPLACED:
        return f"{quoted(first)} is not {kind}; give the bare number, or a blank cell if it was not measured"
    if first[0].isdigit():
        return f"{quoted(first)} is not {kind}; give the bare number: not a date, and with any unit in the heading"
    understood = {*_MISSING, *replaced, scalars.fold(first)}
    texts = (cell for cell in dict.fromkeys(cells) if scalars.fold(cell) not in understood)
    others = [quoted(cell) for cell in islice(filterfalse(numerals.is_numeral, texts), _MOST_NAMED)]
    return (
        f"{quoted(first)} is not {kind}; correct the cell, or say what it means: --replace {shlex.quote(first + '=0')} "
        f"reads it as 0, and --replace {shlex.quote(first + '=')} as not measured"
        + (f". The column also has {', '.join(others)}" if others else "")
    )


def _settle(written: str, in_column: set[str], in_file: set[str], separator: str) -> str | None:
    """The decimal mark to read 1.234 or 1,234 with, or None if the evidence is missing or at odds."""
    if len(in_column) == 1:
        return next(iter(in_column))
    if in_file == {written} or (not in_file and separator == "," and written == "."):
        return written
    # Other columns may come from a program and this one from a person, so the separator must not speak against them.
    if len(in_file) == 1 and _USUAL_MARK.get(separator) != written:
        return next(iter(in_file))
    return None


def read_choices(sheet: Sheet, at: int, choices: Collection[str]) -> list[str]:
    """A column's cells as the choices that they stand for. A spreadsheet turns true into TRUE, and 0.5 into 0,5."""
    meant = {cell: scalars.nearly(cell, choices) for cell in set(sheet.columns[at])}
    for cell, choice in meant.items():
        if choice not in choices and numerals.is_numeral(cell) and not numerals.ambiguous_mark(cell):
            meant[cell] = (
                with_point if (with_point := scalars.nearly(cell.replace(",", "."), choices)) in choices else cell
            )
    return [meant[cell] for cell in sheet.columns[at]]


def require_scale(sheet: Sheet, at: int, parameter: Mapping[str, Any]) -> None:
    """50% is read as 50, which a parameter that is a fraction cannot mean."""
    if parameter.get("unit") != "%" and max(parameter.get("values") or [parameter.get("max", math.inf)]) <= 1:
        for row in (row for row, cell in enumerate(sheet.columns[at]) if cell.endswith("%")):
            problem = "is a percentage, but the parameter is at most 1; write or format the column as plain numbers"
            raise InvalidArgument(problem, field=sheet.place(row, at))


def require_distinct(sheet: Sheet, meanings: Mapping[int, object]) -> None:
    first: dict[object, int] = {}
    for at, meaning in meanings.items():
        if (earlier := first.setdefault(meaning, at)) != at:
            problem = (
                f"the columns {quoted(sheet.names[earlier])} and {quoted(sheet.names[at])} are the same; remove one"
            )
            raise InvalidArgument(problem, field=files.place(sheet.path, sheet.header_line))


def read_table(
    path: Path,
    declared: Vocabulary,
    *,
    only_parameters: bool = False,
    decimal: str | None = None,
    unread: tuple[str, ...] = (),
) -> space_pb2.Table:
    """A whole table. A column that the campaign does not declare holds numbers if most of its cells are numbers.

    It is passed over if its name starts with one of `unread`.
    """
    sheet = reader.read(path, declared.names)
    is_numeric = mostly_numbers
    if studies.is_study(sheet):
        is_numeric = only_numbers
        sheet = studies.completed(sheet, declared.objectives, declared.names)
    names = headings.declared(sheet.names, declared, files.place(sheet.path, sheet.header_line))
    kept = {at: name for at, name in enumerate(names) if name in declared.names or not name.startswith(unread)}
    if only_parameters and declared.parameters:
        for name in declared.parameters:
            if name not in names:
                problem = f"has no column {quoted(name)}; give one for every parameter"
                raise InvalidArgument(problem, field=files.place(path, sheet.header_line))
        kept = {at: name for at, name in kept.items() if name in declared.parameters}
    require_distinct(sheet, kept)
    numeric = [
        at
        for at, name in kept.items()
        if name not in declared.choices and (name in declared.names or is_numeric(sheet.columns[at]))
    ]
    numbers, table = read_numbers(sheet, numeric, decimal), space_pb2.Table()
    for at, name in kept.items():
        if only_parameters and None in numbers.get(at, ()):
            raise InvalidArgument("is empty; give a value", field=sheet.place(numbers[at].index(None), at))
        if at in numbers:
            require_scale(sheet, at, declared.parameters.get(name, {}))
            table.columns.add(name=name, numbers=[math.nan if cell is None else float(cell) for cell in numbers[at]])
        else:
            table.columns.add(name=name, texts=read_choices(sheet, at, declared.choices.get(name, ())))
    return table


def mostly_numbers(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.casefold() not in _MISSING]
    return not filled or 2 * sum(map(numerals.is_numeral, filled)) > len(filled)


def has_figures(cells: Iterable[str]) -> bool:
    """Whether any could be a measurement, such as 12 mg or <0.1."""
    return any(cell.lstrip("+-\u2212.,<>~ ")[:1].isdigit() for cell in cells)


def only_numbers(cells: list[str]) -> bool:
    return all(numerals.is_numeral(cell) for cell in cells if cell)


def as_run(table: space_pb2.Table) -> space_pb2.Table:
    """Of a campaign's export, what the campaign's own model learns from. Any other table stays as it is."""
    cells: dict[str, list[Any]] = {each.name: [*each.numbers, *each.texts] for each in table.columns}
    if layout.SOURCE not in cells or len(set(map(len, cells.values()))) > 1:
        return table

    def own(name: str) -> list[Any]:  # with an underscore if the campaign has that name too
        return cells.pop(f"_{name}" if f"_{name}" in cells else name, None) or [""] * count

    count = len(cells[layout.SOURCE])
    marks = {name: own(name) for name in (layout.TRIAL, layout.STATE, layout.REASON, layout.EXCLUDED, *layout.NOTES)}
    standings = zip(marks[layout.STATE], marks[layout.EXCLUDED], marks["origin"], strict=True)
    kept = [
        state == "completed" and not str(mark).startswith("yes") and origin not in CHECK_ORIGINS
        for state, mark, origin in standings
    ]
    learnt = space_pb2.Table()
    for column in table.columns:
        if column.name in cells and not column.name.startswith((layout.LABEL, layout.ACTUAL, layout.SOURCE)):
            pairs = zip(cells[column.name], cells.get(layout.ACTUAL + column.name, [None] * count), strict=True)
            run = [planned if actual == "" or is_blank(actual) else actual for planned, actual in compress(pairs, kept)]
            learnt.columns.add(
                name=column.name, texts=map(str, run) if column.texts else (), numbers=() if column.texts else run
            )
    return learnt


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))
