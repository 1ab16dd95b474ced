"""Keeps each closed loop stepping, in a thread of its own, for as long as it has something to do."""

import logging
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from leadline import errors
from leadline_services import deadline
from leadline_services.coordinator.callers import Caller
from leadline_services.coordinator.loops.loop import Loop, Next
from leadline_services.coordinator.records import campaigns
from leadline_services.coordinator.store.books import Store
from leadline_services.coordinator.store.ledger import CampaignFull, Ledger

# The longest that a loop takes to notice a change made by a person, or to try a service that was down.
_POLL_SECONDS = 1.0
_LEASE_SECONDS = 5.0
_SWEEP_SECONDS = 30.0
_HEAVY_STEP_SECONDS = 0.02  # of processor time
_MOST_WATCHERS = 16  # loops that wait in the simulation service, each on one of its threads; the others poll

log = logging.getLogger(__name__)


class Driver:
    def __init__(self, store: Store, loop: Loop) -> None:
        self._store = store
        self._loop = loop
        self._threads: dict[str, threading.Thread] = {}
        self._callers: set[Caller] = set()
        self._stopping = threading.Event()
        self._nudged = threading.Event()
        self._supervisor = threading.Thread(target=self._supervise, name="leadline-loops", daemon=True)
        self._faults: dict[str, str] = {}  # by uid: the one that a loop is waiting out
        self._name = uuid.uuid4().hex
        self._mine: set[str] = set()  # the uids of the loops that this coordinator holds the lease of
        self._strays: list[str] = []  # the uids of loops that the sweep found runs for
        self._watchers = threading.Semaphore(_MOST_WATCHERS)

    def start(self) -> None:
        self._supervisor.start()
        if self._store.kind.shared:
            threading.Thread(target=self._sweep, name="leadline-sweep", daemon=True).start()

    def nudge(self) -> None:
        """Looks for new work now rather than at the next poll."""
        self._nudged.set()

    def stop(self) -> None:
        """Runs go on, and whichever coordinator comes next collects them."""
        self._stopping.set()
        self._nudged.set()
        self._supervisor.join()
        for caller in list(self._callers):
            caller.hang_up()
        for thread in self._threads.values():
            thread.join()
        self._lease(set())

    def waiting_for(self, ledger: Ledger) -> str:
        """The fault that a loop is waiting out, or why its runs have not begun."""
        if self._store.kind.shared and ledger.definition.closed_loop and ledger.campaign.uid not in self._mine:
            return ledger.waiting_for()
        return self._cause(ledger.campaign.uid)

    def _cause(self, uid: str) -> str:
        return self._faults.get(uid) or self._loop.held_up.get(uid, "")

    def _supervise(self) -> None:
        while not self._stopping.is_set():
            self._nudged.clear()
            self._threads = {uid: thread for uid, thread in self._threads.items() if thread.is_alive()}
            try:
                with self._store.read() as books:
                    restless = {*books.restless_loops(), *self._threads}
                while self._strays:
                    restless.add(self._strays.pop())
                self._mine = self._lease(restless)
            except errors.Error as error:
                log.warning("cannot look for closed loops", extra={"cause": str(error)})
            for uid in self._mine - self._threads.keys():
                self._threads[uid] = threading.Thread(target=self._drive, args=(uid,), daemon=True)
                self._threads[uid].start()
            self._nudged.wait(_POLL_SECONDS)

    def _lease(self, wanted: set[str]) -> set[str]:
        """The loops to drive. In doubt, all of them: two drivers only waste work."""
        if self._store.kind.shared and (wanted or self._mine):
            with suppress(errors.Error), self._store.write() as books:
                return books.lease(self._name, {uid: self._cause(uid) for uid in wanted}, _LEASE_SECONDS)
        return wanted

    def _sweep(self) -> None:
        """A coordinator that stalled may start a run after its loop has ended, and die. One more step releases it."""
        while not self._stopping.wait(_SWEEP_SECONDS):
            with suppress(errors.Error):
                with self._store.read() as books:
                    loops = books.loops()
                if loops:  # otherwise the simulation service need not start
                    self._strays.extend(loops & self._loop.with_runs())

    def _drive(self, uid: str) -> None:
        """A second thread chooses trials ahead, so that this one is free to fill a slot the moment a run ends."""
        after = Next.STEP_AGAIN
        planning: Future[None] | None = None
        with ThreadPoolExecutor(1) as planner:
            while after is not Next.REST and uid in self._mine and not self._stopping.is_set():
                began = time.thread_time()
                after = self._step(uid, waiting=after is not Next.STEP_AGAIN)
                if after is Next.PLAN and (planning is None or planning.running() or planning.done()):
                    planning = planner.submit(self._plan, uid)
                # A wide loop always has a run that has just ended. It leaves most of the processor to callers.
                if after is not Next.STEP_AGAIN and (worked := time.thread_time() - began) > _HEAVY_STEP_SECONDS:
                    self._stopping.wait(min(4 * worked, _POLL_SECONDS))

    def _step(self, uid: str, *, waiting: bool) -> Next:
        if waiting and self._watchers.acquire(blocking=False):
            try:
                return self._attempt(uid, partial(self._loop.step, uid, _POLL_SECONDS))
            finally:
                self._watchers.release()
        if waiting:
            self._stopping.wait(_POLL_SECONDS)
        return self._attempt(uid, partial(self._loop.step, uid, 0))

    def _plan(self, uid: str) -> None:
        after = Next.PLAN
        while after in (Next.PLAN, Next.STEP_AGAIN) and uid in self._mine and not self._stopping.is_set():
            after = self._attempt(uid, partial(self._loop.plan, uid))

    def _attempt(self, uid: str, work: Callable[[], Next]) -> Next:
        self._callers.add(caller := Caller(self._stopping))
        deadline.caller.set(caller)
        try:
            after = work()
        except errors.Cancelled:
            return Next.REST
        except CampaignFull as failure:
            self._pause(uid, failure)
            return Next.REST
        except (errors.Unavailable, errors.ResourceExhausted) as error:
            self._faults[uid] = str(error)
            log.info("closed loop is waiting", extra={"uid": uid, "cause": str(error)})
            self._stopping.wait(_POLL_SECONDS)
            return Next.STEP_AGAIN
        except Exception as failure:
            self._pause(uid, failure)
            return Next.REST
        finally:
            self._callers.remove(caller)
        if after is not Next.PLAN:  # or the planner may still be waiting for something
            self._faults.pop(uid, None)
        return after

    def _pause(self, uid: str, failure: Exception) -> None:
        """Trying again would fail again, so the loop waits for a person."""
        if not isinstance(failure, errors.Error):
            log.error("closed loop crashed", extra={"uid": uid}, exc_info=failure)
        try:
            with self._store.write() as books:
                if ledger := books.find_by_uid(uid):
                    campaigns.pause(ledger, f"the loop cannot go on: {failure}")
        except errors.Error as error:
            self._faults[uid] = str(error)
