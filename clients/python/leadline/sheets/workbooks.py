"""The rows of an .xlsx workbook's sheets, with each cell as text."""

import io
import re
import warnings
import zipfile
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from leadline import files, limits
from leadline.errors import Error, InvalidArgument, quoted, unknown
from leadline.scalars import fold
from leadline.sheets import guard, numerals

_LAST_ROW = 1_048_576  # of a sheet
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+[0-9]+:[A-Z]+[0-9]+)""")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s>/]")
_NEVER_CALCULATED = re.compile(rb'fullCalcOnLoad="(?:1|true)"')  # XlsxWriter then stores 0 for every formula
_LITERALS = re.compile(r'"[^"]*"|[\\_*].')  # in a number format; a % among them scales nothing

Rows = dict[int, list[str]]  # by their number


def read(path: Path, wanted: str | None, most_rows: int, most_cells: int) -> dict[str, Rows]:
    """The wanted sheet, or else each visible one that holds anything. Rows past `most_rows` are left unread."""
    data = io.BytesIO(files.read_bytes(path, limits.TABLE_MEGABYTES))
    try:
        with zipfile.ZipFile(data) as archive, warnings.catch_warnings(action="ignore"):
            if sum(member.file_size for member in archive.infolist()) > limits.UNZIPPED_MEGABYTES * 2**20:
                problem = f"is larger than {limits.UNZIPPED_MEGABYTES} MB once unzipped; save the one sheet by itself"
                raise InvalidArgument(problem, field=str(path))
            book = openpyxl.load_workbook(data, read_only=True, data_only=True, keep_links=False)
            doubtful = ("0",) if _NEVER_CALCULATED.search(archive.read("xl/workbook.xml")) else ()
            sheets = {}
            for sheet in _chosen(book.worksheets, wanted, path):
                place, xml = Path(f"{path}#{sheet.title}"), archive.read(sheet._worksheet_path)
                rows, blank = _rows(sheet, place, most_rows, most_cells)
                if _FORMULA.search(xml):
                    formulas = openpyxl.load_workbook(data, read_only=True, keep_links=False)[sheet.title]
                    _require_values(
                        islice(_cells(formulas, place, most_cells), most_rows), rows, blank, doubtful, place
                    )
                _fill_merged(rows, _MERGED.findall(xml), place, most_cells)
                if rows or wanted:
                    sheets[sheet.title] = rows
            return sheets
    except Error:
        raise
    except Exception:  # openpyxl lets out whatever its zip and XML parsers raise
        problem = "is not an .xlsx workbook, or is damaged or has a password; save it again as .xlsx or CSV UTF-8"
        raise InvalidArgument(problem, field=str(path)) from None


def _chosen(sheets: list[Any], wanted: str | None, path: Path) -> list[Any]:
    if not wanted:
        return [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    if not (named := [sheet for sheet in sheets if fold(sheet.title) == fold(wanted)]):
        raise InvalidArgument(unknown("sheet", wanted, [sheet.title for sheet in sheets]), field=str(path))
    return named


def _cells(sheet: Any, place: Path, most_cells: int) -> Iterator[tuple[int, tuple[Any, ...]]]:
    sheet.reset_dimensions()  # some programs state them wrongly, and openpyxl would cut the rows short
    count = 0
    for number, cells in enumerate(islice(sheet.iter_rows(), _LAST_ROW), 1):
        count += len(cells)
        limits.at_most(count, most_cells, "cells or more", str(place))
        if any(cell.value is not None or cell.data_type == "str" for cell in cells):
            yield number, cells


def _rows(sheet: Any, place: Path, most_rows: int, most_cells: int) -> tuple[Rows, set[str]]:
    """The rows that hold anything, and the cells whose formula was calculated and gave no text."""
    rows: Rows = {}
    blank: set[str] = set()
    for number, cells in _cells(sheet, place, most_cells):
        blank.update(cell.coordinate for cell in cells if cell.data_type == "str")
        if any(texts := [_text(cell) for cell in cells]):
            rows[number] = texts
        if len(rows) == most_rows:
            break
    return rows, blank


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, int | float) and not isinstance(value, bool):
        if "%" in cell.number_format and "%" in _LITERALS.sub("", cell.number_format):
            return numerals.Stored(f"{Decimal(repr(value)).scaleb(2):f}%")
        return numerals.Stored(repr(value).removesuffix(".0"))
    return value.isoformat().removesuffix("T00:00:00") if isinstance(value, datetime) else guard.recover(str(value))


def _require_values(
    formulas: Iterable[tuple[int, tuple[Any, ...]]], rows: Rows, blank: set[str], doubtful: tuple[str, ...], place: Path
) -> None:
    for number, cells in formulas:
        for at, cell in enumerate(cells):
            text = "".join(rows.get(number, [])[at : at + 1])
            if cell.data_type == "f" and text in ("", *doubtful) and cell.coordinate not in blank:
                problem = (
                    f"the formula {quoted(str(cell.value))} has not been calculated; "
                    "open the file in a spreadsheet program, recalculate and save it"
                )
                raise InvalidArgument(problem, field=f"{place}, cell {cell.coordinate}")


def _fill_merged(rows: Rows, ranges: list[bytes], place: Path, most_cells: int) -> None:
    """A cell that is merged downwards holds for each of its rows. Merged across, it stays in its first column."""
    numbers, count = list(rows), 0
    for merged in ranges:
        column, top, _, bottom = (bound or 1 for bound in range_boundaries(merged.decode()))
        for text in rows.get(top, [])[column - 1 : column]:
            for number in numbers[bisect_right(numbers, top) : bisect_right(numbers, bottom)]:
                padding = [""] * (column - len(rows[number]))
                count += 1 + len(padding)
                limits.at_most(count, most_cells, "merged cells or more", str(place))
                rows[number] += padding
                rows[number][column - 1] = text
