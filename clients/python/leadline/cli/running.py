"""`leadline run`: a closed loop with its progress."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
lazy from rich.console import Console
lazy from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from leadline.cli import offers, pictures, terminal, views
from leadline.cli.campaigns import CampaignFile
from leadline.cli.session import Session
from leadline.errors import InvalidArgument
from leadline.values import CHECK_ORIGINS, Event, Status
lazy from leadline import specs
lazy from leadline.client import Campaign

_POLL_SECONDS = 0.2
_INTERRUPTED = 130  # as a shell reports Ctrl-C
_WORTH_A_LINE = frozenset({"completed", "failed", "lost", "abandoned", "retried", "corrected", "chosen"})

Show = Callable[[Status, list[str]], None]  # takes where the loop stands, and the lines that are new


def run(
    session: Session,
    file: CampaignFile,
    folder: Annotated[
        Path | None,
        typer.Option("--pictures", metavar="FOLDER", help="At the end, draw the best trial and the convergence there."),
    ] = None,
) -> None:
    """Run a closed loop; run it again to resume."""
    spec = specs.load(file)
    if not spec.HasField("simulator"):
        problem = "is missing; name one to run, or use `leadline create` and `leadline suggest` for real experiments"
        raise InvalidArgument(problem, field="simulator")
    try:
        with session.client(location := session.location(running=True)) as client:
            with terminal.working("Starting"):
                campaign = client.create(spec, request_id=session.request_id)
            if location.url:
                terminal.note(f"follow it at {location.url}")
            status = _follow(session, campaign)
            best, log = campaign.best(), _last_lost_log(campaign) if status.state == "paused" else ""
            drawn = pictures.of_campaign(campaign, best) if folder and best else {}
    except KeyboardInterrupt:
        still = "" if session.server is None else "the loop goes on at the server; "
        terminal.note(f"interrupted; {still}run the same command to resume")
        raise typer.Exit(_INTERRUPTED) from None
    terminal.note(views.headline(status))
    paths = pictures.save_in(folder, status.name, drawn) if folder else {}

    def readable() -> None:
        views.best(best, status)
        views.families(status)
        pictures.tell(paths)

    session.answer({"status": status, "best": best, **paths}, readable)
    if status.state == "paused":
        views.log(log, terminal.note)
        remedy = "remove the cause (if you change the file, `leadline update` it), and run the same command to resume"
        terminal.note(f"error: the loop paused before its end; {remedy}")
        raise typer.Exit(1)


def _follow(session: Session, campaign: Campaign) -> Status:
    """Shows progress until the loop finishes or pauses."""
    seen = campaign.events()[-1].sequence
    if (status := campaign.status()).state == "paused":
        terminal.note(f"{views.headline(status)}; resuming")
        status = campaign.resume()
    if status.state == "active":
        terminal.note(f"{campaign.name}: {_done(status)} of {status.budget} trials done")
    best_id, waiting_for, attended = None, "", 0
    causes: dict[int | None, str] = {}
    while True:
        with _display() as show:
            while True:
                status = campaign.status()  # before the events, to miss no last one
                events = campaign.events(seen)
                seen = events[-1].sequence if events else seen
                lines = [_line(_briefly(event, status), causes) for event in events if event.kind in _WORTH_A_LINE]
                if checks := sum(event.kind in CHECK_ORIGINS for event in events):
                    lines.append(f"checking the leaders in {views.count(checks, 'more run')}, outside the budget")
                if lines and (best := campaign.best(measured_only=True)) and best.id != best_id:
                    best_id = best.id
                    lines.append(f"best so far: trial {best.id}  {views.pairs(_objectives(best.results, status))}")
                if status.state == "active" and status.reason not in ("", waiting_for):
                    lines.append(f"waiting: {status.reason}")
                waiting_for = status.reason
                show(campaign.status() if lines else status, lines)  # the count must not lag behind its lines
                if status.state != "active":
                    return status
                if "expert" in status.spec and (offer_id := status.open_offer_id or 0) > attended:
                    break
                time.sleep(_POLL_SECONDS)
        offers.attend(session, campaign, attended := offer_id)  # with the progress bar out of the way


def _objectives(results: dict[str, float], status: Status) -> dict[str, float]:
    return {name: results[name] for each in status.spec["objectives"] if (name := each["name"]) in results}


def _briefly(event: Event, status: Status) -> Event:
    return replace(event, results=_objectives(event.results, status))


def _line(event: Event, causes: dict[int | None, str]) -> str:
    """A trial that is lost again for the same cause does not repeat it."""
    if event.kind in ("retried", "lost"):
        if causes.get(event.trial_id) == event.reason:
            return views.happening(replace(event, reason=""))
        causes[event.trial_id] = event.reason
    return views.happening(event)


def _done(status: Status) -> int:
    return status.spent - status.pending + status.pending_checks


def _last_lost_log(campaign: Campaign) -> str:
    """The log of the run whose loss paused the loop, if that is what did."""
    events = campaign.events()
    pause = max(at for at, event in enumerate(events) if event.kind == "paused")
    before = events[pause - 1]
    return campaign.record(before.trial_id).log if before.kind == "lost" and before.trial_id else ""


@contextmanager
def _display() -> Iterator[Show]:
    if not terminal.is_live():
        yield _show_plainly
        return
    columns = SpinnerColumn(), BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}"), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("", total=None)

        def show(status: Status, lines: list[str]) -> None:
            for line in lines:
                progress.console.out(terminal.harmless(line), highlight=False)
            doing = "simulating" if status.pending else "choosing the next trial"
            doing = "checking the leaders" if status.pending_checks else doing
            progress.update(task, completed=_done(status), total=status.budget, description=doing)

        yield show


def _show_plainly(status: Status, lines: list[str]) -> None:
    for line in lines:
        terminal.note(f"[{_done(status)}/{status.budget}] {line}")
