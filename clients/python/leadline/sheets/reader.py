"""The one reader of tables, CSV or .xlsx: finds the sheet or the separator, and the header. Cells are text."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from leadline import files, limits
from leadline.errors import InvalidArgument, quoted
from leadline.scalars import fold
from leadline.sheets import guard, headings, numerals

_SEPARATORS = "\t;|,"  # where two fit as well, the comma is the one that also occurs in names and numbers
_SAMPLE_ROWS = 40  # the header is among them
_MOST_ROWS = limits.TRIALS + _SAMPLE_ROWS
_WORKBOOK = re.compile(r"(.*\.xls[xm])(?:#(.*))?", re.IGNORECASE)  # a sheet's name may follow
OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_SUFFIXES = (".csv", ".tsv", ".txt", *OTHER_WORKBOOKS)
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)  # Excel's hint

Row = tuple[int, list[str]]  # the line where it starts, and its cells


@dataclass(frozen=True)
class Sheet:
    path: Path
    separator: str  # empty for a workbook
    header_line: int
    names: list[str]
    lines: list[int]  # of each row
    columns: list[list[str]]

    def place(self, row: int, column: int) -> str:
        return files.place(self.path, self.lines[row], self.names[column])


def is_table(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES) or bool(_WORKBOOK.fullmatch(name))


def locate(path: Path) -> tuple[Path, str | None]:
    """The file and the sheet of BOOK.xlsx#SHEET."""
    match = _WORKBOOK.fullmatch(path.name)
    return (path.with_name(match[1]), match[2]) if match else (path, None)


def with_sheet(path: Path, sheet: str | None) -> Path:
    if sheet and not _WORKBOOK.fullmatch(path.name):
        raise InvalidArgument("is not an .xlsx workbook, so it has no sheets; leave --sheet out", field=str(path))
    return Path(f"{locate(path)[0]}#{sheet}") if sheet else path


def read(path: Path, expected: Collection[str] = ()) -> Sheet:
    """`expected` are names that the header may hold. They help to tell it from the lines above it."""
    known = {fold(name) for name in expected}
    if path.suffix.lower() in OTHER_WORKBOOKS:
        raise InvalidArgument("is in a format that is not read; save it as .xlsx or CSV UTF-8", field=str(path))
    if _WORKBOOK.fullmatch(path.name):
        return _read_workbook(*locate(path), known)
    text = files.read_text(path, limits.TABLE_MEGABYTES, "CSV UTF-8")
    separators = _SEPARATORS
    if hint := _SEPARATOR_LINE.match(text):
        separators, text = hint[1], text[hint.end() :]
    separator = max(separators, key=lambda candidate: _fit(_sample(text, candidate, path), known))
    return _sheet(path, separator, list(islice(_rows(text, separator, path, strict=True), _MOST_ROWS + 1)), known)


def _read_workbook(path: Path, wanted: str | None, known: set[str]) -> Sheet:
    from leadline.sheets import workbooks

    sheets = {
        name: [*rows.items()] for name, rows in workbooks.read(path, wanted, _MOST_ROWS + 1, limits.TABLE_CELLS).items()
    }
    # A sheet of notes may well mention one of the names, but not two in a row.
    fitting = [name for name, rows in sheets.items() if rows and _fit(rows[:_SAMPLE_ROWS], known)[0] > 1] or [*sheets]
    if len(fitting) > 1:
        problem = (
            f"has the sheets {', '.join(map(quoted, fitting[:20]))}; "
            f"name one with --sheet, or after the path, as in {quoted(f'{path.name}#{fitting[0]}')}"
        )
        raise InvalidArgument(problem, field=str(path))
    return _sheet(with_sheet(path, "".join(fitting)), "", sheets[fitting[0]] if fitting else [], known)


