"""Lets one thread end the calls that another is waiting on. The asyncio client cancels by it."""

from contextvars import ContextVar
from typing import Any

from leadline.errors import Cancelled


class Interruption:
    def __init__(self) -> None:
        self.requested = False
        self.call: Any = None  # the gRPC call in flight

    def request(self) -> None:
        # Each side writes its own field before it reads the other's, so one of them always cancels.
        self.requested = True
        if self.call is not None:
            self.call.cancel()


current: ContextVar[Interruption | None] = ContextVar("interruption", default=None)


def check() -> None:
    if (interruption := current.get()) and interruption.requested:
        raise Cancelled("the call was cancelled")


def cancellable[Call](call: Call) -> Call:
    """Puts a gRPC future or stream under the current interruption, if there is one."""
    if interruption := current.get():
        interruption.call = call
        if interruption.requested:
            interruption.request()
    return call
