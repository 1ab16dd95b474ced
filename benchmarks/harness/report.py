"""Prints figures beside their targets, and turns a miss into the exit status."""

import sys
from typing import NoReturn

from rich import box
from rich.console import Console
from rich.table import Table


def note(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)


class Report:
    def __init__(self, method: str, *columns: str) -> None:
        self._method = method
        self._table = Table(*columns, "Target", "", box=box.MARKDOWN)
        self._missed = False

    def row(self, *cells: str) -> None:
        """A row that is there for comparison."""
        self._table.add_row(*cells)

    def check(self, *cells: str, target: str, met: bool) -> None:
        self._table.add_row(*cells, target, "met" if met else "MISSED")
        self._missed |= not met

    def finish(self) -> NoReturn:
        Console(width=120, markup=False, highlight=False).print(self._method, self._table)
        sys.exit(int(self._missed))
