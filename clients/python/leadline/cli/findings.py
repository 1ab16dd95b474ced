"""Commands that read trials and what was learnt from them."""

from pathlib import Path
from typing import Annotated

from typer import Option

from leadline.cli import terminal, views, words
from leadline.cli.session import Session
from leadline.cli.words import CampaignName, Labels, TrialId, Values
from leadline.vocabulary import Vocabulary


def trials(
    session: Session,
    name: CampaignName,
    state: Annotated[str | None, Option(help="Only pending, completed, failed, lost or abandoned ones.")] = None,
    labels: Labels = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Also write them to a new CSV, to fill in.")] = None,
) -> None:
    """List trials: all, or by state and labels."""
    with session.campaign(name) as campaign:
        listed = campaign.trials(state, words.pairs(labels))
    if csv:
        campaign.write_plate(csv, listed)
    session.answer(listed, lambda: views.trials(listed, campaign.spec))


def show(session: Session, name: CampaignName, trial_id: TrialId) -> None:
    """Show one trial with its history and log."""
    with session.campaign(name) as campaign:
        record = campaign.record(trial_id)

    def readable() -> None:
        trial = record.trial
        terminal.say(f"trial {trial.id} is {trial.state}" + (f": {trial.reason}" if trial.reason else ""))
        views.recipe(trial, campaign.spec)
        terminal.say("history:")
        for event in record.history:
            views.event(event)
        views.log(record.log, terminal.say)

    session.answer(record, readable)


def best(session: Session, name: CampaignName) -> None:
    """Show the best trial so far."""
    with session.campaign(name) as campaign:
        trial = campaign.best()
    session.answer(trial, lambda: views.best(trial, campaign.spec))


def predict(session: Session, name: CampaignName, given: Values = None) -> None:
    """Predict the results at a setting."""
    with terminal.working("Fitting the model"), session.campaign(name) as campaign:
        vocabulary = Vocabulary.of(campaign.spec)
        (estimates,) = campaign.predict([words.values(given, vocabulary, vocabulary.parameters, "parameter")])
    rows = [(result, each.mean, each.sd, each.lower, each.upper) for result, each in estimates.items()]
    session.answer(estimates, lambda: terminal.table(["result", "mean", "sd", "95% from", "to"], rows))
