"""Numbers as they are written around the world: 1234.5, 1234,5, 1,234.5, 1.234,5 and 1 234,5."""

import re
from decimal import Decimal

_FULL_WIDTH = {chr(ord(sign) + 0xFEE0): sign for sign in "0123456789+-."}  # as East Asian keyboards type them
_SPELLINGS = str.maketrans({"\u2212": "-", **dict.fromkeys("\u00a0\u202f\u2009\u2019'", " "), **_FULL_WIDTH})
_EXPONENT = r"(?:[eE][+-]?[0-9]{1,3})?"
_PLAIN = re.compile(rf"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}")
_AMBIGUOUS = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_GROUPS = {".": ", ", ",": ". "}  # what may part thousands, for each decimal mark
_PATTERNS = {
    mark: re.compile(
        rf"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}([{groups}])[0-9]{{3}}(?:\1[0-9]{{3}})*)(?:[{mark}][0-9]*)?"
        rf"|[{mark}][0-9]+){_EXPONENT}"
    )
    for mark, groups in _GROUPS.items()
}
MARKS = tuple(_GROUPS)


class Stored(str):
    """A workbook's number, written with a point. Unlike a number in a text, it has only one reading."""


def parse(cell: str, mark: str) -> Decimal | None:
    """The number, with as many digits as were written; None if it is not a number with this decimal mark."""
    if mark == "." and _PLAIN.fullmatch(cell):
        return Decimal(cell)
    cell = cell.translate(_SPELLINGS)
    if not (match := _PATTERNS[mark].fullmatch(cell)):
        return None
    return Decimal(cell.replace(match[1] or " ", "").replace(mark, "."))


def without_percent(cell: str) -> str:
    return cell.removesuffix("%").rstrip()


def is_numeral(cell: str) -> bool:
    return any(parse(without_percent(cell), mark) is not None for mark in MARKS)


def ambiguous_mark(cell: str) -> str | None:
    """The mark in a number such as 1.234 or 1,234, which may be a decimal mark or part thousands."""
    match = _AMBIGUOUS.fullmatch(cell.translate(_SPELLINGS))
    return match[1] if match else None
