"""The command that fits tanks in series to a measured tracer curve. It needs no server."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from leadline.cli import spreadsheets, terminal
from leadline.errors import InvalidArgument, unknown
lazy from leadline.scalars import fold
lazy from leadline.sheets import columns, reader
lazy from leadline.sheets.reader import Sheet
lazy from leadline.tanks import fit

_TIME = re.compile(r"(t|time|seconds|minutes)([\W_].*)?", re.IGNORECASE)  # t, Time (s), time_min


def tanks(
    file: Annotated[Path, Argument(metavar="CURVE.csv", help="The outlet's response to a pulse of tracer.")],
    time: Annotated[str | None, Option(metavar="COLUMN", help="The times, if not `time`, `t` or the first.")] = None,
    signal: Annotated[str | None, Option(metavar="COLUMN", help="The readings, if there are more columns.")] = None,
    injection: Annotated[float, Option(help="The time of the pulse.")] = 0,
    baseline: Annotated[float, Option(help="The reading with no tracer.")] = 0,
    decimal: spreadsheets.DecimalMark = None,
    json: Annotated[bool, Option("--json", help="Print JSON, for scripts.")] = False,
) -> None:
    """Fit tanks in series to a measured tracer curve."""
    sheet = reader.read(file, [name for name in (time, signal) if name])
    chosen = _columns(sheet, time, signal)
    numbers = columns.read_numbers(sheet, chosen, decimal)
    times, values = [], []
    for row, (when, value) in enumerate(zip(*(numbers[at] for at in chosen), strict=True)):
        if value is None:
            continue
        if when is None:
            raise InvalidArgument("is empty; give the reading's time", field=sheet.place(row, chosen[0]))
        times.append(float(when))
        values.append(float(value))
    fitted = fit(times, values, injection=injection, baseline=baseline)
    if json:
        terminal.say_json(fitted)
    else:
        terminal.table(["result", "value"], vars(fitted).items())


def _columns(sheet: Sheet, time: str | None, signal: str | None) -> tuple[int, int]:
    others = list(range(len(sheet.names)))
    if signal is not None:
        others.remove(readings := _named(sheet, signal, others, "--signal"))
    if time is not None:
        times = [_named(sheet, time, others, "--time")]
    else:
        times = [at for at in others if _TIME.fullmatch(sheet.names[at])] or others
    if not times or (signal is None and len(others) != 2) or (len(times) > 1 and len(sheet.names) > 2):
        problem = "is not one column of times and one of readings; name them with --time and --signal"
        raise InvalidArgument(problem, field=str(sheet.path))
    return times[0], 1 - times[0] if signal is None else readings


def _named(sheet: Sheet, name: str, among: list[int], option: str) -> int:
    found = [at for at in among if fold(sheet.names[at]) == fold(name)]
    if not found:
        raise InvalidArgument(unknown("column", name, [sheet.names[at] for at in among]), field=option)
    if len(found) > 1:
        raise InvalidArgument("names several columns; rename all but one", field=option)
    return found[0]
