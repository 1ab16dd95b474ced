"""Keeps each closed loop stepping, in a thread of its own, for as long as it has something to do."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from leadline import errors
from leadline_services import deadline
from leadline_services.coordinator import campaigns
from leadline_services.coordinator.callers import Caller
from leadline_services.coordinator.loop import Loop, Next
from leadline_services.coordinator.store.books import Store

# The longest that a loop takes to notice a change made by a person, or to try a service that was down.
_POLL_SECONDS = 1.0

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
        self.waiting_for: dict[str, str] = {}  # by uid: the fault that a loop is waiting out

    def start(self) -> None:
        self._supervisor.start()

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

    def _supervise(self) -> None:
        while not self._stopping.is_set():
            self._nudged.clear()
            self._threads = {uid: thread for uid, thread in self._threads.items() if thread.is_alive()}
            try:
                with self._store.read() as books:
                    restless = books.restless_loops()
            except errors.Error as error:
                log.warning("cannot look for closed loops", extra={"cause": str(error)})
                restless = []
            for uid in restless:
                if uid not in self._threads:
                    self._threads[uid] = threading.Thread(target=self._drive, args=(uid,), daemon=True)
                    self._threads[uid].start()
            self._nudged.wait(_POLL_SECONDS)

    def _drive(self, uid: str) -> None:
        """A second thread chooses trials ahead, so that this one is free to fill a slot the moment a run ends."""
        after = Next.STEP_AGAIN
        planning: Future[None] | None = None
        with ThreadPoolExecutor(1) as planner:
            while after is not Next.REST and not self._stopping.is_set():
                wait = 0 if after is Next.STEP_AGAIN else _POLL_SECONDS
                after = self._attempt(uid, partial(self._loop.step, uid, wait))
                if after is Next.PLAN and (planning is None or planning.running() or planning.done()):
                    planning = planner.submit(self._plan, uid)

    def _plan(self, uid: str) -> None:
        while not self._stopping.is_set() and self._attempt(uid, partial(self._loop.plan, uid)) is Next.PLAN:
            pass

    def _attempt(self, uid: str, work: Callable[[], Next]) -> Next:
        self._callers.add(caller := Caller(self._stopping))
        deadline.caller.set(caller)
        try:
            after = work()
        except errors.Cancelled:
            return Next.REST
        except errors.Unavailable as error:
            self.waiting_for[uid] = str(error)
            log.info("closed loop is waiting", extra={"uid": uid, "cause": str(error)})
            self._stopping.wait(_POLL_SECONDS)
            return Next.STEP_AGAIN
        except Exception as failure:
            self._pause(uid, failure)
            return Next.REST
        finally:
            self._callers.remove(caller)
        if after is not Next.PLAN:  # or the planner may still be waiting for something
            self.waiting_for.pop(uid, None)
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
            self.waiting_for[uid] = str(error)
