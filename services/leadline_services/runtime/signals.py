"""Waiting to be told to stop."""

import signal
import threading

_POLL_SECONDS = 0.2


def listen() -> threading.Event:
    """An event that SIGTERM and SIGINT set."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    return stop


def wait(stop: threading.Event) -> None:
    """Any thread may get a signal, but Python runs its handler only once the main thread wakes."""
    while not stop.wait(_POLL_SECONDS):
        pass
