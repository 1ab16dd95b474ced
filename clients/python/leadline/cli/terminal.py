"""All output. Users' text passes through `harmless`, so it is never taken as markup or a terminal's command."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import typer
lazy from rich.cells import cell_len
lazy from rich.console import Console
lazy from rich.progress import Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn

# Control characters, and those that turn text around.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_SHORT_NUMBER = 10  # characters

Cell = str | float | None


def harmless(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def spell(cell: Cell) -> str:
    """A short number is shown whole, and any other to six digits."""
    if cell is None or isinstance(cell, str):
        return cell or ""
    exact = repr(cell).removesuffix(".0")
    return exact if len(exact) <= _SHORT_NUMBER else f"{cell:.6g}"


def say(line: str = "") -> None:
    typer.echo(harmless(line))


def note(line: str) -> None:
    """For the person, on standard error: it is no part of the answer."""
    typer.echo(harmless(line), err=True)


def say_json(value: object) -> None:
    typer.echo(json.dumps(value, default=vars))


def table(header: Sequence[str] | None, rows: Iterable[Sequence[Cell]], *, aside: bool = False) -> None:
    """Padded columns. Rich's tables cut cells short to fit the screen, and are slow on thousands of rows."""
    body = list(rows)
    numeric = [not any(isinstance(cell, str) for cell in column) for column in zip(*body, strict=True)]
    cells = [[harmless(spell(cell)) for cell in row] for row in ([header, *body] if header else body)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    layout = list(zip(widths, numeric or [False] * len(widths), strict=True))
    lines = ["  ".join(_pad(cell, *how) for cell, how in zip(row, layout, strict=True)).rstrip() for row in cells]
    if header:
        lines[0] = typer.style(lines[0], bold=True)
    typer.echo("\n".join(lines), err=aside)


def _pad(text: str, width: int, right: bool) -> str:
    padding = " " * (width - _width(text))
    return padding + text if right else text + padding


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return cell_len(text)


def is_live() -> bool:
    """Whether a person is watching standard error."""
    return sys.stderr.isatty()


@contextmanager
def working(doing: str) -> Iterator[Callable[[float], None]]:
    """A spinner with the time taken, for work that may be long. It gives a function that shows the share done."""
    if not is_live():
        yield lambda _: None
        return
    columns = SpinnerColumn(), TextColumn(doing), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("", total=None)
        yield lambda share: progress.update(task, total=1, completed=share)
