"""Suggestions: queued per campaign, computed outside any transaction, and committed only if still right."""

import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from leadline import limits
from leadline.errors import FailedPrecondition, InvalidArgument, NotFound, Unavailable
from leadline.v1 import candidate_pb2, space_pb2
from leadline.v1 import coordinator_pb2 as api
from leadline_services import deadline
from leadline_services.coordinator import messages, trials
from leadline_services.coordinator.evidence import Evidence, gather
from leadline_services.coordinator.lifecycle import Origin, State
from leadline_services.coordinator.services import Services
from leadline_services.coordinator.store.books import Store
from leadline_services.coordinator.store.ledger import CampaignRow, Ledger
from leadline_services.space import Setting

_MOST_ATTEMPTS = 20
_QUEUE_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class _Proposal:
    campaign: CampaignRow  # as it stood when the work began
    wanted: int
    settings: list[Setting]
    warm_start: bytes


class Suggester:
    def __init__(self, store: Store, services: Services) -> None:
        self._store = store
        self._services = services
        self._queues: weakref.WeakValueDictionary[str, threading.Lock] = weakref.WeakValueDictionary()
        self._queues_lock = threading.Lock()

    def suggest(self, request: api.SuggestTrialsRequest) -> api.SuggestTrialsResponse:
        if not 0 <= request.count <= limits.BATCH:
            raise InvalidArgument(f"is {request.count}; ask for 1 to {limits.BATCH:,} at a time", field="count")

        def allowance(ledger: Ledger) -> int:
            if (reason := ledger.campaign.pause_reason) is not None:
                problem = f"is paused ({reason}); resume it first" if reason else "is paused; resume it first"
                raise FailedPrecondition(problem, field="campaign")
            return min(request.count or 1, ledger.budget_left())

        return self._suggest(request, allowance)

    def refill(self, loop: Ledger) -> None:
        """Fills a closed loop's free slots, unless it has been paused or deleted meanwhile."""
        parallel = loop.definition.parallel

        def allowance(ledger: Ledger) -> int:
            if ledger.campaign.uid != loop.campaign.uid or ledger.campaign.pause_reason is not None:
                return 0
            return min(max(parallel - ledger.count(State.PENDING), 0), ledger.budget_left())

        with suppress(NotFound):
            self._suggest(api.SuggestTrialsRequest(campaign=loop.campaign.name, count=parallel), allowance)

    def _suggest(
        self, request: api.SuggestTrialsRequest, allowance: Callable[[Ledger], int]
    ) -> api.SuggestTrialsResponse:
        labels = messages.read_labels(request.labels, "labels")
        with self._turn(request.campaign):
            for attempt in range(_MOST_ATTEMPTS):
                with self._store.read() as books:
                    if (answer := books.earlier_answer(request, api.SuggestTrialsResponse)) is not None:
                        return answer
                    ledger = books.open(request.campaign)
                    wanted = allowance(ledger)
                    # A strategy with no model needs the trials only to avoid repeats, and those are rare. It first
                    # goes without them, so that its cost does not grow with the campaign.
                    informed = wanted > 0 and (ledger.definition.strategy.uses_model or attempt > 0)
                    evidence = gather(ledger) if informed else Evidence.none(ledger.definition)
                proposal = self._propose(ledger.campaign, evidence, wanted)
                with self._store.write() as books:
                    deadline.check()
                    if (answer := books.earlier_answer(request, api.SuggestTrialsResponse)) is not None:
                        return answer
                    ledger = books.open(request.campaign)
                    if _still_right(ledger, proposal, allowance(ledger)):
                        answer = _commit(ledger, proposal, request.count or 1, labels)
                        books.remember(request, request.campaign, answer)
                        return answer
        raise Unavailable("the campaign kept changing while the suggestion was computed; try again")

    @contextmanager
    def _turn(self, campaign: str) -> Iterator[None]:
        """Saves computing what could not be committed. Correctness rests on the commit alone."""
        with self._queues_lock:
            queue = self._queues.setdefault(campaign, threading.Lock())
        while not queue.acquire(timeout=_QUEUE_POLL_SECONDS):
            deadline.check()
        try:
            yield
        finally:
            queue.release()

    def _propose(self, campaign: CampaignRow, evidence: Evidence, wanted: int) -> _Proposal:
        if not wanted:
            return _Proposal(campaign, 0, [], campaign.warm_start)
        definition, spec = evidence.definition, evidence.definition.spec
        pending, model, warm_start = evidence.in_state(State.PENDING), None, campaign.warm_start
        tried = ~pending
        names = [objective.name for objective in definition.objectives]
        if definition.strategy.uses_model and (fit := evidence.fit_request(names, warm_start)):
            fitted = self._services.surrogate.call(lambda stub: stub.Fit, fit)
            model, warm_start = fitted.model, fitted.warm_start
            tried &= ~evidence.in_state(State.COMPLETED)
        request = candidate_pb2.ProposeRequest(
            space=space_pb2.Space(parameters=spec.parameters),
            objectives=spec.objectives,
            strategy=spec.strategy,
            model=model,
            pending=evidence.table(pending),
            tried=evidence.table(tried),
            count=wanted,
            replicates=spec.replicates,
            seed=spec.seed,
            step=campaign.suggested,
        )
        brief = not definition.strategy.uses_model
        proposed = self._services.candidate.call(lambda stub: stub.Propose, request, brief=brief)
        settings = [definition.space.read(setting.parameters, "suggestion") for setting in proposed.settings]
        return _Proposal(campaign, wanted, settings, warm_start)


def _still_right(ledger: Ledger, proposal: _Proposal, allowance: int) -> bool:
    """A result that arrived meanwhile does not spoil a suggestion; another suggestion or a smaller allowance does."""
    then, now = proposal.campaign, ledger.campaign
    if (then.uid, then.suggested) != (now.uid, now.suggested) or allowance < proposal.wanted:
        return False
    return ledger.definition.spec.replicates or not ledger.has_any(proposal.settings)


def _commit(ledger: Ledger, proposal: _Proposal, asked: int, labels: Mapping[str, str]) -> api.SuggestTrialsResponse:
    new = trials.queue(ledger, proposal.settings, Origin.SUGGESTED, labels)
    exhausted = len(new) < proposal.wanted
    if proposal.wanted:
        suggested = ledger.campaign.suggested + len(new)
        ledger.update_campaign(suggested=suggested, exhausted=exhausted, warm_start=proposal.warm_start)
    shortfall = "exhausted" if exhausted else "budget" if len(new) < asked else ""
    return api.SuggestTrialsResponse(trials=map(messages.write_trial, new), shortfall=shortfall)
