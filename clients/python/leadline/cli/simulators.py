"""Commands on simulators, outside any campaign."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from leadline.cli import pictures, terminal, views, words
from leadline.cli.session import Session
from leadline.errors import FailedPrecondition, NotFound, unknown


def simulators(session: Session) -> None:
    """List the simulators and their settings."""
    with session.scratch_client() as client:
        listed = client.simulators()
    rows = [(each.name, views.pairs(each.settings), each.summary) for each in listed]
    session.answer(listed, lambda: terminal.table(["simulator", "settings", "summary"], rows))


def simulate(
    session: Session,
    name: Annotated[str, Argument(metavar="SIMULATOR", help="A name from `leadline simulators`.")],
    given: Annotated[list[str] | None, Argument(metavar="NAME=VALUE...", help="Parameters and settings.")] = None,
    table: Annotated[Path | None, Option(metavar="FILE", help="A CSV, for a simulator that replays one.")] = None,
    seed: Annotated[int, Option(help="Fixes the simulator's noise.")] = 0,
    time_limit: Annotated[float | None, Option(metavar="SECONDS", help="Stop the run after this long.")] = None,
    picture: pictures.File = None,
    draw: Annotated[bool, Option("--draw/--no-draw", help="Whether to draw a run that has fields.")] = True,
) -> None:
    """Run one simulation, and draw it if it has fields. No trial is stored."""
    values = {key: words.number_or_text(word) for key, word in words.pairs(given).items()}
    format, drawn = pictures.format_for(picture), None
    with terminal.working("Simulating") as progress, session.scratch_client() as client:
        offered = {each.name: each.settings for each in client.simulators()}
        if name not in offered:
            raise NotFound(unknown("simulator", name, offered))
        settings = {key: values.pop(key) for key in offered[name] if key in values}
        run = client.simulate(
            name, values, settings=settings, table=table, time_limit=time_limit, seed=seed, progress=progress
        )
        if draw and "fields" in run.details and (picture or not session.json):
            drawn = client.picture(run, format=format, title=textwrap.shorten(" ".join([name, *(given or ())]), 200))
    if run.state == "completed":
        session.answer(run, lambda: terminal.table(["result", "value"], run.results.items()))
        if drawn:
            terminal.note(f"drew {pictures.save(drawn, picture, name)}")
        elif picture and draw:
            raise FailedPrecondition(f"{name} gives no fields to draw; leave the option out", field="--picture")
        return
    session.answer(run, lambda: views.log(run.log, terminal.note))
    terminal.note(f"error: the run {'failed' if run.state == 'failed' else 'was lost'}: {run.reason}")
    raise typer.Exit(1)
