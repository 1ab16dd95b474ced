"""A process does one piece of maths at a time, in the order of asking.

Small tensor operations release the interpreter lock thousands of times a second, so calls that run together take
longer in total than one after another. More replicas, not more threads, give more throughput.
"""

import gc
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from leadline_services import deadline

_POLL_SECONDS = 0.1
_LARGE_IMPORT = 100  # modules
_queue: deque[object] = deque()
_moved = threading.Condition()


@contextmanager
def take() -> Iterator[None]:
    """Long work takes many short turns, so that others get in between."""
    ticket, modules = object(), len(sys.modules)
    try:
        with _moved:
            _queue.append(ticket)
            while not _moved.wait_for(lambda: _queue[0] is ticket, _POLL_SECONDS):
                deadline.check()
        modules = len(sys.modules)
        yield
    finally:
        if len(sys.modules) > modules + _LARGE_IMPORT:
            gc.collect()
            gc.freeze()  # or each full collection would walk all of torch, for longer than a suggestion takes
        with _moved:
            _queue.remove(ticket)
            _moved.notify_all()
