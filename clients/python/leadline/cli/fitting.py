"""Regression on a CSV, outside any campaign."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from leadline import scalars
from leadline.cli import model_views, pictures, spreadsheets, terminal, views, words
from leadline.cli.session import Session
from leadline.cli.words import Many
from leadline.errors import InvalidArgument, quoted
from leadline.values import Fit
lazy from leadline.sheets import reader, writer

_MOST_SHOWN = 40  # rows of predictions
_COLUMNS = ("mean", "sd", "lower", "upper", "true_lower", "true_upper")


def fit(
    session: Session,
    table: Annotated[Path, Argument(metavar="DATA.csv", help="The measurements.")],
    file: Annotated[Path | None, Argument(metavar="FILE.yaml", help="A campaign file, or a part of one.")] = None,
    equation: Annotated[Many, Option(metavar="TEXT", help="A line of physics; may be repeated.")] = None,
    unknown: Annotated[Many, Option(metavar="NAME=MIN..MAX", help="A constant to estimate; may be repeated.")] = None,
    result: Annotated[Many, Option(metavar="NAME", help="A result to model; may be repeated.")] = None,
    ranges: Annotated[Many, Option("--range", metavar="NAME=MIN..MAX", help="A parameter's; may be repeated.")] = None,
    at: Annotated[Path | None, Option(metavar="CSV", help="The settings to predict at, or else a grid.")] = None,
    along: Annotated[Many, Option(metavar="NAME", help="An axis of the grid and the picture; at most two.")] = None,
    predictions: Annotated[Path | None, Option(metavar="OUT.csv", help="Write them to a new .csv or .xlsx.")] = None,
    picture: pictures.File = None,
    draw: Annotated[bool, Option("--draw/--no-draw", help="Whether to draw the mean and the uncertainty.")] = True,
    decimal: spreadsheets.DecimalMark = None,
    sheet: spreadsheets.SheetName = None,
) -> None:
    """Fit a model to a CSV or .xlsx table, with any physics. Nothing is stored."""
    unknowns = [{"name": name, "min": low, "max": high} for name, (low, high) in _ranges(unknown, "--unknown").items()]
    format = pictures.format_for(picture) if draw and (picture or not session.json) else ""
    with writer.new_table(predictions) if predictions else nullcontext() as write:
        with terminal.working("Fitting the model"), session.scratch_client() as client:
            fitted = client.fit(
                reader.with_sheet(table, sheet),
                {"equations": equation, "unknowns": unknowns} if equation or unknowns else None,
                spec=file,
                results=result or None,
                ranges=_ranges(ranges, "--range"),
                at=at,
                along=along or (),
                picture=format,
                decimal=decimal,
            )
        if write:
            write(_rows(fitted))
    session.answer(replace(fitted, picture=None), lambda: _tell(fitted, listing=bool(at) and not predictions))
    if predictions:
        terminal.note(f"wrote {views.count(len(fitted.predictions), 'prediction')} to {predictions}")
    elif not session.json and (not at or len(fitted.predictions) > _MOST_SHOWN):
        terminal.note(f"--predictions OUT.csv writes all {len(fitted.predictions):,} predictions")
    if fitted.picture:
        terminal.note(f"drew {pictures.save(fitted.picture, picture, f'{table.stem}-fit')}")


def _ranges(given: Many, option: str) -> dict[str, tuple[float, float]]:
    read = {}
    for name, word in words.pairs(given).items():
        if len(ends := word.split("..")) != 2 or "..." in word:
            raise InvalidArgument(f"{quoted(word)} is no range; write it as in {name}=0.1..10", field=option)
        low, high = (scalars.number(words.number_or_text(end), f"{option} {name}") for end in ends)
        read[name] = low, high
    return read


def _rows(fitted: Fit, columns: tuple[str, ...] = _COLUMNS) -> list[list[Any]]:
    names = [each["name"] for each in fitted.parameters]
    cells = [(result, column) for result in fitted.results for column in columns]
    rows = [
        [*(setting[name] for name in names), *(getattr(estimates[result], column) for result, column in cells)]
        for setting, estimates in zip(fitted.settings, fitted.predictions, strict=True)
    ]
    return [[*names, *(result if column == "mean" else f"{column}:{result}" for result, column in cells)], *rows]


def _tell(fitted: Fit, *, listing: bool) -> None:
    spans = (
        f"{each['name']} ({views.span(each['min'], each['max'])})" if "min" in each else each["name"]
        for each in fitted.parameters
    )
    terminal.say(f"fitted {', '.join(fitted.results)} against {', '.join(spans)}")
    for note in fitted.notes:
        terminal.say(note)
    terminal.say()
    if listing:
        header, *rows = _rows(fitted, ("mean", "lower", "upper"))
        terminal.table(header, rows[:_MOST_SHOWN])
        terminal.say()
    model_views.assessments(fitted.assessments)
    if fitted.physics and not fitted.assessments:  # otherwise it was shown with them
        model_views.physics(fitted.physics)
