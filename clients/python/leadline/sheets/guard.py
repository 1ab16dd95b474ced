"""Keeps text as text in a spreadsheet, by an apostrophe before what would be run, converted or trimmed."""

import re

_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # with their full-width forms
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|t|(?:tem|o|em)ber)?"
_LIKE_A_NUMBER_OR_DATE = re.compile(
    rf"\.?[0-9][0-9.,:/%e+ -]*|[0-9]+[ ./-]*{_MONTH}[ ./-]*[0-9]*|{_MONTH}[ ./-]*[0-9]+", re.IGNORECASE
)
_SAFE_INTEGER = re.compile(r"0|[1-9][0-9]{0,10}")  # a longer one is shown and saved as 1.23457E+11
# A spreadsheet that expects another separator overlooks the quotes, and starts a cell after each of these.
_INNER_START = r"(?<=[;\t\r\n])"
_FORMULA_FOLLOWS = rf"""(?=['" ]*[{re.escape("".join(_FORMULA_STARTS))}])"""
_INNER_FORMULA = re.compile(_INNER_START + _FORMULA_FOLLOWS)
_INNER_APOSTROPHE = re.compile(f"{_INNER_START}'{_FORMULA_FOLLOWS}")


def protect(text: str) -> str:
    return "'" * _at_risk(text) + _INNER_FORMULA.sub("'", text)


def recover(cell: str) -> str:
    """Undoes `protect`. Any other cell loses the spaces around it."""
    if "'" not in cell:
        return cell.strip()
    cell = _INNER_APOSTROPHE.sub("", cell)
    return cell[1:] if cell.startswith("'") and _at_risk(cell[1:]) else cell.strip()


def _at_risk(text: str) -> bool:
    text = text.lstrip("'")  # text that looks protected is protected again, so that it comes back as it was
    if text.startswith(_FORMULA_STARTS) or text != text.strip():
        return True
    return bool(_LIKE_A_NUMBER_OR_DATE.fullmatch(text)) and not _SAFE_INTEGER.fullmatch(text)
