"""Offers and choices, for callers and for guided loops. As with suggestions, the slow work is outside transactions."""

from leadline import limits
from leadline.errors import FailedPrecondition, InvalidArgument, Unavailable
from leadline.v1 import campaign_pb2
from leadline.v1 import coordinator_pb2 as api
from leadline_services import deadline
from leadline_services.coordinator import messages
from leadline_services.coordinator.reading import ranking
from leadline_services.coordinator.records import campaigns, offers, trials
from leadline_services.coordinator.records.evidence import Dossier, gather
from leadline_services.coordinator.records.lifecycle import now
from leadline_services.coordinator.services import Services
from leadline_services.coordinator.store.books import Store
from leadline_services.coordinator.store.ledger import Ledger
from leadline_services.coordinator.suggesting import options, shapes
from leadline_services.coordinator.suggesting.options import Options
from leadline_services.coordinator.suggesting.proposals import Proposal, Proposer
from leadline_services.coordinator.suggesting.suggestions import MOST_ATTEMPTS, Suggester


class Guide:
    def __init__(self, store: Store, services: Services, proposer: Proposer, suggester: Suggester) -> None:
        self._store = store
        self._services = services
        self._proposer = proposer
        self._suggester = suggester

    def offer(self, request: api.OfferAlternativesRequest) -> api.OfferAlternativesResponse:
        if not 0 <= request.count <= limits.ALTERNATIVES:
            raise InvalidArgument(f"is {request.count}; ask for 1 to {limits.ALTERNATIVES}", field="count")
        with self._suggester.turn(request.campaign):
            for _ in range(MOST_ATTEMPTS):
                with self._store.read() as books:
                    if not isinstance(ledger := books.open_or_answer(request, api.OfferAlternativesResponse), Ledger):
                        return ledger
                    offers.require_room(ledger)
                    dossier = gather(ledger)
                count = request.count or ledger.definition.alternatives
                found, proposal = options.find(self._services, self._proposer, ledger, dossier, count)
                with self._store.write() as books:
                    deadline.check()
                    if not isinstance(ledger := books.open_or_answer(request, api.OfferAlternativesResponse), Ledger):
                        return ledger
                    if _still_right(ledger, proposal, found):
                        if not found:
                            raise FailedPrecondition(_why_none(proposal), field="campaign")
                        answer = api.OfferAlternativesResponse(offer=_commit(ledger, dossier, proposal, found))
                        books.remember(request, request.campaign, answer)
                        return answer
        raise Unavailable("the campaign kept changing while the offer was computed; try again")

    def choose(self, request: api.ChooseAlternativeRequest) -> api.ChooseAlternativeResponse:
        with self._store.read() as books:
            if not isinstance(ledger := books.open_or_answer(request, api.ChooseAlternativeResponse), Ledger):
                return ledger
            draft = offers.draft(ledger, request)
        family = ledger.definition.families[draft.family]
        if family.shape and (flaw := shapes.build(self._services, family, draft.parameters).invalid):
            raise InvalidArgument(f"give an invalid shape, {flaw}; choose others", field="parameters")
        with self._store.write() as books:
            if not isinstance(ledger := books.open_or_answer(request, api.ChooseAlternativeResponse), Ledger):
                return ledger
            trial = messages.write_trial(ledger.definition, offers.choose(ledger, request))
            answer = api.ChooseAlternativeResponse(trial=trial, offer=offers.fetch(ledger, request.offer_id).offer)
            books.remember(request, request.campaign, answer)
        return answer

    def advance(self, loop: Ledger) -> bool:
        """For a guided loop with a free slot: opens an offer, or ends one whose time is up. False means "wait"."""
        with self._suggester.turn(loop.campaign.name):
            with self._store.read() as books:
                ledger = books.find_by_uid(loop.campaign.uid)
                if ledger is None or ledger.campaign.last_event != loop.campaign.last_event:
                    return True
                offer_id, dossier = ledger.campaign.open_offer, gather(ledger)
                offer = offers.describe(ledger, offers.fetch(ledger, offer_id)) if offer_id else None
                if offer and not (offer.expire_time and offer.expire_time <= now()):
                    return False
                usable = offer is not None and not offer.stale and not _repeats(ledger, [offer.options[0]])
            if usable:
                self._time_out(ledger)
            else:
                self._renew(ledger, dossier)
        return True

    def _time_out(self, seen: Ledger) -> None:
        with self._store.write() as books:
            if (ledger := books.find_by_uid(seen.campaign.uid)) and ledger.campaign == seen.campaign:
                _take_the_optimum(ledger)

    def _renew(self, seen: Ledger, dossier: Dossier) -> None:
        """If an offer is open, its time is up and it is out of date, so the new one's optimum is taken at once."""
        found, proposal = options.find(self._services, self._proposer, seen, dossier, seen.definition.alternatives)
        with self._store.write() as books:
            ledger = books.find_by_uid(seen.campaign.uid)
            if ledger is None or ledger.campaign.open_offer != seen.campaign.open_offer:
                return
            if not _still_right(ledger, proposal, found):
                return
            if found:
                _commit(ledger, dossier, proposal, found)
                if seen.campaign.open_offer:
                    _take_the_optimum(ledger)
            elif proposal.gave_up:
                _keep(ledger, proposal)
                campaigns.pause(ledger, _why_none(proposal))
            else:
                ledger.update_campaign(exhausted=True)


def _take_the_optimum(ledger: Ledger) -> None:
    offers.choose(ledger, api.ChooseAlternativeRequest(offer_id=ledger.campaign.open_offer, index=0), timed_out=True)


def _why_none(proposal: Proposal) -> str:
    if proposal.gave_up:
        return shapes.TOO_MANY_INVALID
    return "every setting has been tried; widen the space, or allow replicates"


def _still_right(ledger: Ledger, proposal: Proposal, found: Options) -> bool:
    has_room = ledger.campaign.pause_reason is None and ledger.budget_left() > 0
    return has_room and proposal.suits(ledger.campaign) and not _repeats(ledger, found)


def _repeats(ledger: Ledger, found: Options) -> bool:
    families = ledger.definition.families
    settings = ((each.family, families[each.family].space.read(each.parameters, "option")) for each in found)
    return not ledger.definition.spec.replicates and ledger.has_any(settings)


def _keep(ledger: Ledger, proposal: Proposal) -> None:
    """Stores what the search for options leaves behind: the invalid shapes that it met, and the warm starts."""
    suggested = ledger.campaign.suggested + len(trials.queue(ledger, proposal.trials, {}))
    ledger.update_campaign(suggested=suggested, warm_starts=proposal.warm_starts, chances=proposal.chances)


def _commit(ledger: Ledger, dossier: Dossier, proposal: Proposal, found: Options) -> campaign_pb2.Offer:
    fresh = not offers.news(ledger, dossier.last_event)
    _keep(ledger, proposal)
    ledger.update_campaign(exhausted=False)
    offer, evidence = campaign_pb2.Offer(options=found), dossier.families[found[0].family]
    if (best_id := ranking.by_measurement(evidence).ranked().recommended) is not None:
        best, space = ledger.trials_by_id([best_id])[best_id], evidence.family.space
        offer.best.CopyFrom(messages.write_trial(ledger.definition, best))
        for option in offer.options:
            offered = space.read(option.parameters, "option")
            option.differences.extend(options.differences(space, best.parameters, offered))
    # The invalid shapes that were just stored must not make the offer stale.
    seen_event = ledger.campaign.last_event if fresh else dossier.last_event
    return offers.describe(ledger, offers.open_new(ledger, offer, seen_event))