def _sheet(path: Path, separator: str, rows: list[Row], known: set[str]) -> Sheet:
    if not rows:
        raise InvalidArgument("is empty; give a header and rows", field=str(path))
    at = _header_position(rows[:_SAMPLE_ROWS], known)
    header_line, header = rows[at]
    if separator == "," and header[-1].endswith(";"):
        problem = "has both commas and semicolons, as if a spreadsheet had opened it as one column; use an .xlsx file"
        raise InvalidArgument(problem, field=files.place(path, header_line))
    if _is_data(header, rows[at + 1 :], known):
        width = max(len(cells) for _, cells in rows[:_SAMPLE_ROWS])
        used = [any(any(cells[at : at + 1]) for _, cells in rows) for at in range(width)]
        header_line, header, body = rows[0][0], [f"column {at + 1}" * used[at] for at in range(width)], rows
    else:
        _require_header(rows[at], rows[:at], known, path)
        body = [row for row in rows[at + 1 :] if row[1] != header]  # files joined end to end repeat their header
    if len(rows) > _MOST_ROWS or len(body) > limits.TRIALS or len(body) * len(header) > limits.TABLE_CELLS:
        problem = f"has more than {limits.TRIALS:,} rows or {limits.TABLE_CELLS:,} cells; split it"
        raise InvalidArgument(problem, field=str(path))
    if not separator:  # a workbook's rows end at their last cell, so a column without a heading may lie beyond
        header = header + [""] * (max(len(cells) for _, cells in rows) - len(header))
        limits.at_most(len(body) * len(header), limits.TABLE_CELLS, "cells", str(path))
    names, columns = _columns(header, body, path)
    return Sheet(path, separator, header_line, names, [line for line, _ in body], columns)


def _rows(text: str, separator: str, path: Path, *, strict: bool) -> Iterator[Row]:
    """The rows that hold anything."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if strict:
                limits.at_most(len(cells), limits.TABLE_COLUMNS, "cells", files.place(path, line))
            if any(recovered := [guard.recover(cell) for cell in cells[: limits.TABLE_COLUMNS]]):
                yield line, recovered
            line = reader.line_num + 1
    except csv.Error as failure:
        problem = f"cannot be read as CSV ({failure}); check its quotation marks"
        raise InvalidArgument(problem, field=files.place(path, line)) from None


def _sample(text: str, separator: str, path: Path) -> list[Row]:
    try:
        return list(islice(_rows(text[: 2**20], separator, path, strict=False), _SAMPLE_ROWS))
    except InvalidArgument:  # with the wrong separator, a quotation mark can swallow the file
        return []


def _fit(sample: list[Row], known: set[str]) -> tuple[int, float]:
    """How well a separator fits: the known names that it finds, then the share of rows as long as their header."""
    if not sample:
        return 0, 0
    table = [cells for _, cells in sample[_header_position(sample, known) :]]
    width = len(table[0])
    return _likeness(table[0], known)[0], sum(len(cells) == width > 1 for cells in table) / len(sample)


def _header_position(sample: list[Row], known: set[str]) -> int:
    return max(range(len(sample)), key=lambda at: _likeness(sample[at][1], known))


def _likeness(cells: list[str], known: set[str]) -> tuple[int, int, int]:
    """How much a row looks like a header. A title has fewer words, and so has a row with numbers."""
    filled = [cell for cell in cells if cell]
    words = sum(not numerals.is_numeral(cell) for cell in filled)
    names = {fold(name) for cell in filled for name in (cell, headings.split(cell)[0])} if known else ()
    return len(known.intersection(names)), words, len(filled)


def _is_data(likeliest: list[str], below: list[Row], known: set[str]) -> bool:
    """Whether even the row most like a header is none: it has numbers, and any words recur in their columns."""
    recognised, words, filled = _likeness(likeliest, known)
    texts = [(at, cell) for at, cell in enumerate(likeliest) if cell and not numerals.is_numeral(cell)]
    others = [cells for _, cells in below if cells != likeliest]
    return (
        not recognised
        and words < filled
        and all(any(row[at : at + 1] == [cell] for row in others) for at, cell in texts)
    )


def _require_header(header: Row, above: list[Row], known: set[str], path: Path) -> None:
    _, _, width = _likeness(header[1], known)
    for line, cells in above:
        _, words, filled = _likeness(cells, known)
        if filled - words >= 2 and 2 * filled > width:
            problem = f"looks like data, but the header seems to be line {header[0]}; put the header first"
            raise InvalidArgument(problem, field=files.place(path, line))


def _columns(header: list[str], body: list[Row], path: Path) -> tuple[list[str], list[list[str]]]:
    for line, cells in body:
        if stray := next(filter(None, cells[len(header) :]), None):
            problem = f"has {quoted(stray)} beyond the header's last column; name that column, or quote a split cell"
            raise InvalidArgument(problem, field=files.place(path, line))
        cells.extend([""] * (len(header) - len(cells)))
    names, columns = [], []
    for at, name in enumerate(header):
        column = [cells[at] for _, cells in body]
        row_numbers = at == 0 and all(cell.isdecimal() for cell in column)  # as pandas and R write them
        if name or (any(column) and not row_numbers):
            names.append(name or f"column {at + 1}")
            columns.append(column)
    return names, columns
