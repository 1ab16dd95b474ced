"""Guesses the campaign that a table of results came from."""

import math
import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from leadline import files, limits
from leadline.errors import InvalidArgument, quoted, unknown
from leadline.scalars import fold
from leadline.sheets import columns, headings, layout, reader, studies
from leadline.sheets.reader import Sheet
from leadline.values import TRIAL_STATES

_MOST_LEVELS = 8
_USES_OF_A_LEVEL = 3  # on average; with fewer, the numbers are just some points of a range
_LOG_RATIO = 100
_SPREAD = re.compile(r".*(std|stdev|[ _]sd)|sd")
_DATE = re.compile(r"(\d{4}-\d\d-\d\d|\d\d?[./-]\d\d?[./-](19|20)\d\d)([ T]\d\d?:.*)?")
_DATE_NAME = re.compile(r"(.*[ _])?(date|datum)")  # by its cells alone, 10/10/24 may as well be a ratio
_WITH_UNIT = re.compile(r"[+-]?[0-9][0-9.,]*(?: ([^\d\s]+)|([^\d\s.,-][^\d\s]+))")  # 80 °C and 5mg, but not 3a
_OUTCOME = re.compile(r"(.*[ _])?(yield|objective|score|loss)")
_UNWANTED = re.compile(r"(.*[ _])?(loss|error|rmse|mse|cost|impurity|waste|drag|degradation)([ _].*)?")


@dataclass
class Column:
    heading: str
    name: str
    unit: str
    cells: Sequence[Any]  # numbers or texts, with None for a blank
    numeric: bool

    @property
    def filled(self) -> list[Any]:
        return [cell for cell in self.cells if cell is not None]

    @property
    def is_remark(self) -> bool:
        """Whether it tells rows apart, rather than saying what was set or measured."""
        if not self.filled or headings.ID.fullmatch(fold(self.name)) or _DATE_NAME.fullmatch(fold(self.name)):
            return True
        return not self.numeric and (
            None in self.cells
            or 2 * len(set(map(fold, self.cells))) > max(len(self.cells), 2)
            or all(map(_DATE.fullmatch, self.cells))
        )


@dataclass
class Draft:
    rows: int
    parameters: list[dict[str, Any]] = field(default_factory=list)
    families: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    objectives: dict[str, str] = field(default_factory=dict)  # each one's goal
    results: list[str] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    guesses: list[str] = field(default_factory=list)
    needless: list[str] = field(default_factory=list)  # columns that an import must be told to ignore


def infer(
    path: Path,
    goals: Mapping[str, str],
    parameters: Collection[str] = (),
    results: Collection[str] = (),
    ignore: Collection[str] = (),
    decimal: str | None = None,
    replace: Mapping[str, float | None] | None = None,
) -> Draft:
    """`goals`, `parameters` and `results` name columns whose role is not to be guessed."""
    written = reader.read(path, [*goals, *parameters, *results, *ignore])
    if not written.lines:
        raise InvalidArgument("has no rows; add some below the header", field=str(path))
    is_study = studies.is_study(written)
    sheet = studies.translated(written) if is_study else written
    ignored = {fold(name) for name in ignore}
    kept = [at for at, name in enumerate(written.names) if fold(name) not in ignored and not _is_own(sheet, at)]
    found = _columns(sheet, written.names, kept, is_study, decimal, columns.replacements(replace))
    draft = Draft(len(sheet.lines), units={each.name: each.unit for each in found}, needless=[*ignore])
    if layout.SOURCE not in sheet.names:  # an import would take them for the ids of its own trials
        draft.needless += [name for name in sheet.names if fold(name) == layout.TRIAL and fold(name) not in ignored]

    inputs = [_named(found, name, path).name for name in parameters]
    draft.results = [_named(found, name, path, measured=True).name for name in results]
    draft.objectives = {_named(found, name, path, measured=True).name: goal for name, goal in goals.items()}
    free = [each for each in found if each.name not in (*inputs, *draft.results, *draft.objectives)]
    described = None
    if is_study:
        outputs = [each for each in free if studies.VALUE.fullmatch(each.heading)]
        inputs += [each.name for each in free if each not in outputs and each.filled]
        if not goals:
            draft.objectives = {each.name: "minimize" for each in outputs}
            draft.guesses.append("Optuna's table does not hold the directions, so each goal is its default, minimize")
        draft.results += [each.name for each in outputs if goals]
    elif len(free) == len(found) > limits.PARAMETERS and (key := next(filter(_names_rows, found), None)):
        described, inputs, free = key, [key.name], [each for each in free if not each.numeric]
        draft.guesses.append(f"took the numbers for descriptors of {quoted(key.name)}, being too many for parameters")
    else:
        inputs += _guess_roles(draft, sheet, found, free, guess_inputs=not parameters)
    if not draft.objectives:
        draft.objectives = {"result": "maximize"}
        draft.guesses.append("no column holds a result, so the objective is called 'result' and the rows are to be run")
    draft.labels = [each.heading for each in free if each.name not in (*inputs, *draft.results, *draft.objectives)]
    if draft.objectives.keys() - draft.units.keys():  # an import would suspect them of being that missing result
        unused = [each for each in free if each.heading in draft.labels]
        draft.needless += [each.heading for each in unused if columns.has_figures(map(str, each.filled))]
        draft.labels = [heading for heading in draft.labels if heading not in draft.needless]
    _declare(draft, [each for each in found if each.name in inputs], sheet, is_study)
    if not is_study:
        draft.guesses += [guess for each in found if each.name in inputs for guess in _respellings(each)]
        draft.guesses += [guess for each in found for guess in _units_in_cells(each)]
    if described:
        draft.parameters[0]["descriptors"] = str(path.absolute())
    return draft


