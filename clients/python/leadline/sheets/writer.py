"""Writing CSV files and workbooks that open safely in a spreadsheet."""

import csv
import io
import math
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from leadline.errors import AlreadyExists, FailedPrecondition, InvalidArgument, quoted
from leadline.sheets import guard, reader

Cell = str | float | None
Rows = Iterable[Sequence[Cell]]

_COLUMN_WIDTH = 12  # characters, at least; a narrower column would round its numbers further


@contextmanager
def new_file(path: Path, *, overwrite: bool = False) -> Iterator[BinaryIO]:
    """Claims a file before the work that fills it. If the block fails, the path is left as it was."""
    draft = path.parent / f".{uuid.uuid4().hex}.draft" if overwrite else path
    try:
        file = draft.open("xb")
        try:
            with file:
                yield file
            draft.replace(path)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise
    except FileExistsError:
        raise AlreadyExists("exists already; choose another name", field=str(path)) from None
    except OSError as failure:
        raise FailedPrecondition(
            f"cannot be written ({failure.strerror}); choose another path", field=str(path)
        ) from None


@contextmanager
def new_table(path: Path, *, overwrite: bool = False) -> Iterator[Callable[[Rows], None]]:
    """As `new_file`, but gives a function that writes the rows in the format that the file's name says."""
    if (suffix := path.suffix.lower()) in (".xlsm", *reader.OTHER_WORKBOOKS):
        raise InvalidArgument("names a format that is not written; end it with .xlsx or .csv", field=str(path))
    with new_file(path, overwrite=overwrite) as file:
        if suffix == ".xlsx":
            yield lambda rows: _write_workbook(file, list(rows), path)
        else:
            yield lambda rows: write(file, rows, "\t" if suffix == ".tsv" else ",")


def write(file: BinaryIO, rows: Rows, separator: str = ",") -> None:
    text = render(rows, separator)
    # Excel reads UTF-8 only after a byte order mark, which trips scripts; ASCII needs none.
    file.write(text.encode("ascii" if text.isascii() else "utf-8-sig"))


def render(rows: Rows, separator: str = ",") -> str:
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=separator).writerows([_spell(cell) for cell in row] for row in rows)
    return text.getvalue()


def _spell(cell: Cell) -> str:
    if cell is None:
        return ""
    return guard.protect(cell) if isinstance(cell, str) else repr(cell).removesuffix(".0")


def _write_workbook(file: BinaryIO, rows: list[Sequence[Cell]], path: Path) -> None:
    """Its cells say whether they are numbers or text, so it opens alike in every language."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.utils import get_column_letter

    for text in (cell for row in rows for cell in row if isinstance(cell, str) and ILLEGAL_CHARACTERS_RE.search(cell)):
        raise InvalidArgument(f"cannot hold the control character in {quoted(text)}; write a .csv", field=str(path))
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"
    for number, heading in enumerate(rows[0], 1):
        sheet.column_dimensions[get_column_letter(number)].width = max(len(str(heading)) + 2, _COLUMN_WIDTH)

    def typed(cell: float | str) -> object:
        # Spelt here, since openpyxl would drop a number's 17th digit. Text is protected only if reading would alter it.
        spelt = _spell(cell)
        made = WriteOnlyCell(sheet, cell if isinstance(cell, str) and guard.recover(cell) == cell else spelt)
        made.data_type = "s" if isinstance(cell, str) or not math.isfinite(cell) else "n"
        if isinstance(cell, str) and spelt != cell:
            made.quotePrefix = True  # it stays text when someone edits the cell
        return made

    for row in rows:
        sheet.append([None if cell is None or cell == "" else typed(cell) for cell in row])
    book.save(file)
