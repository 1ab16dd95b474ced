"""Checks on single fields that every service makes in the same way."""

import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from leadline import limits
from leadline.errors import InvalidArgument, quoted


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """Names the field in any refusal from within."""
    try:
        yield
    except InvalidArgument as error:
        error.field = field
        raise


def number(value: float, field: str) -> float:
    if not abs(value) <= limits.MAGNITUDE:
        raise InvalidArgument(f"is {value}; give a finite number within ±{limits.MAGNITUDE:g}", field=field)
    return value + 0.0  # -0.0 becomes 0.0


def text(value: str, field: str, longest: int) -> str:
    limits.at_most(len(value), longest, "characters", field)
    if "\0" in value:
        raise InvalidArgument("holds a NUL character; remove it", field=field)
    return value


def name(value: str, field: str, longest: int = limits.NAME_LENGTH) -> str:
    """Text that people will type again, or match against a spreadsheet's cell."""
    text(value, field, longest)
    if not value:
        raise InvalidArgument("is empty; give a name", field=field)
    if value != value.strip() or any(unicodedata.category(character) == "Cc" for character in value):
        raise InvalidArgument(f"{quoted(value)} has a control character or a space at one end; remove it", field=field)
    return value


def distinct(names: Iterable[tuple[str, str]]) -> None:
    """Refuses two (name, field) pairs whose names differ in letter case at most."""
    seen: dict[str, str] = {}
    for candidate, field in names:
        if earlier := seen.get(candidate.casefold()):
            raise InvalidArgument(f"{quoted(candidate)} is already used by {earlier}; rename one", field=field)
        seen[candidate.casefold()] = field
