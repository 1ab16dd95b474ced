"""Suggestions: queued per campaign, computed outside any transaction, and committed only if still right."""

import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from leadline import limits
from leadline.errors import FailedPrecondition, InvalidArgument, NotFound, Unavailable, quoted
from leadline.v1 import coordinator_pb2 as api
from leadline_services import deadline, tables
from leadline_services.coordinator import messages, trials
from leadline_services.coordinator.definition import Definition
from leadline_services.coordinator.evidence import Evidence, gather
from leadline_services.coordinator.lifecycle import Origin, State
from leadline_services.coordinator.services import Services
from leadline_services.coordinator.store.books import Store
from leadline_services.coordinator.store.ledger import CampaignRow, Ledger
from leadline_services.space import Setting, to_values

_MOST_ATTEMPTS = 20
_QUEUE_POLL_SECONDS = 0.1
_BRIEF_BYTES = 2**15  # with less data than this, the maths is over before a caller could give up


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
                problem = f"{quoted(request.campaign)} is paused{f' ({reason})' if reason else ''}; resume it first"
                raise FailedPrecondition(problem, field="campaign")
            return min(request.count or 1, ledger.budget_left())

        return self._suggest(request, allowance)

    def refill(self, loop: Ledger) -> None:
        """Fills a closed loop's free slots, unless it has been paused or deleted meanwhile."""

        def allowance(ledger: Ledger) -> int:
            if ledger.campaign.uid != loop.campaign.uid or ledger.campaign.pause_reason is not None:
                return 0
            return min(max(ledger.definition.parallel - ledger.count(State.PENDING), 0), ledger.budget_left())

        with suppress(NotFound):
            self._suggest(api.SuggestTrialsRequest(campaign=loop.campaign.name), allowance)

    def _suggest(
        self, request: api.SuggestTrialsRequest, allowance: Callable[[Ledger], int]
    ) -> api.SuggestTrialsResponse:
        labels = messages.read_labels(request.labels, "labels")
        with self._turn(request.campaign):
            for attempt in range(_MOST_ATTEMPTS):
                with self._store.read() as books:
                    if not isinstance(ledger := books.open_or_answer(request, api.SuggestTrialsResponse), Ledger):
                        return ledger
                    definition, wanted = ledger.definition, allowance(ledger)
                    # A strategy with no model needs the trials only to avoid repeats, and those are rare. It first
                    # goes without them, so that its cost does not grow with the campaign.
                    informed = wanted > 0 and (definition.strategy.uses_model or attempt > 0)
                    evidence = gather(ledger) if informed else None
                fixed = definition.space.read_some(request.fixed, "fixed")
                definition.space.require_inside(fixed, "fixed")
                proposal = self._propose(ledger, evidence, wanted, fixed)
                with self._store.write() as books:
                    deadline.check()
                    if not isinstance(ledger := books.open_or_answer(request, api.SuggestTrialsResponse), Ledger):
                        return ledger
                    if _still_right(ledger, proposal, allowance(ledger)):
                        answer = _commit(ledger, proposal, request, labels)
                        books.remember(request, request.campaign, answer)
                        return answer
        raise Unavailable("the campaign kept changing while the suggestion was computed; try again")

    def require_feasible(self, definition: Definition) -> None:
        """Refuses constraints that a bounded search finds no setting for. Candidates were checked one by one."""
        if not definition.constraints.on_parameters or definition.candidates is not None:
            return
        request = definition.propose_request(1)
        request.strategy = "random"
        if not self._services.candidate.call(lambda stub: stub.Propose, request).settings:
            problem = "no setting was found that keeps them all; loosen one, or change the bounds or the steps"
            raise InvalidArgument(problem, field="constraints")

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

    def _propose(self, ledger: Ledger, evidence: Evidence | None, wanted: int, fixed: Setting) -> _Proposal:
        campaign, definition, warm_start = ledger.campaign, ledger.definition, ledger.campaign.warm_start
        if not wanted:
            return _Proposal(campaign, 0, [], warm_start)
        request = definition.propose_request(wanted)
        request.step = campaign.suggested
        request.fixed.extend(to_values(fixed))
        if evidence is not None:
            pending = evidence.teaching(State.PENDING)
            tried = ~pending
            if definition.strategy.uses_model and (fit := evidence.fit_request(definition.decisive, warm_start)):
                fitted = self._services.surrogate.call(lambda stub: stub.Fit, fit, brief=fit.ByteSize() < _BRIEF_BYTES)
                request.model.CopyFrom(fitted.model)
                warm_start = fitted.warm_start
                modelled = evidence.teaching(State.COMPLETED) | evidence.teaching(State.FAILED)
                tried &= ~modelled | (evidence.actual != evidence.planned).any(axis=1)
            for table, chosen in ((request.pending, pending), (request.tried, tried)):
                if chosen.any():
                    table.CopyFrom(tables.write(definition.space, evidence.planned[chosen]))
        one_from_few = wanted == 1 and 0 < request.model.ByteSize() < _BRIEF_BYTES
        brief = (one_from_few or not definition.strategy.uses_model) and not definition.constraints.on_parameters
        proposed = self._services.candidate.call(lambda stub: stub.Propose, request, brief=brief)
        settings = [definition.space.read(setting.parameters, "suggestion") for setting in proposed.settings]
        return _Proposal(campaign, wanted, settings, warm_start)


def _still_right(ledger: Ledger, proposal: _Proposal, allowance: int) -> bool:
    """A new result does not spoil a suggestion; another suggestion, an update or a smaller allowance does."""
    then, now = proposal.campaign, ledger.campaign
    if (then.uid, then.revision, then.suggested) != (now.uid, now.revision, now.suggested):
        return False
    return allowance >= proposal.wanted and (ledger.definition.spec.replicates or not ledger.has_any(proposal.settings))


def _commit(
    ledger: Ledger, proposal: _Proposal, request: api.SuggestTrialsRequest, labels: Mapping[str, str]
) -> api.SuggestTrialsResponse:
    new = trials.queue(ledger, proposal.settings, Origin.SUGGESTED, labels)
    shortfall = "budget" if len(new) < (request.count or 1) else ""
    if len(new) < proposal.wanted:
        # Other fixed values, or another shared one, may still have settings left.
        shortfall = "fixed" if request.fixed else "shared" if new and ledger.definition.space.shared else "exhausted"
    if new or shortfall == "exhausted":
        suggested = ledger.campaign.suggested + len(new)
        ledger.update_campaign(suggested=suggested, exhausted=shortfall == "exhausted", warm_start=proposal.warm_start)
    return api.SuggestTrialsResponse(trials=messages.write_trials(ledger.definition, new), shortfall=shortfall)
