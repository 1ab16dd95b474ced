"""The caller of work that the coordinator does by itself."""

import math
import threading
from collections.abc import Callable


class Caller:
    """Stands for a caller during one piece of work, so that stopping cancels the calls that it makes."""

    def __init__(self, stopping: threading.Event) -> None:
        self._stopping = stopping
        self._callbacks: list[Callable[[], None]] = []

    def is_active(self) -> bool:
        return not self._stopping.is_set()

    def time_remaining(self) -> float:
        return math.inf

    def add_callback(self, callback: Callable[[], None]) -> bool:
        self._callbacks.append(callback)
        return self.is_active()

    def hang_up(self) -> None:
        for callback in self._callbacks:
            callback()
