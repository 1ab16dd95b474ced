"""Whether anyone still waits for the call that this thread serves. Long work asks here, and needs no gRPC to."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Protocol

from leadline.errors import Cancelled


class Caller(Protocol):
    def is_active(self) -> bool: ...

    def time_remaining(self) -> float: ...

    def add_callback(self, callback: Callable[[], None]) -> bool: ...


caller: ContextVar[Caller | None] = ContextVar("caller", default=None)
# Set while this thread has the turn at the maths.
give_way: ContextVar[Callable[[], None] | None] = ContextVar("give_way", default=None)


def check() -> None:
    """Raises if the caller has hung up or its deadline has passed. Long maths lets other calls in here."""
    if share := give_way.get():
        share()
    require_caller()


def require_caller() -> None:
    waiting = caller.get()
    if waiting is not None and not waiting.is_active():
        raise Cancelled("the call was cancelled, or its deadline passed")


def remaining(at_most: float) -> float:
    """Seconds until the caller's deadline."""
    waiting = caller.get()
    return at_most if waiting is None else min(at_most, waiting.time_remaining())


def on_end(callback: Callable[[], object]) -> None:
    """Has `callback` called when the call ends, whether answered or cancelled."""
    waiting = caller.get()
    if waiting is not None and not waiting.add_callback(callback):  # type: ignore[arg-type]
        callback()
