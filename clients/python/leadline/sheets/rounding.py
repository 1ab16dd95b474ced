"""Whether a cell is a stored number that a spreadsheet has rounded, or another number."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

KEPT_DIGITS = 6  # a spreadsheet saves at least this many, unless someone formats the cell
_COARSE_SHARE = 0.01  # of a parameter's range: as far as rounding to a single digit may move it


def same(cell: Decimal | str, stored: float | str) -> bool:
    """Equal, but for the digits that a spreadsheet drops unasked."""
    if isinstance(cell, str) or isinstance(stored, str):
        return cell == stored
    gap = abs(float(cell) - stored)
    # Trailing zeros are dropped too, so 0.30000000000000004 comes back as 0.3.
    return gap <= 1e-9 * abs(stored) or (_digits(cell) >= KEPT_DIGITS and _is_rounded(cell, stored))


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
