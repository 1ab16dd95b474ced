"""Reads an outline: rows of x and y, an airfoil's .dat in Selig's or Lednicer's order, or a CSV.

Such files seldom have a header and often part their cells with spaces, so the reader of tables does not suit them.
"""

import csv
import re
from pathlib import Path

from leadline import files, limits
from leadline.errors import InvalidArgument, quoted
from leadline.sheets import numerals
from leadline.sheets.reader import Row
from leadline.v1 import space_pb2

_SEPARATORS = ";|\t ,"  # where two fit as well, the comma is the decimal mark
_SAMPLE_ROWS = 200
_COMMENT = re.compile(r"\s*#(?!N/A|#{2,}[,;\t]|[A-Z/0]+[!?])")  # a spreadsheet's #DIV/0! is a damaged point
_AXIS = re.compile(r"([xy])(?:[\W_].*)?", re.IGNORECASE)  # x, X (mm), x/c

Point = tuple[float, float]


def read(path: Path) -> space_pb2.Table:
    numbered = enumerate(files.read_text(path, limits.OUTLINE_MEGABYTES, "UTF-8").splitlines(), 1)
    lines = [(at, line) for at, whole in numbered if (line := _uncommented(whole)).strip(_SEPARATORS + '"\xa0')]
    limits.at_most(len(lines), limits.OUTLINE_POINTS + _SAMPLE_ROWS, "lines", str(path))
    try:
        separator = max(_SEPARATORS, key=lambda each: sum(_is_data(line, each) for _, line in lines[:_SAMPLE_ROWS]))
        rows = [(at, _cells(line, separator)) for at, line in lines]
    except csv.Error as failure:
        raise InvalidArgument(f"cannot be read ({failure}); give rows of x and y", field=str(path)) from None
    points = _once_round(_points(_pairs(rows, path), path), path)
    if len(points) < 3:
        raise InvalidArgument(f"has {len(points)} rows of x and y; give at least 3", field=str(path))
    x, y = zip(*points, strict=True)
    return space_pb2.Table(columns=[space_pb2.Column(name="x", numbers=x), space_pb2.Column(name="y", numbers=y)])


def _uncommented(line: str) -> str:
    return "" if _COMMENT.match(line) else re.sub(r"\s#\s.*", "", line)


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.split())
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _is_data(line: str, separator: str) -> bool:
    return sum(numerals.is_numeral(cell) and not cell.endswith(",") for cell in _cells(line, separator)) >= 2


def _pairs(rows: list[Row], path: Path) -> list[Row]:
    """The cells of x and y: under a header that names them, or else from the first row of numbers on."""
    filled = [(line, [cell for cell in cells if cell]) for line, cells in rows]
    numeric = (at for at, (_, cells) in enumerate(filled) if len(cells) > 1 and all(map(numerals.is_numeral, cells)))
    first = next(numeric, len(rows))
    for at, (_, header) in reversed(list(enumerate(rows[:first]))):
        axes = [match[1].lower() if (match := _AXIS.fullmatch(cell)) else "" for cell in header]
        body = [row for row in rows[at + 1 :] if row[1] != header]
        # A title such as "x and y" is wider than the rows below it.
        if axes.count("x") == axes.count("y") == 1 and body and len(header) <= len(body[0][1]):
            columns = axes.index("x"), axes.index("y")
            return [(line, [cells[c] if c < len(cells) else "" for c in columns]) for line, cells in body]
    # Above the first whole row, one that starts with a number is a damaged point and no title.
    while first and len(cells := filled[first - 1][1]) == 2 and re.fullmatch(r"-?\d*[.,]\d+", cells[0]):
        first -= 1
    body = filled[first:]
    planar = len({tuple(cells[2:]) for _, cells in body}) == 1 and len(body[0][1]) == 3  # one z throughout
    for line, cells in body:
        if len(cells) != 2 and not planar:
            problem = "is not one x and one y; give two numbers, or a header that names the columns x and y"
            raise InvalidArgument(problem, field=files.place(path, line))
    return [(line, cells[:2]) for line, cells in body]


def _points(pairs: list[Row], path: Path) -> list[Point]:
    cells = [(line, cell) for line, pair in pairs for cell in pair]
    readings = ([numerals.parse(cell, mark) for _, cell in cells] for mark in numerals.MARKS)
    best, other = sorted(readings, key=lambda reading: reading.count(None))
    numbers = []
    for (line, cell), number, rival in zip(cells, best, other, strict=True):
        if number is None:
            problem = f"has {quoted(cell)} for a coordinate; give a number, with the same decimal mark throughout"
            raise InvalidArgument(problem, field=files.place(path, line))
        if "," in cell and rival not in (None, number) and None not in other:
            problem = f"has {quoted(cell)}, whose comma may part thousands; write it with a decimal point"
            raise InvalidArgument(problem, field=files.place(path, line))
        numbers.append(float(number))
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def _once_round(points: list[Point], path: Path) -> list[Point]:
    """Lednicer's order is a row that counts the points of each surface, then each from the nose to the tail."""
    if len(points) < 5 or not all(count >= 2 and count.is_integer() for count in points[0]):
        return points
    (upper, lower), rest = map(int, points[0]), points[1:]
    far_out = min(upper, lower) > 2 * max(abs(number) for point in rest for number in point)
    if upper + lower == len(rest) and (far_out or rest[0] == rest[upper]):
        return rest[:upper][::-1] + rest[upper + (rest[0] == rest[upper]) :]
    if far_out and len(rest) > 10:
        problem = f"seems to count {upper} + {lower} points in its first row, but has {len(rest)}; correct that row"
        raise InvalidArgument(problem, field=str(path))
    return points
