"""A bounded queue for each campaign, so that a busy one cannot take all of a server's threads or connections."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from leadline.errors import Overloaded, quoted
from leadline_services import deadline

LONGEST = 64
_POLL_SECONDS = 0.1


class Queues:
    def __init__(self, what: str) -> None:
        self._what = what
        self._turns: dict[str, threading.Lock] = {}
        self._lengths: Counter[str] = Counter()
        self._lock = threading.Lock()

    @contextmanager
    def turn(self, campaign: str) -> Iterator[None]:
        with self._lock:
            if self._lengths[campaign] >= LONGEST:
                problem = f"{LONGEST} {self._what} for {quoted(campaign)} are waiting already"
                raise Overloaded(f"{problem}; try again shortly, or put more trials in each call")
            self._lengths[campaign] += 1
            turn = self._turns.setdefault(campaign, threading.Lock())
        try:
            while not turn.acquire(timeout=_POLL_SECONDS):
                deadline.check()
            try:
                yield
            finally:
                turn.release()
        finally:
            with self._lock:
                self._lengths[campaign] -= 1
                if not self._lengths[campaign]:
                    del self._lengths[campaign], self._turns[campaign]
