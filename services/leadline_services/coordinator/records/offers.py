"""A stored offer: how it opens, how it stands and how it is chosen. Each function works within one transaction."""

from datetime import datetime, timedelta

from leadline import limits
from leadline.errors import FailedPrecondition, InvalidArgument, NotFound, quoted
from leadline.v1 import coordinator_pb2 as api
from leadline.v1.campaign_pb2 import OFFER_STATE_CHOSEN, OFFER_STATE_OPEN, OFFER_STATE_REPLACED, Offer
from leadline_services import checks
from leadline_services.coordinator import messages
from leadline_services.coordinator.records import trials
from leadline_services.coordinator.records.lifecycle import Origin, Trial, now, stamp
from leadline_services.coordinator.store.ledger import Ledger, StoredOffer

_RESULT_EVENTS = ("completed", "failed", "imported", "corrected", "excluded", "included")


def fetch(ledger: Ledger, offer_id: int) -> StoredOffer:
    if not (found := ledger.offers(after=max(offer_id, 1) - 1, limit=1)) or found[0].offer.id != offer_id:
        raise NotFound(f"there is no offer {offer_id}; list the campaign's offers to see their ids", field="offer_id")
    return found[0]


def news(ledger: Ledger, since_event: int) -> str:
    """What would now change an offer, in words."""
    kinds = ledger.event_kinds(since_event)
    changes = ["there are newer results"] * bool(kinds.intersection(_RESULT_EVENTS))
    return " and ".join(changes + ["the campaign was updated"] * ("updated" in kinds))


def expire_time(ledger: Ledger, offer: Offer) -> str:
    expert = ledger.definition.spec.expert
    if not expert.HasField("timeout"):
        return ""
    return stamp(datetime.fromisoformat(offer.create_time) + timedelta(seconds=expert.timeout))


def describe(ledger: Ledger, stored: StoredOffer) -> Offer:
    offer = stored.offer
    if offer.state == OFFER_STATE_OPEN:
        offer.stale_reason, offer.expire_time = news(ledger, stored.seen_event), expire_time(ledger, offer)
        offer.stale = bool(offer.stale_reason)
    return offer


def awaited(ledger: Ledger) -> str:
    """What a guided loop is waiting for, if anything."""
    if not (offer_id := ledger.campaign.open_offer) or not ledger.definition.guided:
        return ""
    expires = expire_time(ledger, fetch(ledger, offer_id).offer)
    return f"offer {offer_id} needs a choice" + f" by {expires}" * bool(expires)


def open_new(ledger: Ledger, offer: Offer, seen_event: int) -> StoredOffer:
    """`seen_event` is the last event that its options take account of."""
    if ledger.campaign.open_offer:
        earlier = fetch(ledger, ledger.campaign.open_offer).offer
        earlier.state, earlier.end_time = OFFER_STATE_REPLACED, now()
        ledger.update_offer(earlier)
    offer.id, offer.state, offer.create_time = ledger.last_offer() + 1, OFFER_STATE_OPEN, now()
    ledger.insert_offer(stored := StoredOffer(offer, seen_event))
    ledger.update_campaign(open_offer=offer.id)
    ledger.record([("offered", None, f"offer {offer.id}")])
    return stored


def require_room(ledger: Ledger) -> None:
    trials.require_active(ledger)
    trials.require_budget(ledger, 1, "campaign")


def draft(ledger: Ledger, request: api.ChooseAlternativeRequest) -> Trial:
    """The trial that a choice would make, if it may be made now."""
    if request.HasField("index") == bool(request.parameters or request.family):
        raise InvalidArgument("give either an option's index, or parameters of your own", field="index")
    checks.text(request.chooser, "chooser", limits.NAME_LENGTH)
    checks.text(request.reason, "reason", limits.REASON_LENGTH)
    offer = fetch(ledger, request.offer_id).offer
    _require_open(offer)
    require_room(ledger)
    if request.HasField("index"):
        trial, field = _option(ledger, offer, request.index), "index"
    else:
        family, field = ledger.definition.family_of(request.family, request.parameters, "family"), "parameters"
        trial = Trial(0, Origin.ADDED, family.space.read(request.parameters, field), family=family.name)
        family.require_runnable(trial.parameters, field)
    if not ledger.definition.spec.replicates and ledger.has_any([(trial.family, trial.parameters)]):
        raise FailedPrecondition("a trial already has this setting; choose another, or repeat that trial", field=field)
    return trial


def choose(ledger: Ledger, request: api.ChooseAlternativeRequest, *, timed_out: bool = False) -> Trial:
    labels = messages.read_labels(request.labels, "labels")
    (trial,) = trials.queue(ledger, [draft(ledger, request)], labels)
    offer = fetch(ledger, request.offer_id).offer
    offer.state, offer.end_time, offer.trial_id = OFFER_STATE_CHOSEN, now(), trial.id
    offer.chooser, offer.reason, offer.timed_out = request.chooser, request.reason, timed_out
    if request.HasField("index"):
        offer.chosen_index = request.index
    ledger.update_offer(offer)
    # As a suggestion does, it makes one that is being computed start again, and moves the randomness on.
    ledger.update_campaign(open_offer=0, suggested=ledger.campaign.suggested + 1)
    ledger.record([("chosen", trial, f"offer {offer.id}: {_choice(offer)}" + f": {offer.reason}" * bool(offer.reason))])
    return trial


def _choice(offer: Offer) -> str:
    who = "the time-out" if offer.timed_out else quoted(offer.chooser) if offer.chooser else "someone"
    what = f"option {offer.chosen_index}" if offer.HasField("chosen_index") else "a setting of their own"
    return f"{who} chose {what}"


def _require_open(offer: Offer) -> None:
    if offer.state == OFFER_STATE_CHOSEN:
        problem = f"offer {offer.id} is closed: {_choice(offer)} at {offer.end_time}, which is trial {offer.trial_id}"
        raise FailedPrecondition(f"{problem}; choose from the next offer", field="offer_id")
    if offer.state == OFFER_STATE_REPLACED:
        raise FailedPrecondition(f"offer {offer.id} was replaced; choose from the newest offer", field="offer_id")


def _option(ledger: Ledger, offer: Offer, index: int) -> Trial:
    if not 0 <= index < len(offer.options):
        raise InvalidArgument(f"is {index}; give 0 to {len(offer.options) - 1}", field="index")
    option = offer.options[index]
    try:
        family = ledger.definition.family(option.family, "family")
        setting = family.space.read(option.parameters, "parameters")
        family.require_runnable(setting, "parameters")
        if family.candidates is not None and not (family.candidates == family.space.rows([setting])).all(axis=1).any():
            raise InvalidArgument("it is not among the candidates")
    except InvalidArgument as refusal:
        problem = f"an update has ruled out option {index} ({refusal}); choose another, or ask for a new offer"
        raise FailedPrecondition(problem, field="index") from None
    return Trial(0, Origin.SUGGESTED, setting, family=family.name)
