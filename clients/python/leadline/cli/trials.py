"""Commands that make trials and say how they ended."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from leadline import limits
from leadline.cli import spreadsheets, terminal, views, words
from leadline.cli.session import Session, learning
from leadline.cli.words import Actual, CampaignName, Family, Labels, Reason, Sds, TrialId, TrialIds, Values
from leadline.errors import Error, FailedPrecondition, InvalidArgument, quoted
from leadline.values import Report, Suggestions, Trial
from leadline.vocabulary import Vocabulary
lazy from leadline.client import Campaign
lazy from leadline.sheets import layout, writer

_SHORTFALLS = {
    "budget": "the budget has no more",
    "exhausted": "every other setting has been tried",
    "fixed": "no other setting with the fixed values is both new and within the constraints",
    "shared": "no other setting has this batch's shared values; ask again for another batch",
    "invalid": "too many shapes in a row were invalid; ask again, or change their bounds",
}


def suggest(
    session: Session,
    name: CampaignName,
    count: Annotated[int, Option("--count", "-n", min=1, max=limits.BATCH, help="How many trials.")] = 1,
    fix: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="A value that all must have; may be repeated.")
    ] = None,
    family: Family = "",
    labels: Labels = None,
    csv: spreadsheets.Plate = None,
) -> None:
    """Ask what to try next."""
    new = Suggestions()
    try:
        with ExitStack() as stack:
            write = stack.enter_context(writer.new_table(csv)) if csv else None  # claimed before any trial is made
            with terminal.working("Choosing trials"), session.campaign(name) as campaign, learning(campaign):
                fixed = words.parameters(fix, campaign.spec)
                new = campaign.suggest(
                    count, fixed=fixed, family=family, labels=words.pairs(labels), request_id=session.request_id
                )
            if write:
                if not new:
                    raise FailedPrecondition(f"there is no trial to write: {_shortfall(new)}")
                write(layout.plate(Vocabulary.of(campaign.spec), new))
    except Error:
        if new:
            _show_all(session, campaign, new)
            terminal.note("the trials are kept; `leadline trials CAMPAIGN --state pending --csv FILE` writes them")
        raise
    _show_all(session, campaign, new)
    if new.shortfall:
        terminal.note(f"{len(new)} of {count} suggested: {_shortfall(new)}")
    if csv:
        terminal.note(f"wrote {csv}; fill it in, and hand it back with `leadline report CAMPAIGN --csv FILE`")


def _shortfall(new: Suggestions) -> str:
    return _SHORTFALLS.get(new.shortfall, new.shortfall)


def add(
    session: Session,
    name: CampaignName,
    given: Values = None,
    family: Family = "",
    sds: Sds = None,
    actual: Actual = None,
    state: Annotated[str | None, Option(help="failed, lost or abandoned, if it ended so.")] = None,
    reason: Reason = "",
    labels: Labels = None,
) -> None:
    """Add a result from elsewhere, or a trial to run.

    Give every parameter. With results as well it is a completed trial, and without them a pending one.
    """
    with session.campaign(name) as campaign:
        vocabulary = Vocabulary.of(campaign.spec)
        values = words.values(given, vocabulary, vocabulary.names, "parameter or result")
        results = {result: values.pop(result) for result in vocabulary.results if result in values}
        trial = campaign.add(
            values,
            results,
            family=family,
            **_details(campaign, sds, actual),
            state=state,
            reason=reason,
            labels=words.pairs(labels),
            request_id=session.request_id,
        )
    _show(session, campaign, trial)


def report(
    session: Session,
    name: CampaignName,
    trial_id: Annotated[int | None, Argument(metavar="TRIAL", help="The trial's id.")] = None,
    given: Values = None,
    sds: Sds = None,
    actual: Actual = None,
    labels: Labels = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="A filled-in plate, in place of one trial.")] = None,
    ignore: spreadsheets.Ignore = None,
    rename: spreadsheets.Rename = None,
    decimal: spreadsheets.DecimalMark = None,
    sheet: spreadsheets.SheetName = None,
    replace: spreadsheets.Replace = None,
) -> None:
    """Report a trial's results, or a whole plate."""
    if csv and trial_id is None and not (labels or sds or actual):
        spreadsheets.import_file(session, name, csv, ignore, rename, decimal, sheet, replace)
        return
    if trial_id is None or csv or ignore or rename or decimal or sheet or replace:
        raise InvalidArgument("give either TRIAL NAME=VALUE... with its options, or --csv FILE with its options")
    with session.campaign(name) as campaign:
        results = words.results(given, campaign.spec)
        trial = campaign.report(
            trial_id,
            results,
            **_details(campaign, sds, actual),
            labels=words.pairs(labels),
            request_id=session.request_id,
        )
    _show(session, campaign, trial)


