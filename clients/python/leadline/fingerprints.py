"""A short text that changes when a function does."""

import functools
import hashlib
import inspect
from collections.abc import Iterator
from types import CodeType
from typing import Any


def fingerprint(function: object) -> str:
    """Covers its code, its defaults, and the numbers, texts, tuples and functions of its module that it names."""
    return hashlib.sha256(repr(list(_parts(function, set()))).encode()).hexdigest()[:12]


def _parts(thing: Any, seen: set[object]) -> Iterator[object]:
    if isinstance(thing, int | float | complex | str | bytes | None):
        yield thing
    elif isinstance(thing, frozenset):
        yield sorted(map(repr, thing))
    elif isinstance(thing, tuple):
        yield [list(_parts(each, seen)) for each in thing]
    elif isinstance(thing, CodeType):
        yield from _parts((thing.co_code, thing.co_names, thing.co_consts), seen)
    elif isinstance(thing, functools.partial):
        yield from _parts((thing.func, thing.args, tuple(thing.keywords.items())), seen)
    elif inspect.ismethod(thing):
        yield from _parts(thing.__func__, seen)
    elif inspect.isfunction(thing):
        if thing not in seen:
            seen.add(thing)
            named = [thing.__globals__.get(name) for name in _names(thing.__code__)]
            own = [each for each in named if getattr(each, "__module__", thing.__module__) == thing.__module__]
            enclosed = inspect.getclosurevars(thing).nonlocals.values()
            defaults = (thing.__defaults__, tuple((thing.__kwdefaults__ or {}).items()))
            yield from _parts((thing.__code__, defaults, *own, *enclosed), seen)
    elif callable(thing) and inspect.isfunction(call := getattr(thing, "__wrapped__", type(thing).__call__)):
        yield from _parts(call, seen)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)
