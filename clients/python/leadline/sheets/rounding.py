"""Whether a cell is a stored number that a spreadsheet has rounded, or another number."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

_KEPT_DIGITS = 6  # a spreadsheet saves at least this many, unless someone formats the cell
_COARSE_SHARE = 0.05  # of a parameter's range: as far as a format that shows it in ten steps moves a value
_NUDGE = 1e-13  # relative; more than a float's own error, which would otherwise decide which way a half goes


def key(number: float) -> str:
    """The digits that a spreadsheet always keeps, with halves rounded up as it does."""
    return f"{number * (1 + _NUDGE) + 0.0:.{_KEPT_DIGITS - 1}e}"


def keys(cell: Decimal) -> list[str]:
    """The key of each number that may have been rounded to this cell: 1.234565 may have been 1.2345649."""
    own, lower = key(float(cell)), key(float(cell) * (1 - 2 * _NUDGE))
    return [own] if own == lower else [own, lower]


def same(cell: Decimal | str, stored: float | str) -> bool:
    """Equal, but for the digits that a spreadsheet drops unasked."""
    if isinstance(cell, str) or isinstance(stored, str):
        return cell == stored
    if abs(float(cell) - stored) <= 1e-9 * abs(stored):
        return True
    # Trailing zeros are dropped too, so 1.2300004e-05 comes back as 1.23E-05.
    return _is_rounded(cell, stored) if _digits(cell) >= _KEPT_DIGITS else key(float(cell)) == key(stored)


def same_setting(cell: Decimal | str, stored: float | str, parameter: Mapping[str, Any]) -> bool:
    """Also allows a cell that was formatted to few decimals, so long as it still points to the stored value."""
    if same(cell, stored):
        return True
    if isinstance(cell, str) or isinstance(stored, str) or not _is_rounded(cell, stored):
        return False
    gap = abs(float(cell) - stored)
    if "values" in parameter:
        return all(abs(float(cell) - level) > gap for level in parameter["values"] if level != stored)
    if "step" in parameter:
        return bool(gap < parameter["step"] / 2)
    return _digits(cell) > 1 or gap <= _COARSE_SHARE * (parameter["max"] - parameter["min"])


def _digits(cell: Decimal) -> int:
    return len(cell.as_tuple().digits)


def _is_rounded(cell: Decimal, stored: float) -> bool:
    half_of_last_place = Decimal("0.5").scaleb(int(cell.as_tuple().exponent))
    return abs(cell - Decimal(repr(stored))) <= half_of_last_place
