"""A process does one piece of maths at a time.

Small tensor operations release the interpreter lock thousands of times a second, so calls that run together take
longer in total than one after another. More replicas, not more threads, give more throughput.
"""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from leadline_services import deadline

_POLL_SECONDS = 0.1
_LARGE_IMPORT = 100  # modules
_busy = threading.Lock()


@contextmanager
def take() -> Iterator[None]:
    while not _busy.acquire(timeout=_POLL_SECONDS):
        deadline.check()
    modules = len(sys.modules)
    try:
        yield
    finally:
        if len(sys.modules) > modules + _LARGE_IMPORT:
            gc.collect()
            gc.freeze()  # or each full collection would walk all of torch, for longer than a suggestion takes
        _busy.release()
