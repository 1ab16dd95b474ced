"""`leadline events`."""

import functools
import time
from collections.abc import Iterator
from typing import Annotated

from typer import Option

from leadline.cli import views
from leadline.cli.session import Session
from leadline.cli.words import CampaignName
from leadline.errors import NotFound
from leadline.values import Event

_POLL_SECONDS = 1.0


def events(
    session: Session,
    name: CampaignName,
    after: Annotated[int, Option(min=0, help="Only events with a higher sequence number.")] = 0,
    follow: Annotated[bool, Option("--follow", "-f", help="Go on until Ctrl-C. JSON is one event a line.")] = False,
) -> None:
    """List what has happened in a campaign."""
    if follow:
        for event in (_poll if session.server is None else _stream)(session, name, after):
            session.answer(event, functools.partial(views.event, event))
        return
    with session.campaign(name) as campaign:
        listed = campaign.events(after)

    def readable() -> None:
        for event in listed:
            views.event(event)

    session.answer(listed, readable)


def _stream(session: Session, name: str, after: int) -> Iterator[Event]:
    with session.campaign(name) as campaign:
        yield from campaign.watch(after)


def _poll(session: Session, name: str, after: int) -> Iterator[Event]:
    """Lets go of the folder between polls: no closed loop runs while this command holds it."""
    uid = ""
    while True:
        with session.campaign(name) as campaign:
            if (uid := uid or campaign.uid) != campaign.uid:
                raise NotFound("was deleted", field="campaign")
            new = campaign.events(after)
        yield from new
        after = new[-1].sequence if new else after
        time.sleep(_POLL_SECONDS)
