"""Creating, updating, pausing and describing campaigns."""

from leadline import limits
from leadline.errors import AlreadyExists, Unavailable, quoted
from leadline.v1 import campaign_pb2
from leadline_services.coordinator.reading import ranking
from leadline_services.coordinator.records import offers
from leadline_services.coordinator.records.evidence import Evidence
from leadline_services.coordinator.records.lifecycle import CHECKING, State
from leadline_services.coordinator.spec import revisions
from leadline_services.coordinator.spec.definition import Definition
from leadline_services.coordinator.spec.sources import Inheritance
from leadline_services.coordinator.store.books import Books
from leadline_services.coordinator.store.ledger import Ledger

_SHOWN = 600  # characters, so that an error's remedy is not cut off


def create(books: Books, definition: Definition, inherited: Inheritance | None) -> Ledger:
    """Nothing is `inherited` if the campaign was seen to exist."""
    spec = definition.spec
    existing = books.find(spec.name)
    if existing is None:
        ledger = books.create(definition)
        if spec.transfer_from:
            if inherited is None:
                raise Unavailable("a campaign of this name has just been deleted; try again")
            ledger.inherit(inherited.copies, inherited.trainings)
        ledger.record([("created", None, "")])
        return ledger
    if changes := revisions.differences(existing.definition, definition):
        remedy = "apply that with `leadline update FILE` (UpdateCampaign), which keeps its trials, or use another name"
        problem = f"{quoted(spec.name)} exists, and this differs from it: {_listed(changes, _SHOWN)}; {remedy}"
        raise AlreadyExists(problem, field="name")
    return existing


def update(ledger: Ledger, definition: Definition, inherited: Inheritance) -> list[str]:
    """Says what changed."""
    if changes := revisions.differences(ledger.definition, definition):
        ledger.redefine(definition)
        ledger.inherit(inherited.copies, inherited.trainings)
        ledger.record([("updated", None, _listed(changes, limits.REASON_LENGTH))])
    return changes


def _listed(changes: list[str], longest: int) -> str:
    text = "; ".join(changes)
    return text if len(text) <= longest else text[: longest - 3] + "..."


def pause(ledger: Ledger, reason: str) -> None:
    if ledger.campaign.pause_reason is None:
        reason = reason.replace("\0", "")  # it may quote a simulator, and PostgreSQL stores no NUL
        ledger.update_campaign(pause_reason=reason)
        ledger.record([("paused", None, reason)])


def resume(ledger: Ledger) -> None:
    if ledger.campaign.pause_reason is not None:
        ledger.update_campaign(pause_reason=None)
        ledger.record([("resumed", None, "")])


def state_of(ledger: Ledger) -> tuple[campaign_pb2.CampaignState.ValueType, str]:
    """With the reason, unless it is active."""
    row, definition, budget = ledger.campaign, ledger.definition, ledger.definition.budget
    out_of_budget = budget is not None and row.spent >= budget
    if row.pause_reason is not None:
        return campaign_pb2.CAMPAIGN_STATE_PAUSED, row.pause_reason
    if (
        not ledger.count(State.PENDING)
        and (out_of_budget or row.exhausted)
        and (row.concluded or not definition.has_ending)
    ):
        reason = "the budget is spent" if out_of_budget else "every setting has been tried"
        return campaign_pb2.CAMPAIGN_STATE_FINISHED, reason
    return campaign_pb2.CAMPAIGN_STATE_ACTIVE, ""


def describe(ledger: Ledger, waiting_for: str = "") -> campaign_pb2.Campaign:
    row, definition = ledger.campaign, ledger.definition
    state, reason = state_of(ledger)
    if state == campaign_pb2.CAMPAIGN_STATE_ACTIVE:
        reason = waiting_for or offers.awaited(ledger)
    campaign = campaign_pb2.Campaign(
        spec=ledger.definition.summary,
        revision=row.revision,
        candidate_count=sum(
            len(each.candidates) for each in definition.families.values() if each.candidates is not None
        ),
        uid=row.uid,
        state=state,
        reason=reason,
        spent=row.spent,
        open_offer_id=row.open_offer,
        create_time=row.create_time,
    )
    for trial_state, count in row.counts.items():
        setattr(campaign, trial_state, count)
    if definition.spec.checks.leaders and ledger.count(State.PENDING):
        campaign.pending_checks = sum(trial.origin in CHECKING for trial in ledger.trials(State.PENDING))
    return campaign


def standing(ledger: Ledger, evidence: Evidence) -> campaign_pb2.FamilyStanding:
    name, best = evidence.family.name, ranking.by_measurement(evidence).ranked().recommended
    message = campaign_pb2.FamilyStanding(
        name=name, trials=len(evidence.ids), best_trial_id=best or 0, chance=ledger.campaign.chances.get(name)
    )
    for goal in evidence.definition.objectives if best else ():
        message.best_results.add(name=goal.name, value=evidence.values(goal.name)[evidence.ids == best].item())
    return message
