"""A CSV with a row for each choice of a parameter, as its descriptors."""

import math
import re
from dataclasses import replace
from pathlib import Path

from leadline.errors import InvalidArgument, quoted
from leadline.sheets import columns, reader
from leadline.sheets.reader import Sheet
from leadline.v1 import space_pb2

# Such as (0.22), 0.22- or 145°. A column of these is refused as bad numbers, rather than passed over as text.
_TRIMMINGS = re.compile(r"^[(<>~≈ ]+|[)%° -]+$")


def read(path: Path, parameter: space_pb2.Parameter) -> list[space_pb2.ChoiceDescriptor]:
    """Every column of numbers, with NaN for a blank. Other columns, and the rows of other choices, are passed over."""
    sheet = reader.read(path, [parameter.name])
    key, rows = _rows_of_choices(sheet, parameter)
    cells = [
        ["" if column[row].casefold() == "nan" else column[row] for row in rows.values()] for column in sheet.columns
    ]
    sheet = replace(sheet, lines=[sheet.lines[row] for row in rows.values()], columns=cells)
    numeric = [at for at, column in enumerate(cells) if at != key and _meant_as_numbers(column)]
    descriptors = []
    for at, numbers in columns.read_numbers(sheet, numeric).items():
        if known := {choice: float(cell) for choice, cell in zip(rows, numbers, strict=True) if cell is not None}:
            values = [known.get(choice, math.nan) for choice in (*parameter.choices, *parameter.retired)]
            descriptors.append(space_pb2.ChoiceDescriptor(name=sheet.names[at], values=values))
    if not descriptors:
        raise InvalidArgument("has no column of numbers; add one for each descriptor", field=str(path))
    return descriptors


def _meant_as_numbers(cells: list[str]) -> bool:
    return columns.mostly_numbers([_TRIMMINGS.sub("", cell[:100]) for cell in cells])


def _rows_of_choices(sheet: Sheet, parameter: space_pb2.Parameter) -> tuple[int, dict[str, int]]:
    """The first column that holds every choice, and the row of each."""
    wanted = {*parameter.choices, *parameter.retired}
    fewest_missing = list(parameter.choices)
    for key in range(len(sheet.names)):
        cells = columns.read_choices(sheet, key, wanted)
        present = set(cells)
        if missing := [choice for choice in parameter.choices if choice not in present]:
            fewest_missing = min(fewest_missing, missing, key=len)
            continue
        rows: dict[str, int] = {}
        for row, cell in enumerate(cells):
            if cell in wanted and (first := rows.setdefault(cell, row)) != row:
                problem = f"{quoted(cell)} is also on line {sheet.lines[first]}; give each choice one row"
                raise InvalidArgument(problem, field=sheet.place(row, key))
        return key, rows
    problem = (
        f"has no row for {quoted(fewest_missing[0])}; one column must hold every choice of {quoted(parameter.name)}"
    )
    raise InvalidArgument(problem, field=str(sheet.path))
