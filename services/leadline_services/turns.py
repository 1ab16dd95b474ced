"""A process does one piece of maths at a time. A long one gives way to others, so that it starves none.

Small tensor operations release the interpreter lock thousands of times a second, so calls that run together take
longer in total than one after another. More replicas, not more threads, give more throughput.
"""

import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import Gauge

from leadline import garbage
from leadline.errors import Overloaded
from leadline_services import deadline

QUEUE_LENGTH = Gauge("leadline_queue_length", "Calls that have or wait for a turn", ["queue"])
MOST_QUEUED = 256
SLICE_SECONDS = 0.25
_MOST_BEGUN = 8  # pieces of work that share the time, each holding its memory; the rest wait in the order of asking
_POLL_SECONDS = 0.1
_LARGE_IMPORT = 100  # modules
_queue: deque[object] = deque()
_moved = threading.Condition()
QUEUE_LENGTH.labels("maths").set_function(lambda: len(_queue))


class _Ticket:
    def wait(self) -> None:
        with _moved:
            while not _moved.wait_for(lambda: _queue[0] is self, _POLL_SECONDS):
                deadline.require_caller()
        self._until = time.monotonic() + SLICE_SECONDS

    def give_way(self) -> None:
        if len(_queue) > 1 and time.monotonic() > self._until:
            with _moved:
                _queue.remove(self)
                _queue.insert(_MOST_BEGUN - 1, self)
                _moved.notify_all()
            self.wait()


@contextmanager
def take() -> Iterator[None]:
    """Others may get in wherever the work calls `deadline.check`, so it must hold no lock there."""
    ticket, modules = _Ticket(), len(sys.modules)
    with _moved:
        if len(_queue) >= MOST_QUEUED:
            raise Overloaded(f"{MOST_QUEUED} calls are waiting for the maths; try again shortly, or add replicas")
        _queue.append(ticket)
    try:
        ticket.wait()
        modules = len(sys.modules)
        deadline.give_way.set(ticket.give_way)
        yield
    finally:
        deadline.give_way.set(None)
        if len(sys.modules) > modules + _LARGE_IMPORT:
            garbage.settle()
        with _moved:
            _queue.remove(ticket)
            _moved.notify_all()
