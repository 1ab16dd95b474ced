"""Keeps text as text in a spreadsheet, by an apostrophe before what would be run, converted or trimmed."""

import re

_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # with their full-width forms
_LIKE_A_NUMBER_OR_DATE = re.compile(r"\.?[0-9][0-9.,:/%eE+ -]*")
_SAFE_INTEGER = re.compile(r"0|[1-9][0-9]{0,10}")  # a longer one is shown and saved as 1.23457E+11


def protect(text: str) -> str:
    return f"'{text}" if _at_risk(text) else text


def recover(cell: str) -> str:
    """Undoes `protect`. Any other cell loses the spaces around it."""
    if cell.startswith("'") and _at_risk(cell[1:]):
        return cell[1:]
    return cell.strip()


def _at_risk(text: str) -> bool:
    text = text.lstrip("'")  # text that looks protected is protected again, so that it comes back as it was
    if text.startswith(_FORMULA_STARTS) or text != text.strip():
        return True
    return bool(_LIKE_A_NUMBER_OR_DATE.fullmatch(text)) and not _SAFE_INTEGER.fullmatch(text)
