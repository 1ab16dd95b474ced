"""The one step that a closed loop repeats. It may be cut short anywhere, and any coordinator may run it."""

import threading
import time
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from enum import Enum, auto

from cachetools import LRUCache

from leadline import limits
from leadline.errors import NotFound
from leadline.v1 import simulation_pb2
from leadline_services.coordinator import metrics
from leadline_services.coordinator.loops import checking, runs
from leadline_services.coordinator.records.evidence import gather
from leadline_services.coordinator.records.lifecycle import State, Trial
from leadline_services.coordinator.services import Services
from leadline_services.coordinator.store.books import Store
from leadline_services.coordinator.store.ledger import Ledger
from leadline_services.coordinator.suggesting import shapes
from leadline_services.coordinator.suggesting.guidance import Guide
from leadline_services.coordinator.suggesting.proposals import Proposer
from leadline_services.coordinator.suggesting.suggestions import Suggester

# A trial that is chosen ahead knows fewer results. That pays only while choosing takes a fair share of a trial's time.
_QUICK_SECONDS = 10.0
_MOST_READY = 4
_SLOTS_FOR_A_SPARE = 16  # however long trials take, as these are chosen only a sixteenth of that time early
_MOST_IN_A_STEP = 64  # runs to start, and to collect; so a wide loop soon sees a pause, and its writes are short
_FIRST_OF_EACH_FAMILY = 3  # these are spread out whatever the results


class Next(Enum):
    STEP_AGAIN = auto()
    WAIT_FOR_A_RUN = auto()
    PLAN = auto()  # and meanwhile wait for a run
    REST = auto()  # until someone changes the campaign