def _respellings(column: Column) -> list[str]:
    """`XPhos` and `xphos` are a slip, but `Co` and `CO` are not, so only the table's author can merge them."""
    spellings: dict[str, list[str]] = {}
    for cell in () if column.numeric else dict.fromkeys(column.filled):
        spellings.setdefault(fold(cell), []).append(cell)
    return [
        f"took {' and '.join(map(quoted, alike))} for different choices of {quoted(column.name)}; "
        "if they are the same, keep one in the campaign file"
        for alike in spellings.values()
        if len(alike) > 1
    ]


def _units_in_cells(column: Column) -> Iterator[str]:
    matches = () if column.numeric else map(_WITH_UNIT.fullmatch, set(column.filled))
    units = {match and (match[1] or match[2]) for match in matches}
    if len(units) == 1 and (unit := units.pop()):
        heading = quoted(f"{column.name} ({unit})")
        yield f"took {quoted(column.name)} for text; if it holds numbers, write them bare, under the heading {heading}"


def _names_rows(column: Column) -> bool:
    return not column.numeric and len(set(column.filled)) == len(column.cells)


def _is_own(sheet: Sheet, at: int) -> bool:
    name = fold(sheet.names[at])
    if name == layout.STATE:
        return {fold(cell) for cell in sheet.columns[at]} <= {"", *TRIAL_STATES}
    exported = (layout.SOURCE, layout.EXCLUDED, *layout.NOTES) if layout.SOURCE in sheet.names else ()
    return name in (layout.TRIAL, layout.REASON, *exported) or name.startswith((layout.LABEL, layout.ACTUAL, layout.SD))


def _columns(
    sheet: Sheet,
    written: list[str],
    kept: list[int],
    is_study: bool,
    decimal: str | None,
    replaced: columns.Replacements,
) -> list[Column]:
    columns.require_distinct(sheet, {at: fold(sheet.names[at]) for at in kept})
    # A stray word among numbers is a slip, which is named; but a study's choices may well be 1, 2 and "auto".
    test = columns.only_numbers if is_study else columns.mostly_numbers
    unreplaced = {at: [cell for cell in sheet.columns[at] if not replaced or fold(cell) not in replaced] for at in kept}
    numeric = [at for at in kept if test(unreplaced[at]) and not headings.ID.fullmatch(fold(written[at]))]
    numbers, found = columns.read_numbers(sheet, numeric, decimal, replaced), []
    for at, (name, unit) in zip(kept, headings.bare([sheet.names[at] for at in kept]), strict=True):
        cells: list[Any] = [unicodedata.normalize("NFC", text) or None for text in sheet.columns[at]]
        if at in numbers:
            cells = [None if number is None else float(number) for number in numbers[at]]
            unit = unit or "%" * any(text.endswith("%") for text in sheet.columns[at])
        found.append(Column(written[at], name, unit, cells, at in numbers))
    return found


def _named(found: list[Column], name: str, path: Path, *, measured: bool = False) -> Column:
    for column in found:
        if fold(name) in (fold(column.heading), fold(column.name)):
            if measured and not column.numeric:
                raise InvalidArgument(f"the column {quoted(name)} holds no numbers; name another", field=str(path))
            return column
    raise InvalidArgument(unknown("column", name, [column.name for column in found]), field=str(path))


def _guess_roles(
    draft: Draft, sheet: Sheet, found: list[Column], free: list[Column], *, guess_inputs: bool
) -> list[str]:
    """Tables have their settings first. Adds the objective and the results to the draft, and gives the parameters."""
    measurable = [each for each in free if each.numeric and not each.is_remark]
    if not draft.objectives:
        varying = [each for each in measurable if len(set(each.filled)) > 1 and not _SPREAD.fullmatch(fold(each.name))]
        telling = [each for each in free if each.numeric and _OUTCOME.fullmatch(fold(each.name))]
        for each in (telling or varying)[-1:]:
            goal = draft.objectives[each.name] = "minimize" if _UNWANTED.fullmatch(fold(each.name)) else "maximize"
            why = "by its name" if telling else "as the last column of measurements"
            draft.guesses.append(f"took {quoted(each.name)} for the objective, {why}, and guessed the goal {goal}")
    first = next((at for at, each in enumerate(found) if each.name in draft.objectives), 0)
    before = {each.name for each in found[:first] or found}
    rest = [each for each in free if each.name not in draft.objectives]
    leading = [each for each in rest if guess_inputs and each.name in before]
    _refuse_summary_rows(sheet, leading)
    whole = [each for each in leading if None not in each.cells]
    inputs = [each.name for each in whole if not each.is_remark] or [each.name for each in whole]
    for each in leading:
        if 0 < 4 * each.cells.count(None) <= len(each.cells) and not headings.ID.fullmatch(fold(each.name)):
            blank = f"line {sheet.lines[each.cells.index(None)]} has no value"
            draft.guesses.append(f"took {quoted(each.name)} for no parameter, since {blank}; fill it in if it is one")
    if others := [each.name for each in measurable if each.name not in (*inputs, *draft.objectives)]:
        draft.results += others
        draft.guesses.append(f"took for other results: {', '.join(map(quoted, others))}")
    return inputs


