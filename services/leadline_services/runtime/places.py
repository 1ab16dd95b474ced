"""A share of a server's threads. Calls that may last long get only a share, so that a report always finds a thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from leadline.errors import Overloaded


class Places:
    def __init__(self, count: int, refusal: str) -> None:
        """`refusal` follows "the server has 256"."""
        self._free = threading.Semaphore(count)
        self._refusal = f"the server has {count} {refusal}"

    @contextmanager
    def one(self) -> Iterator[None]:
        if not self._free.acquire(blocking=False):
            raise Overloaded(self._refusal)
        try:
            yield
        finally:
            self._free.release()
