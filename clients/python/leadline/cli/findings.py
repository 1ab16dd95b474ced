"""Commands that read trials and what was learnt from them."""

from typing import Annotated

from typer import Option

from leadline.cli import model_views, spreadsheets, terminal, views, words
from leadline.cli.session import Session, learning
from leadline.cli.words import CampaignName, Family, Labels, TrialId, Values
from leadline.scalars import nearly
from leadline.vocabulary import Vocabulary

Measured = Annotated[bool, Option("--measured", help="Take each measurement at its word, and fit no model.")]


def trials(
    session: Session,
    name: CampaignName,
    state: Annotated[str | None, Option(help="Only pending, completed, failed, lost or abandoned ones.")] = None,
    labels: Labels = None,
    csv: spreadsheets.Plate = None,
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
        if role := views.role(trial):
            terminal.say(f"it is {role}")
        if trial.excluded:
            terminal.say("it is excluded" + (f": {trial.exclusion_reason}" if trial.exclusion_reason else ""))
        views.recipe(trial, campaign.spec)
        terminal.say("history:")
        for event in record.history:
            views.event(event)
        views.log(record.log, terminal.say)

    session.answer(record, readable)


def best(session: Session, name: CampaignName, measured: Measured = False) -> None:
    """Show the trial to trust."""
    with terminal.working("Weighing the results"), session.campaign(name) as campaign:
        leader, status = campaign.best(measured_only=measured), campaign.status()
    session.answer(leader, lambda: views.best(leader, status))


def pareto(session: Session, name: CampaignName, measured: Measured = False) -> None:
    """List the best trade-offs between objectives."""
    with terminal.working("Weighing the results"), session.campaign(name) as campaign:
        leaders, status = campaign.pareto(measured_only=measured), campaign.status()
    session.answer(leaders, lambda: views.pareto(leaders, status))


def predict(session: Session, name: CampaignName, given: Values = None, family: Family = "") -> None:
    """Predict the results at a setting."""
    with terminal.working("Fitting the model"), session.campaign(name) as campaign:
        (estimates,) = campaign.predict([words.parameters(given, campaign.spec)], family=family)
    session.answer(estimates, lambda: model_views.estimates(estimates))


def assess(session: Session, name: CampaignName, family: Family = "") -> None:
    """Show how far the model can be trusted."""
    with terminal.working("Fitting the model"), session.campaign(name) as campaign:
        with learning(campaign):
            assessments = campaign.assess(family=family)
        early = None if assessments else campaign.findings(family=family)  # sources tell something before any result
    if early:
        session.answer({"findings": early}, lambda: model_views.findings(early))
    else:
        session.answer(assessments, lambda: model_views.assessments(assessments))


def slices(
    session: Session,
    name: CampaignName,
    given: Values = None,
    along: Annotated[list[str] | None, Option(metavar="NAME", help="Only this parameter; may be repeated.")] = None,
    points: Annotated[int, Option(min=2, metavar="N", help="The most points along a number.")] = 9,
    family: Family = "",
) -> None:
    """Show the prediction along each parameter.

    The others stay at the values given, or else at the best trial's.
    """
    with terminal.working("Fitting the model"), session.campaign(name) as campaign:
        declared = Vocabulary.of(campaign.spec).parameters
        along = [nearly(parameter, declared) for parameter in along or ()]
        cut = campaign.slices(words.parameters(given, campaign.spec), along=along, points=points, family=family)
    session.answer(cut, lambda: model_views.slices(cut))
