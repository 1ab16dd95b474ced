"""Keeps Python's garbage collector off libraries, where it finds nothing. Only for Leadline's own processes."""

import gc

_USUAL = gc.get_threshold()
_WHILE_IMPORTING = 100_000  # new objects between collections


def expect_imports() -> None:
    """Collecting at the usual rate takes a quarter of the time of a large import."""
    gc.set_threshold(_WHILE_IMPORTING)


def settle() -> None:
    """Back to the usual rate, without what is loaded now: walking that would hold up a call, or the exit."""
    gc.freeze()
    gc.set_threshold(*_USUAL)
