"""Pictures of simulations. A service draws them, and only this side touches the user's files."""

import itertools
import re
from pathlib import Path
from typing import Annotated

from typer import Option

from leadline.cli import terminal, words
from leadline.cli.session import Session
from leadline.errors import InvalidArgument

File = Annotated[
    Path | None, Option("--picture", metavar="FILE", help="The .png or .svg to write, or else a new file here.")
]


def picture(session: Session, name: words.CampaignName, trial: words.TrialId, file: File = None) -> None:
    """Draw the flow and the deposit of a simulated trial."""
    format = format_for(file)
    with terminal.working("Drawing"), session.campaign(name) as campaign:
        drawn = campaign.picture(trial, format=format)
    path = save(drawn, file, f"{name}-{trial}")
    session.answer({"picture": str(path)}, lambda: terminal.say(f"drew {path}"))


def format_for(file: Path | None) -> str:
    """Checks the path before the work is done."""
    if file is None:
        return "png"
    if file.suffix.lower() not in (".png", ".svg"):
        raise InvalidArgument("is no picture's name; end it with .png or .svg", field=str(file))
    if not file.parent.is_dir():
        raise InvalidArgument("is in a folder that does not exist; make the folder first", field=str(file))
    return file.suffix.lower().removeprefix(".")


def save(drawn: bytes, file: Path | None, stem: str) -> Path:
    """Replaces only a file that the user named."""
    stem = re.sub(r"[^\w-]", "_", stem)
    names = (Path(f"{stem}.png" if copy == 1 else f"{stem}-{copy}.png") for copy in itertools.count(1))
    path = file or next(name for name in names if not name.exists())
    try:
        path.write_bytes(drawn)
    except OSError as failure:
        problem = f"cannot be written ({failure.strerror}); give another with --picture"
        raise InvalidArgument(problem, field=str(path)) from None
    return path
