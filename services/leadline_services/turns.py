"""A process does one piece of maths at a time.

Small tensor operations release the interpreter lock thousands of times a second, so calls that run together take
longer in total than one after another. More replicas, not more threads, give more throughput.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from leadline_services import deadline

_POLL_SECONDS = 0.1
_busy = threading.Lock()


@contextmanager
def take() -> Iterator[None]:
    while not _busy.acquire(timeout=_POLL_SECONDS):
        deadline.check()
    try:
        yield
    finally:
        _busy.release()
