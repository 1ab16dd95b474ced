"""`leadline alternatives` and `leadline choose`, and the same choice during `leadline run`."""

import getpass
import select
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

from typer import Argument, Option

from leadline import limits
from leadline.cli import offer_views, terminal, views, words
from leadline.cli.session import Session
from leadline.cli.words import CampaignName, Family, Labels, Reason
from leadline.errors import FailedPrecondition, InvalidArgument
from leadline.values import Offer, Trial
from leadline.vocabulary import Vocabulary
lazy from leadline.client import Campaign

_POLL_SECONDS = 0.5
_PROMPT = "Type an option's number, or NAME=VALUE... for a setting of your own; then, if you like, # and why."


def alternatives(
    session: Session,
    name: CampaignName,
    count: Annotated[
        int | None, Option("--count", "-n", min=1, max=limits.ALTERNATIVES, help="Make a new offer of so many.")
    ] = None,
) -> None:
    """Show settings to choose from: the open offer, or a new one if that is stale or there is none."""
    with terminal.working("Finding alternatives"), session.campaign(name) as campaign:
        standing = [] if count else [each for each in campaign.offers(open_only=True) if not each.stale]
        offer = standing[0] if standing else campaign.alternatives(count, request_id=session.request_id)
    session.answer(offer, lambda: offer_views.offer(offer, campaign.spec))
    if not _can_ask(session):
        terminal.note(_hint(name, offer))
        return

    def take(given: Sequence[str], reason: str) -> None:
        with session.campaign(name) as opened:
            trial = _choose(opened, offer.id, given, reason=reason)
        views.trials([trial], opened.spec)

    terminal.note(f"{_PROMPT} Enter alone leaves it open.")
    while (line := sys.stdin.readline().strip()) and not _answer(line, take):
        pass


def choose(
    session: Session,
    name: CampaignName,
    offer_id: Annotated[int, Argument(metavar="OFFER", help="The offer's id.")],
    given: Annotated[
        list[str],
        Argument(metavar="OPTION | NAME=VALUE...", help="An option's number, or a setting. A profile is feed=0,1,2."),
    ],
    family: Family = "",
    by: Annotated[str, Option(metavar="NAME", help="Who chooses. The default is your login name.")] = "",
    reason: Reason = "",
    labels: Labels = None,
) -> None:
    """Choose an option of an offer, or a setting of your own, as the next trial."""
    with session.campaign(name) as campaign:
        more = {"family": family, "reason": reason, "labels": words.pairs(labels), "request_id": session.request_id}
        trial = _choose(campaign, offer_id, given, by, **more)
    session.answer(trial, lambda: views.trials([trial], campaign.spec))


def attend(session: Session, campaign: Campaign, offer_id: int) -> None:
    """Shows a loop's offer. On a terminal it then asks, until someone here or elsewhere, or the time-out, chooses."""
    if (offer := campaign.offer(offer_id)).state != "open":
        return
    offer_views.offer(offer, campaign.spec, aside=True)
    if not _can_ask(session):
        terminal.note(_hint(campaign.name, offer))
        return
    terminal.note(_PROMPT)
    while campaign.status().open_offer_id == offer_id:
        if select.select([sys.stdin], [], [], _POLL_SECONDS)[0]:
            if not (line := sys.stdin.readline()):
                return
            _answer(line, lambda given, reason: _choose(campaign, offer_id, given, reason=reason))


def _can_ask(session: Session) -> bool:
    return not session.json and sys.stdin.isatty() and terminal.is_live()


def _hint(name: str, offer: Offer) -> str:
    return f"choose with `leadline choose {shlex.quote(name)} {offer.id} OPTION`"


def _answer(line: str, take: Callable[[Sequence[str], str], object]) -> bool:
    """Says whether the choice was taken."""
    choice, _, reason = f"{line} ".partition(" #")
    try:
        take(shlex.split(choice), reason.strip())
    except (InvalidArgument, FailedPrecondition, ValueError) as refusal:  # the last is an open quote
        terminal.note(f"error: {refusal}")
        return False
    return True


def _choose(campaign: Campaign, offer_id: int, given: Sequence[str], by: str = "", **more: Any) -> Trial:
    chooser = by or _login_name()
    if len(given) == 1 and given[0].isdecimal():
        return campaign.choose(offer_id, int(given[0]), chooser=chooser, **more)
    parameters = words.parameters(_staged(given, campaign.spec), campaign.spec)
    return campaign.choose(offer_id, parameters=parameters, chooser=chooser, **more)


def _login_name() -> str:
    try:
        return getpass.getuser()
    except KeyError, OSError:  # a container's user often has none
        return ""


def _staged(given: Sequence[str], spec: Mapping[str, Any]) -> list[str]:
    """feed=0,1 as feed_1=0 feed_2=1."""
    declared = Vocabulary.of(spec).parameters
    profiles = {each["profile"] for each in declared.values() if "profile" in each} - declared.keys()
    staged = []
    for name, value in words.pairs(given, {*declared, *profiles}).items():
        stages = [f"{name}_{number}={each}" for number, each in enumerate(value.split(","), 1)]
        staged += stages if name in profiles else [f"{name}={value}"]
    return staged
