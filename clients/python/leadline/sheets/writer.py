"""Writing CSV files that open safely in a spreadsheet."""

import csv
import io
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from leadline.errors import AlreadyExists, FailedPrecondition
from leadline.sheets import guard

Cell = str | float | None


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


def write(file: BinaryIO, rows: Iterable[Sequence[Cell]]) -> None:
    text = render(rows)
    # Excel reads UTF-8 only after a byte order mark, which trips scripts; ASCII needs none.
    file.write(text.encode("ascii" if text.isascii() else "utf-8-sig"))


def render(rows: Iterable[Sequence[Cell]]) -> str:
    text = io.StringIO(newline="")
    csv.writer(text).writerows([_spell(cell) for cell in row] for row in rows)
    return text.getvalue()


def _spell(cell: Cell) -> str:
    if cell is None:
        return ""
    return guard.protect(cell) if isinstance(cell, str) else repr(cell).removesuffix(".0")
