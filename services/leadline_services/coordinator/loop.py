"""The one step that a closed loop repeats. It may be cut short anywhere, and any coordinator may run it."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto

from leadline.errors import NotFound
from leadline.v1 import simulation_pb2
from leadline_services.coordinator import runs
from leadline_services.coordinator.lifecycle import State
from leadline_services.coordinator.services import Services
from leadline_services.coordinator.store.books import Store
from leadline_services.coordinator.suggestions import Suggester


class Next(Enum):
    STEP_AGAIN = auto()
    WAIT_FOR_A_RUN = auto()
    REST = auto()  # until someone changes the campaign


class Loop:
    def __init__(self, store: Store, services: Services, suggester: Suggester) -> None:
        self._store = store
        self._simulation = services.simulation
        self._suggester = suggester

    def step(self, uid: str, wait: float) -> Next:
        # Runs are listed before trials are read. A run that no trial wants then can never be wanted later.
        listed = self._list(uid, wait)
        self._collect(uid, [run.id for run in listed if run.state in runs.ENDS])
        with self._store.read() as books:
            ledger = books.find_by_uid(uid)
            pending = ledger.trials(State.PENDING, limit=max(ledger.definition.parallel, len(listed))) if ledger else []
        if ledger is None:
            self.stop_runs(uid)
            with self._store.write() as books:
                books.forget(uid)
            return Next.REST
        campaign, definition = ledger.campaign, ledger.definition
        # The oldest pending trials hold the slots, so every coordinator agrees on which runs should exist.
        # A run whose slot an update took away is left to finish.
        existing = {run.id for run in listed}
        wanted = {
            runs.run_id(uid, trial): trial
            for slot, trial in enumerate(pending)
            if slot < definition.parallel or runs.run_id(uid, trial) in existing
        }
        self._release(existing - wanted.keys())
        paused = campaign.pause_reason is not None
        if not paused:
            for run_id, trial in wanted.items():
                if run_id not in existing:
                    self._simulation.call(lambda stub: stub.StartRun, runs.start_request(uid, definition, trial))
            if len(pending) < definition.parallel and ledger.budget_left() and not campaign.exhausted:
                self._suggester.refill(ledger)
                return Next.STEP_AGAIN
        if existing & wanted.keys() if paused else wanted:
            return Next.WAIT_FOR_A_RUN
        with self._store.write() as books:
            books.mark_idle(uid, campaign.last_event)
        return Next.REST

    def stop_runs(self, uid: str) -> None:
        self._release(run.id for run in self._list(uid, wait=0))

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
        with self._store.write() as books:
            if ledger := books.find_by_uid(uid):
                for trial in ledger.trials(State.PENDING):
                    if run := ended.get(runs.run_id(uid, trial)):
                        runs.collect(ledger, trial, run)

    def _release(self, run_ids: Iterable[str]) -> None:
        for run_id in run_ids:
            self._simulation.call(lambda stub: stub.ReleaseRun, simulation_pb2.ReleaseRunRequest(id=run_id))