def fail(session: Session, name: CampaignName, trial_ids: TrialIds, reason: Reason = "", actual: Actual = None) -> None:
    """Say that a trial's design does not work."""
    _end(session, name, trial_ids, "failed", reason, actual)


def lose(session: Session, name: CampaignName, trial_ids: TrialIds, reason: Reason = "") -> None:
    """Say that a mishap left a trial with no result."""
    _end(session, name, trial_ids, "lost", reason)


def abandon(session: Session, name: CampaignName, trial_ids: TrialIds, reason: Reason = "") -> None:
    """Drop a trial that will not be run."""
    _end(session, name, trial_ids, "abandoned", reason)


def _end(session: Session, name: str, trial_ids: list[int], state: str, reason: str, actual: Actual = None) -> None:
    with session.campaign(name) as campaign:
        run = words.parameters(actual, campaign.spec)
        reports = [Report(trial_id, state=state, reason=reason, actual=run) for trial_id in trial_ids]
        ended = campaign.report_many(reports, request_id=session.request_id)
    _show_all(session, campaign, ended)


def repeat(session: Session, name: CampaignName, trial_id: TrialId, labels: Labels = None) -> None:
    """Make a new trial with an earlier one's setting."""
    with session.campaign(name) as campaign:
        trial = campaign.repeat(trial_id, labels=words.pairs(labels), request_id=session.request_id)
    _show(session, campaign, trial)


def label(
    session: Session,
    name: CampaignName,
    given: Annotated[list[str], Argument(metavar="TRIAL... NAME=VALUE...", help="NAME= removes a label.")],
) -> None:
    """Set or remove labels on trials."""
    trial_ids = [int(word) for word in given if word.isdecimal()]
    labels = words.pairs(word for word in given if not word.isdecimal())
    if not trial_ids or not labels:
        raise InvalidArgument(f"{quoted(' '.join(given))} needs both trial ids and labels, as in: 3 4 plate=P-17")
    with session.campaign(name) as campaign:
        labelled = campaign.label(trial_ids, labels, request_id=session.request_id)
    _show_all(session, campaign, labelled)


def correct(
    session: Session,
    name: CampaignName,
    trial_id: TrialId,
    given: Values = None,
    sds: Sds = None,
    actual: Actual = None,
    state: Annotated[str, Option(help="completed, failed, lost or abandoned.")] = "completed",
    reason: Reason = "",
) -> None:
    """Change a stored result, actual value or state.

    NAME= removes a result. The old values stay in the trial's history.
    """
    with session.campaign(name) as campaign:
        results = words.results(given, campaign.spec)
        trial = campaign.correct(
            trial_id,
            results,
            **_details(campaign, sds, actual),
            state=state,
            reason=reason,
            request_id=session.request_id,
        )
    _show(session, campaign, trial)


def exclude(session: Session, name: CampaignName, trial_ids: TrialIds, reason: Reason = "") -> None:
    """Set trials aside, so that they teach nothing."""
    with session.campaign(name) as campaign:
        excluded = campaign.exclude(trial_ids, reason, request_id=session.request_id)
    _show_all(session, campaign, excluded)


def include(session: Session, name: CampaignName, trial_ids: TrialIds, reason: Reason = "") -> None:
    """Take excluded trials back."""
    with session.campaign(name) as campaign:
        included = campaign.include(trial_ids, reason, request_id=session.request_id)
    _show_all(session, campaign, included)


def _details(campaign: Campaign, sds: list[str] | None, actual: list[str] | None) -> dict[str, Any]:
    return {"sds": words.results(sds, campaign.spec), "actual": words.parameters(actual, campaign.spec)}


def _show(session: Session, campaign: Campaign, trial: Trial) -> None:
    session.answer(trial, lambda: views.trials([trial], campaign.spec))


def _show_all(session: Session, campaign: Campaign, shown: list[Trial]) -> None:
    session.answer(shown, lambda: views.trials(shown, campaign.spec))
