"""Pictures of simulations. A service draws them, and only this side touches the user's files."""

import contextlib
import itertools
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from leadline.cli import terminal, words
from leadline.cli.session import Session
from leadline.errors import FailedPrecondition, InvalidArgument
from leadline.values import Leader
lazy from leadline.client import Campaign

_STEMS = {"picture": "best", "convergence": "convergence"}

File = Annotated[
    Path | None, Option("--picture", metavar="FILE", help="The .png or .svg to write, or else a new file here.")
]


def picture(
    session: Session,
    name: words.CampaignName,
    trial: Annotated[int | None, Argument(metavar="TRIAL", help="Left out: the best, and the convergence.")] = None,
    file: File = None,
) -> None:
    """Draw a trial's flow and deposit, or a campaign's outcome."""
    format = format_for(file)
    with terminal.working("Drawing"), session.campaign(name) as campaign:
        if trial is None:
            drawn = of_campaign(campaign, campaign.best(), format)
        else:
            drawn = {"picture": campaign.picture(trial, format=format)}
    paths: dict[str, str] = {}
    for kind, content in drawn.items():
        beside = file.with_stem(f"{file.stem}-{kind}") if file and paths else file
        paths[kind] = str(save(content, beside, f"{name}-{trial or _STEMS[kind]}"))
    session.answer(paths, lambda: tell(paths))


def of_campaign(campaign: Campaign, best: Leader | None, format: str = "png") -> dict[str, bytes]:
    drawn = {}
    if best:
        shown = best.check if best.check and best.check.state == "completed" else best
        title = f"{campaign.name}: the best is trial {best.id}" + (f", of the family {best.family}" * bool(best.family))
        with contextlib.suppress(FailedPrecondition):  # its simulator has no fields
            drawn["picture"] = campaign.picture(shown.id, format=format, title=title[:200])
    return drawn | {"convergence": campaign.plot_convergence(format=format)}


def save_in(folder: Path, name: str, drawn: dict[str, bytes]) -> dict[str, str]:
    with contextlib.suppress(OSError):  # saving says what is wrong
        folder.mkdir(parents=True, exist_ok=True)
    files = {kind: folder / f"{_safe(name)}-{_STEMS[kind]}.png" for kind in drawn}
    return {kind: str(save(drawn[kind], file, "")) for kind, file in files.items()}


def tell(paths: dict[str, str]) -> None:
    for path in paths.values():
        terminal.say(f"drew {path}")


def _safe(stem: str) -> str:
    return re.sub(r"[^\w-]", "_", stem)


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
    stem = _safe(stem)
    names = (Path(f"{stem}.png" if copy == 1 else f"{stem}-{copy}.png") for copy in itertools.count(1))
    path = file or next(name for name in names if not name.exists())
    try:
        path.write_bytes(drawn)
    except OSError as failure:
        problem = f"cannot be written ({failure.strerror}); give another with --picture"
        raise InvalidArgument(problem, field=str(path)) from None
    return path
