"""Bounds how many runs of a group run at once.

A coordinator may stall between reading its trials and starting their runs, so only this side can keep the bound.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from leadline.errors import InvalidArgument, ResourceExhausted
from leadline.v1.simulation_pb2 import StartRunRequest


class Slots:
    def __init__(self, unfinished: Callable[[str], set[str]]) -> None:
        self._unfinished = unfinished
        self._starting: list[str] = []
        self._lock = threading.Lock()

    @contextmanager
    def held(self, request: StartRunRequest) -> Iterator[None]:
        """Holds a slot until the executor knows the run."""
        group, slots = request.group, request.slots
        if slots < 0:
            raise InvalidArgument(f"is {slots}; give a number of runs, or 0 for no limit", field="slots")
        with self._lock:
            taken = self._unfinished(group) | {run_id for run_id in self._starting if run_id.startswith(group)}
            if 0 < slots <= len(taken) and request.id not in taken:
                raise ResourceExhausted(f"all {slots:,} slots are in use; wait for a run to end")
            self._starting.append(request.id)
        try:
            yield
        finally:
            with self._lock:
                self._starting.remove(request.id)
