"""Commands on simulators, outside any campaign."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from leadline.cli import terminal, views, words
from leadline.cli.session import Session
from leadline.errors import NotFound, unknown

if TYPE_CHECKING:
    from leadline.client import Client


def simulators(session: Session) -> None:
    """List the simulators and their settings."""
    with _client(session) as client:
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
) -> None:
    """Run one simulation. Nothing is stored."""
    values = {key: words.number_or_text(word) for key, word in words.pairs(given).items()}
    with terminal.working("Simulating"), _client(session) as client:
        offered = {each.name: each.settings for each in client.simulators()}
        if name not in offered:
            raise NotFound(unknown("simulator", name, offered))
        settings = {key: values.pop(key) for key in offered[name] if key in values}
        run = client.simulate(name, values, settings=settings, table=table, time_limit=time_limit, seed=seed)
    if run.state == "completed":
        session.answer(run, lambda: terminal.table(["result", "value"], run.results.items()))
        return
    session.answer(run, lambda: views.log(run.log, terminal.note))
    terminal.note(f"error: the run {'failed' if run.state == 'failed' else 'was lost'}: {run.reason}")
    raise typer.Exit(1)


@contextmanager
def _client(session: Session) -> "Iterator[Client]":
    """Without a server, works in a folder of its own, so that a long run keeps nobody from the real one."""
    import tempfile

    with (
        tempfile.TemporaryDirectory(prefix="leadline-", ignore_cleanup_errors=True) as scratch,
        replace(session, folder=Path(scratch)).client() as client,
    ):
        yield client
