"""Commands on whole campaigns."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from leadline.cli import terminal, views
from leadline.cli.session import Session
from leadline.cli.words import CampaignName, Reason
from leadline.errors import FailedPrecondition
from leadline.values import TRIAL_STATES, Status
lazy from leadline import specs

CampaignFile = Annotated[Path, Argument(metavar="FILE", help="A campaign file, in YAML or JSON.")]


def create(session: Session, file: CampaignFile) -> None:
    """Create a campaign from a file."""
    spec = specs.load(file)  # first, so that a bad file leaves no folder behind
    with terminal.working("Creating"), session.client() as client:
        created = client.create(spec, request_id=session.request_id).status()
    _show(session, created)


def update(
    session: Session,
    file: CampaignFile,
    revision: Annotated[int, Option(min=0, metavar="N", help="Refuse unless the campaign is at this revision.")] = 0,
) -> None:
    """Change a campaign to match its file; its trials stay."""
    spec = specs.load(file)
    with terminal.working("Updating"), session.campaign(spec.name) as campaign:
        changes = campaign.update(spec, revision=revision, request_id=session.request_id)
        updated = campaign.status()

    def readable() -> None:
        for change in changes:
            terminal.say(f"changed: {change}")
        if not changes:
            terminal.say("nothing changed")
        views.status(updated)

    session.answer({"changes": changes, "status": updated}, readable)


def list_all(session: Session) -> None:
    """List the campaigns."""
    listed = []
    if not session.is_blank:
        with session.client() as client:
            listed = client.campaigns()
    session.answer(listed, lambda: views.campaigns(listed))


def status(
    session: Session, name: Annotated[str | None, Argument(metavar="CAMPAIGN", help="Left out, all of them.")] = None
) -> None:
    """Show where a campaign stands."""
    if name is None:
        list_all(session)
        return
    with session.campaign(name) as campaign:
        current = campaign.status()
    _show(session, current)


def pause(session: Session, name: CampaignName, reason: Reason = "") -> None:
    """Stop new suggestions and simulations."""
    with session.campaign(name) as campaign:
        paused = campaign.pause(reason, request_id=session.request_id)
    _show(session, paused)


def resume(session: Session, name: CampaignName) -> None:
    """End a pause."""
    with session.campaign(name) as campaign:
        resumed = campaign.resume(request_id=session.request_id)
    _show(session, resumed)


def delete(
    session: Session, name: CampaignName, yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False
) -> None:
    """Delete a campaign and its trials, for good."""
    session.require_data()
    if not yes:
        _confirm_deletion(session, name)
    with session.client() as client:
        client.delete(name, request_id=session.request_id)
    session.answer({"deleted": name}, lambda: terminal.say(f"deleted {name}"))


def _confirm_deletion(session: Session, name: str) -> None:
    with session.campaign(name) as campaign:
        current = campaign.status()
    trials = views.count(sum(getattr(current, state) for state in TRIAL_STATES), "trial")
    typer.echo(terminal.harmless(f"Delete {name} and its {trials} for good? [y/N] "), err=True, nl=False)
    # Read directly: Typer's prompt writes to standard output, which may be JSON.
    if typer.get_text_stream("stdin").readline().strip().casefold() not in ("y", "yes"):
        raise FailedPrecondition("nothing was deleted; answer y, or give --yes")


def _show(session: Session, current: Status) -> None:
    session.answer(current, lambda: views.status(current))
