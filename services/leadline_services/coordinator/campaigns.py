"""Creating, pausing and describing campaigns."""

from leadline.errors import AlreadyExists, quoted
from leadline.v1 import campaign_pb2
from leadline_services.coordinator.definition import Definition
from leadline_services.coordinator.lifecycle import State
from leadline_services.coordinator.store.books import Books
from leadline_services.coordinator.store.ledger import Ledger


def create(books: Books, definition: Definition) -> Ledger:
    spec = definition.spec
    existing = books.find(spec.name)
    if existing is None:
        ledger = books.create(definition)
        ledger.record([("created", None, "")])
        return ledger
    stored = existing.definition.spec
    if stored != spec:
        fields = [field.name for field in spec.DESCRIPTOR.fields]
        differing = ", ".join(field for field in fields if getattr(spec, field) != getattr(stored, field))
        problem = f"{quoted(spec.name)} exists with other {differing or 'options'}; choose another name, or delete it"
        raise AlreadyExists(problem, field="name")
    return existing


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
        spec=ledger.definition.spec,
        uid=row.uid,
        state=state,
        reason=reason,
        spent=row.spent,
        create_time=row.create_time,
    )
    for trial_state, count in row.counts.items():
        setattr(campaign, trial_state, count)
    if ledger.definition.closed_loop:
        campaign.spec.simulator.ClearField("table")
    return campaign