def _refuse_summary_rows(sheet: Sheet, leading: list[Column]) -> None:
    """A mean or a footnote below the table would leave a blank in each parameter, and so hide them all."""
    rows = range(len(sheet.lines))
    bare = [row for row in rows if sum(each.cells[row] is not None for each in leading) <= 1]
    hidden = [quoted(each.name) for each in leading if bare == [row for row in rows if each.cells[row] is None]]
    if len(hidden) > 1 and 0 < len(bare) < len(rows) / 2:
        problem = f"has no {hidden[0]} and no {hidden[1]}; fill it in, or remove it if it is a summary or a note"
        raise InvalidArgument(problem, field=files.place(sheet.path, sheet.lines[bare[0]]))


def _declare(draft: Draft, inputs: list[Column], sheet: Sheet, is_study: bool) -> None:
    if not inputs:
        problem = "has no column that is filled in every row and could be a parameter; fill one, or add one"
        raise InvalidArgument(problem, field=files.place(sheet.path, sheet.header_line))
    if len(inputs) > limits.PARAMETERS:
        problem = f"would give {len(inputs):,} parameters; name at most {limits.PARAMETERS:,} with --parameter"
        raise InvalidArgument(problem, field=str(sheet.path))
    rows: Sequence[int] = range(draft.rows)
    groups = _branches(inputs, sheet) if is_study else {frozenset(each.name for each in inputs): [*rows]}
    rows = sorted(row for group in groups.values() for row in group)
    for each in inputs:
        if not is_study and None in each.cells:
            place = files.place(sheet.path, sheet.lines[each.cells.index(None)], each.heading)
            raise InvalidArgument("is empty; give a parameter a value in every row", field=place)
    # A choice that is the same throughout each branch is what selects it.
    selectors = [each for each in inputs if len(groups) > 1 and not each.numeric and _selects(each, groups.values())]
    common = frozenset.intersection(*groups).difference(each.name for each in selectors)
    draft.parameters = [_parameter(each, rows) for each in inputs if each.name in common]
    for number, (names, group) in enumerate(groups.items() if len(groups) > 1 else (), 1):
        own = [each for each in inputs if each.name in names - common]
        draft.families[f"branch-{number}"] = [_parameter(each, group if each in selectors else rows) for each in own]


def _branches(inputs: list[Column], sheet: Sheet) -> dict[frozenset[str], list[int]]:
    """The rows that have each set of parameters, but for trials that stopped before they had all of theirs."""
    groups: dict[frozenset[str], list[int]] = {}
    for row in range(len(sheet.lines)):
        groups.setdefault(frozenset(each.name for each in inputs if each.cells[row] is not None), []).append(row)
    states = sheet.columns[sheet.names.index(layout.STATE)]
    return {
        names: rows
        for names, rows in groups.items()
        if any(states[row] == "completed" for row in rows) or not any(names < other for other in groups)
    }


def _selects(column: Column, groups: Collection[list[int]]) -> bool:
    uses = Counter(cell for rows in groups for cell in {column.cells[row] for row in rows} - {None})
    return len(uses) > 1 and min(uses.values()) < len(groups)


def _parameter(column: Column, rows: Sequence[int]) -> dict[str, Any]:
    cells = [cell for row in rows if (cell := column.cells[row]) is not None]
    declared = _numbers(cells) if column.numeric else {"choices": list(dict.fromkeys(cells))}
    return {"name": column.name, **declared, **({"unit": column.unit} if column.unit else {})}


def _numbers(cells: list[float]) -> dict[str, Any]:
    levels = sorted(set(cells))
    low, high = levels[0], levels[-1]
    declared: dict[str, Any] = {"min": low, "max": high}
    if 1 < len(levels) <= min(_MOST_LEVELS, len(cells) / _USES_OF_A_LEVEL):
        declared = {"values": levels}
    elif low < high < 1e12 and low > -1e12 and all(level.is_integer() for level in levels):
        declared["step"] = 1
    if 0 < _LOG_RATIO * low <= high:
        # Plainly logarithmic: the median is nearer to the geometric middle than to the arithmetic one, on that scale.
        geometric, arithmetic = math.sqrt(low * high), (low + high) / 2
        if statistics.median_low(levels) < math.sqrt(geometric * arithmetic):
            declared["log"] = True
    return declared
