"""Suggestions: queued per campaign, computed outside any transaction, and committed only if still right."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from leadline import limits
from leadline.errors import InvalidArgument, NotFound, Unavailable
from leadline.v1 import coordinator_pb2 as api
from leadline_services import deadline
from leadline_services.coordinator import messages
from leadline_services.coordinator.queues import Queues
from leadline_services.coordinator.records import campaigns, trials
from leadline_services.coordinator.records.evidence import gather
from leadline_services.coordinator.records.lifecycle import State
from leadline_services.coordinator.store.books import Store
from leadline_services.coordinator.store.ledger import Ledger
from leadline_services.coordinator.suggesting import proposals, shapes
from leadline_services.coordinator.suggesting.proposals import Proposal, Proposer

MOST_ATTEMPTS = 20
_MOST_IN_A_REFILL = 128  # so that a wide loop's first runs start early, and other campaigns get at the maths between


class Suggester:
    def __init__(self, store: Store, proposer: Proposer) -> None:
        self._store = store
        self._proposer = proposer
        # Saves computing what could not be committed. Correctness rests on the commit alone.
        self.turn = Queues("suggestions").turn

    def suggest(self, request: api.SuggestTrialsRequest) -> api.SuggestTrialsResponse:
        if not 0 <= request.count <= limits.BATCH:
            raise InvalidArgument(f"is {request.count}; ask for 1 to {limits.BATCH:,} at a time", field="count")

        def allowance(ledger: Ledger) -> int:
            trials.require_active(ledger)
            return min(request.count or 1, ledger.budget_left())

        return self._suggest(request, allowance)

    def refill(self, loop: Ledger, pending: int) -> None:
        """Brings a closed loop towards so many pending trials, unless it is updated, paused or deleted meanwhile."""

        def allowance(ledger: Ledger) -> int:
            now, then = ledger.campaign, loop.campaign
            if (now.uid, now.revision) != (then.uid, then.revision) or now.pause_reason is not None:
                return 0
            return min(max(pending - ledger.count(State.PENDING), 0), ledger.budget_left(), _MOST_IN_A_REFILL)

        with suppress(NotFound):
            self._suggest(api.SuggestTrialsRequest(campaign=loop.campaign.name), allowance)

    def _suggest(
        self, request: api.SuggestTrialsRequest, allowance: Callable[[Ledger], int]
    ) -> api.SuggestTrialsResponse:
        labels = messages.read_labels(request.labels, "labels")
        with self.turn(request.campaign):
            for attempt in range(MOST_ATTEMPTS):
                with self._store.read() as books:
                    if not isinstance(ledger := books.open_or_answer(request, api.SuggestTrialsResponse), Ledger):
                        return ledger
                    definition, wanted = ledger.definition, allowance(ledger)
                    # A strategy with no model needs the trials only to avoid repeats, and those are rare. It first
                    # goes without them, so that its cost does not grow with the campaign.
                    informed = wanted > 0 and (definition.strategy.uses_model or definition.has_families or attempt > 0)
                    dossier = gather(ledger) if informed else None
                among = proposals.entrants(definition, request.family, request.fixed)
                proposal = self._proposer.propose(ledger, dossier, wanted, among)
                with self._store.write() as books:
                    deadline.check()
                    if not isinstance(ledger := books.open_or_answer(request, api.SuggestTrialsResponse), Ledger):
                        return ledger
                    if _still_right(ledger, proposal, allowance(ledger)):
                        answer = _commit(ledger, proposal, request, labels)
                        books.remember(request, request.campaign, answer)
                        return answer
        raise Unavailable("the campaign kept changing while the suggestion was computed; try again")


def _still_right(ledger: Ledger, proposal: Proposal, allowance: int) -> bool:
    """A new result does not spoil a suggestion; another suggestion, an update or a smaller allowance does."""
    if not proposal.suits(ledger.campaign):
        return False
    settings = ((trial.family, trial.parameters) for trial in proposal.trials)
    return allowance >= proposal.wanted and (ledger.definition.spec.replicates or not ledger.has_any(settings))


def _commit(
    ledger: Ledger, proposal: Proposal, request: api.SuggestTrialsRequest, labels: Mapping[str, str]
) -> api.SuggestTrialsResponse:
    definition, stored = ledger.definition, trials.queue(ledger, proposal.trials, labels)
    new = [trial for trial in stored if not trial.invalid]
    shortfall = "budget" if len(new) < (request.count or 1) else ""
    if proposal.gave_up:
        shortfall = "invalid"
        if definition.closed_loop:
            campaigns.pause(ledger, f"{shapes.TOO_MANY_INVALID}. The last: {stored[-1].reason}")
    elif len(new) < proposal.wanted:
        # The space is not exhausted while other fixed values, or another shared one, may have settings left.
        shared = new and any(family.space.shared for family in definition.families.values())
        shortfall = "fixed" if request.fixed or request.family else "shared" if shared else "exhausted"
    if stored or shortfall == "exhausted":
        suggested, exhausted = ledger.campaign.suggested + len(stored), shortfall == "exhausted"
        ledger.update_campaign(suggested=suggested, exhausted=exhausted, warm_starts=proposal.warm_starts)
        if proposal.chances != ledger.campaign.chances:
            ledger.update_campaign(chances=proposal.chances)
    return api.SuggestTrialsResponse(trials=messages.write_trials(definition, new), shortfall=shortfall)
