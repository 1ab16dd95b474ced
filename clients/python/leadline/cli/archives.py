"""Backing up and restoring, which is also how a campaign moves."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from leadline.cli import terminal
from leadline.cli.session import Session


def backup(
    session: Session,
    file: Annotated[Path, Argument(help="The file to write. It must not exist.")],
    campaigns: Annotated[list[str] | None, Argument(help="Their names, or else all.")] = None,
) -> None:
    """Write campaigns whole to a file, while the server runs."""
    session.require_data()
    with session.client() as client:
        client.backup(file, *campaigns or ())
    size = file.expanduser().stat().st_size
    session.answer({"file": str(file), "bytes": size}, lambda: terminal.say(f"wrote {file}, {size:,} bytes"))


def restore(session: Session, file: Annotated[Path, Argument(help="As `leadline backup` wrote it.")]) -> None:
    """Add the campaigns of a backup. If one of their names is taken, nothing changes."""
    with session.client() as client:
        names = client.restore(file, request_id=session.request_id)
    session.answer({"campaigns": names}, lambda: terminal.say(f"restored {', '.join(names) or 'no campaigns'}"))
