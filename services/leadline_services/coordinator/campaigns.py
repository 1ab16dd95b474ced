"""Creating, updating, pausing and describing campaigns."""

from leadline import limits
from leadline.errors import AlreadyExists, quoted
from leadline.v1 import campaign_pb2
from leadline_services.coordinator import revisions
from leadline_services.coordinator.definition import Definition
from leadline_services.coordinator.lifecycle import State
from leadline_services.coordinator.store.books import Books
from leadline_services.coordinator.store.ledger import Ledger

_SHOWN = 600  # characters, so that an error's remedy is not cut off


def create(books: Books, definition: Definition) -> Ledger:
    spec = definition.spec
    existing = books.find(spec.name)
    if existing is None:
        ledger = books.create(definition)
        ledger.record([("created", None, "")])
        return ledger
    if changes := revisions.differences(existing.definition, definition):
        remedy = "apply that with `leadline update FILE` (UpdateCampaign), which keeps its trials, or use another name"
        problem = f"{quoted(spec.name)} exists, and this differs from it: {_listed(changes, _SHOWN)}; {remedy}"
        raise AlreadyExists(problem, field="name")
    return existing


def update(ledger: Ledger, definition: Definition) -> list[str]:
    """Says what changed."""
    if changes := revisions.differences(ledger.definition, definition):
        ledger.redefine(definition)
        ledger.record([("updated", None, _listed(changes, limits.REASON_LENGTH))])
    return changes


def _listed(changes: list[str], longest: int) -> str:
    text = "; ".join(changes)
    return text if len(text) <= longest else text[: longest - 3] + "..."


def pause(ledger: Ledger, reason: str) -> None:
    if ledger.campaign.pause_reason is None:
        ledger.update_campaign(pause_reason=reason)
        ledger.record([("paused", None, reason)])


def resume(ledger: Ledger) -> None:
    if ledger.campaign.pause_reason is not None:
        ledger.update_campaign(pause_reason=None)
        ledger.record([("resumed", None, "")])


def describe(ledger: Ledger, waiting_for: str = "") -> campaign_pb2.Campaign:
    row, budget = ledger.campaign, ledger.definition.budget
    out_of_budget = budget is not None and row.spent >= budget
    if row.pause_reason is not None:
        state, reason = campaign_pb2.CAMPAIGN_STATE_PAUSED, row.pause_reason
    elif not ledger.count(State.PENDING) and (out_of_budget or row.exhausted):
        state = campaign_pb2.CAMPAIGN_STATE_FINISHED
        reason = "the budget is spent" if out_of_budget else "every setting has been tried"
    else:
        state, reason = campaign_pb2.CAMPAIGN_STATE_ACTIVE, waiting_for
    campaign = campaign_pb2.Campaign(
        spec=ledger.definition.summary,
        revision=row.revision,
        candidate_count=0 if ledger.definition.candidates is None else len(ledger.definition.candidates),
        uid=row.uid,
        state=state,
        reason=reason,
        spent=row.spent,
        create_time=row.create_time,
    )
    for trial_state, count in row.counts.items():
        setattr(campaign, trial_state, count)
    return campaign