class Loop:
    def __init__(self, store: Store, services: Services, proposer: Proposer, suggester: Suggester) -> None:
        self._store = store
        self._simulation = services.simulation
        self._services = services
        self._proposer = proposer
        self._suggester = suggester
        self._guide = Guide(store, services, proposer, suggester)
        self._slow: set[str] = set()  # the uids of loops whose last trial was not quick
        self._awake = False  # whether the surrogate has been told to load its libraries
        self._started: LRUCache[str, float] = LRUCache(limits.PARALLEL)  # when, by run id
        self._lock = threading.Lock()
        self.held_up: dict[str, str] = {}  # by uid: why its runs have not begun

    def step(self, uid: str, wait: float) -> Next:
        """Stores the runs that have ended, releases unwanted ones, starts missing ones, and fills the free slots."""
        # Runs are listed before trials are read. A run that no trial wants then can never be wanted later.
        began, listed = time.monotonic(), self._list(uid, wait)
        self._note_hold_up(uid, listed)
        ended = [run.id for run in listed if run.state in runs.ENDS]
        self._collect(uid, ended[:_MOST_IN_A_STEP])
        with self._store.read() as books:
            ledger = books.find_by_uid(uid)
            pending = ledger.trials(State.PENDING, limit=max(ledger.definition.parallel, len(listed))) if ledger else []
        if ledger is None:
            return self._forget(uid)
        existing = {run.id for run in listed}
        wanted = _wanted_runs(ledger, pending, existing)
        self._release(existing - wanted.keys())
        if ledger.campaign.pause_reason is not None:
            return Next.WAIT_FOR_A_RUN if existing & wanted.keys() else self._rest(ledger)
        missing = [(run_id, trial) for run_id, trial in wanted.items() if run_id not in existing]
        if not self._start_all(ledger, missing[:_MOST_IN_A_STEP], began):
            return Next.STEP_AGAIN
        if max(len(missing), len(ended)) > _MOST_IN_A_STEP:  # trials cost less when many are chosen at once
            return Next.STEP_AGAIN
        if ledger.budget_left() and not ledger.campaign.exhausted:
            if after := self._fill_slots(ledger, has_runs=bool(wanted)):
                return after
        elif not pending and ledger.definition.has_ending and self._conclude(uid):
            return Next.STEP_AGAIN
        return Next.WAIT_FOR_A_RUN if wanted else self._rest(ledger)

    def plan(self, uid: str) -> Next:
        """The slow work that is done beside the steps: choosing trials ahead, and loading the maths."""
        with self._store.read() as books:
            ledger = books.find_by_uid(uid)
        if ledger is not None and (depth := self._depth(ledger)) > ledger.definition.parallel:
            self._suggester.refill(ledger, depth)
        waking, self._awake = not self._awake, True
        after = self.step(uid, wait=0)
        if waking:
            self._proposer.fits.wake()
        return after

    def _note_hold_up(self, uid: str, listed: Sequence[simulation_pb2.Run]) -> None:
        if cause := runs.held_up(listed):
            self.held_up[uid] = cause
        else:
            self.held_up.pop(uid, None)

    def _forget(self, uid: str) -> Next:
        """Clears up after a campaign that was deleted."""
        self.stop_runs(uid)
        with self._store.write() as books:
            books.forget(uid)
        return Next.REST

    def _rest(self, ledger: Ledger) -> Next:
        """The driver passes over the loop until its campaign has a new event."""
        with self._store.write() as books:
            books.mark_idle(ledger.campaign.uid, ledger.campaign.last_event)
        return Next.REST

    def _fill_slots(self, ledger: Ledger, *, has_runs: bool) -> Next | None:
        """None if there is nothing to do until a run ends or a person chooses."""
        definition, depth = ledger.definition, self._depth(ledger)
        if ledger.count(State.PENDING) >= depth:
            return Next.PLAN if definition.strategy.uses_model and not self._awake else None
        if depth > definition.parallel:
            return Next.PLAN
        if not definition.guided:
            self._suggester.refill(ledger, depth)
            return Next.STEP_AGAIN
        if self._guide.advance(ledger):
            return Next.STEP_AGAIN
        if not has_runs and definition.spec.expert.HasField("timeout"):
            return Next.REST  # but not as idle, so that the driver's next poll looks at the time again
        return None

    def _depth(self, ledger: Ledger) -> int:
        """How many trials should be pending. With one slot, each knows every result, so a seed fixes them all."""
        definition, slots = ledger.definition, ledger.definition.parallel
        if slots == 1 or definition.guided or not definition.strategy.uses_model:
            return slots
        wide = slots + slots // _SLOTS_FOR_A_SPARE
        if ledger.campaign.uid in self._slow:
            return wide
        opening = 0 if ledger.campaign.suggested else _FIRST_OF_EACH_FAMILY * len(definition.families)
        return max(wide, slots + min(slots, _MOST_READY), min(opening, ledger.budget_left() // 4))

    def _start_all(self, ledger: Ledger, missing: Sequence[tuple[str, Trial]], listed_at: float) -> bool:
        """False as soon as a trial fails instead."""
        return all(self._start(ledger, trial) for run_id, trial in missing if self._claim(run_id, listed_at))

    def _claim(self, run_id: str, since: float) -> bool:
        """False if the loop's other thread has set about starting this run since the runs were listed."""
        with self._lock:
            if first := self._started.get(run_id, since) <= since:
                self._started[run_id] = time.monotonic()
        return first

    def _start(self, ledger: Ledger, trial: Trial) -> bool:
        """Fails the trial instead if its shape is invalid, as one that a person added may be."""
        uid, family, outline = ledger.campaign.uid, ledger.definition.families.get(trial.family), None
        if family and family.shape:
            built = shapes.build(self._services, family, trial.parameters)
            if built.invalid:
                self._reject(uid, trial, built.invalid)
                return False
            outline = built.outline
        self._simulation.call(lambda stub: stub.StartRun, runs.start_request(uid, ledger.definition, trial, outline))
        return True

    def _reject(self, uid: str, trial: Trial, flaw: str) -> None:
        with self._store.write() as books:
            if (ledger := books.find_by_uid(uid)) and ledger.trials_by_id([trial.id]) == {trial.id: trial}:
                failed = shapes.rejected(trial, flaw)
                ledger.update([trial], [failed])
                ledger.record([("failed", failed, failed.reason)])

    def _conclude(self, uid: str) -> bool:
        """Queues the checks that are missing or, if none is, marks the end. Says whether there is more to do."""
        with self._store.read() as books:
            if (seen := books.find_by_uid(uid)) is None:
                return True
            dossier = gather(seen)
        chances = seen.campaign.chances
        if seen.definition.has_families and seen.definition.strategy.uses_model and not seen.campaign.concluded:
            chances = self._proposer.chances(seen, dossier)
        with self._store.write() as books:
            ledger = books.find_by_uid(uid)
            if ledger is None or ledger.campaign.last_event != seen.campaign.last_event or ledger.count(State.PENDING):
                return True
            queued = checking.queue_missing(ledger, dossier)
            ledger.update_campaign(chances=chances, concluded=not queued)
        return bool(queued)

    def stop_runs(self, uid: str) -> None:
        self._release(run.id for run in self._list(uid, wait=0))

    def with_runs(self) -> set[str]:
        """The uids that runs are held for."""
        listed = self._simulation.call(lambda stub: stub.ListRuns, simulation_pb2.ListRunsRequest()).runs
        return {run.id.partition("-")[0] for run in listed}

    def _list(self, uid: str, wait: float) -> Sequence[simulation_pb2.Run]:
        request = simulation_pb2.ListRunsRequest(prefix=f"{uid}-", wait=wait)
        return self._simulation.call(lambda stub: stub.ListRuns, request).runs

    def _collect(self, uid: str, run_ids: Sequence[str]) -> None:
        ended = {}
        for run_id in run_ids:
            try:
                request = simulation_pb2.GetRunRequest(id=run_id)
                ended[run_id] = self._simulation.call(lambda stub: stub.GetRun, request).run
            except NotFound:  # another coordinator has stored and released it
                continue
        if not ended:
            return
        lost = 0
        with self._store.write() as books:
            if ledger := books.find_by_uid(uid):
                for _, trial in sorted(ledger.trials_by_id(list(map(runs.trial_id, ended))).items()):
                    run = ended.get(runs.run_id(uid, trial))
                    if run and run.state in runs.ENDS and trial.state is State.PENDING:
                        lost += runs.collect(ledger, trial, run) is State.LOST
                        took = datetime.now(UTC) - datetime.fromisoformat(trial.create_time)
                        (self._slow.add if took.total_seconds() > _QUICK_SECONDS else self._slow.discard)(uid)
        metrics.RUNS_LOST.inc(lost)

    def _release(self, run_ids: Iterable[str]) -> None:
        for run_id in run_ids:
            self._simulation.call(lambda stub: stub.ReleaseRun, simulation_pb2.ReleaseRunRequest(id=run_id))


def _wanted_runs(ledger: Ledger, pending: Sequence[Trial], existing: Collection[str]) -> dict[str, Trial]:
    """By run id. The oldest pending trials hold the slots, so every coordinator agrees on which runs should exist.

    A run whose slot an update took away is left to finish.
    """
    by_id = ((runs.run_id(ledger.campaign.uid, trial), trial) for trial in pending)
    slots = ledger.definition.parallel
    return {run_id: trial for slot, (run_id, trial) in enumerate(by_id) if slot < slots or run_id in existing}
