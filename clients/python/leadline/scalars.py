"""A caller's values as the plain numbers and text that messages hold. NumPy's scalars work without importing it."""

import math
import numbers
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

from leadline.errors import InvalidArgument, quoted


@dataclass(frozen=True)
class Spelled:
    """A number or boolean in a file, with its spelling: as a choice or a name, 1.10 must not become 1.1."""

    value: float | bool
    text: str


def plain(value: Any) -> object:
    """What pandas or a NumPy mask marks as missing is None."""
    if (kind := type(value)) in (str, float, int):
        return value
    if isinstance(value, Spelled):
        return value.value
    if kind.__name__ in ("NAType", "NaTType"):
        return None
    if getattr(value, "shape", None) != ():
        return value
    if hasattr(kind, "mask") and value.mask:  # its item would be 0
        return None
    if kind.__name__ in ("datetime64", "timedelta64"):  # its item may be a count of nanoseconds
        return str(value)
    item = value.item()
    # Through text, so that a 32-bit 0.1 stays on a grid of tenths.
    return float(str(value)) if isinstance(item, float) and isinstance(value, numbers.Real) else item


def is_blank(value: object) -> bool:
    """Whether it is an empty cell of a table, which may also be NaN."""
    return (given := plain(value)) is None or (isinstance(given, float) and math.isnan(given))


def is_number(value: object) -> bool:
    value = plain(value)
    return isinstance(value, float | int | numbers.Real | Decimal) and not isinstance(value, bool)


def number(value: Any, field: str) -> float:
    if type(value) is float:
        return value
    if not is_number(value):
        raise wrong(value, "a number", field)
    try:
        return float(plain(value))  # type: ignore[arg-type]
    except OverflowError, ValueError:
        raise InvalidArgument("is too large, or no number; give a finite one", field=field) from None


def whole(value: object, field: str, bits: int = 32) -> int:
    given = plain(value)
    if isinstance(given, float) and given.is_integer():
        given = int(given)
    if isinstance(given, bool) or not isinstance(given, int):
        raise wrong(value, "a whole number", field)
    if abs(given) >= 2 ** (bits - 1):
        raise InvalidArgument(f"is too large; give a whole number below {2 ** (bits - 1):,}", field=field)
    return given


def boolean(value: object, field: str) -> bool:
    if not isinstance(given := plain(value), bool):
        raise wrong(value, "true or false", field)
    return given


def text(value: object, field: str) -> str:
    """Text as it is, and a number or boolean as it would be written."""
    given = value.text if isinstance(value, Spelled) else plain(value)
    if isinstance(given, bool):
        return str(given).lower()
    if not isinstance(given, str):
        if not is_number(given):
            raise wrong(value, "text", field)
        number(given, field)  # Python refuses to write a whole number of thousands of digits
        return str(given)
    try:
        given.encode()
    except UnicodeEncodeError:
        raise InvalidArgument(f"{quoted(given)} is not valid Unicode; type it again", field=field) from None
    return given


def choice(value: object, choices: Collection[str], field: str) -> str:
    """The choice that a value stands for: 2.0 for "2", and True for "True". Text is taken as it is."""
    written = text(value, field)
    return written if isinstance(value, str) else nearly(written, choices)


def nearly(written: str, choices: Collection[str]) -> str:
    """The one choice that is `written` once folded, or the same number spelt otherwise; else `written`."""
    if written in choices:
        return written
    matches = _by_meaning(frozenset(choices)).get(_meaning(written), [])
    return matches[0] if len(matches) == 1 else written


@lru_cache(64)  # it is asked for each row of a table
def _by_meaning(choices: frozenset[str]) -> dict[float | str, list[str]]:
    found: dict[float | str, list[str]] = {}
    for option in choices:
        found.setdefault(_meaning(option), []).append(option)
    return found


def _meaning(written: str) -> float | str:
    try:
        return float(written)
    except ValueError:
        return fold(written)


def fold(name: str) -> str:
    """A name without what people and their keyboards vary: letter case, spacing and how an accent is composed."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def pairs(mapping: Any, field: str) -> Iterable[tuple[str, Any]]:
    """The items of a dict, or of anything like one. None has none."""
    if mapping is None:
        return ()
    if not hasattr(mapping, "items"):
        raise wrong(mapping, "a mapping of names to values", field)
    # The items of a Series would turn a 32-bit 0.3 into 0.30000001192092896, which is on no grid.
    items = zip(mapping.index, mapping.array, strict=True) if hasattr(type(mapping), "array") else mapping.items()
    return ((text(name, field), value) for name, value in items)


def each(given: Any, field: str) -> Iterable[Any]:
    """The items of a list, or of anything like one. A single text or number stands for a list of one."""
    if isinstance(plain(given), str) or is_number(given):
        return [given]
    if isinstance(given, bytes) or not isinstance(given, Iterable):
        raise wrong(given, "a list", field)
    return given


def rows(given: Any, field: str) -> Iterable[Any]:
    """The settings of a list, or of a DataFrame."""
    if hasattr(given, "columns") and hasattr(given, "iloc"):  # by column, so that each keeps its type
        cells = zip(*(column.array for _, column in given.items()), strict=True)
        return (dict(zip(given.columns, row, strict=True)) for row in cells)
    if hasattr(given, "items"):
        raise wrong(given, "a list of settings", field)
    return each(given, field)


def wrong(value: object, wanted: str, field: str) -> InvalidArgument:
    if plain(value) is None:
        found = "empty"
    elif isinstance(value, str):
        found = f"the text {quoted(value)}"
    elif isinstance(plain(value), bool) or is_number(value):
        found = quoted(text(value, field))[1:-1]
    else:
        found = "a mapping" if isinstance(value, Mapping) else f"a {type(value).__name__}"
    return InvalidArgument(f"is {found}; give {wanted}", field=field)
