"""HTML for a notebook. All text passes through `_cell`, which escapes it."""

import dataclasses
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

_MOST_ROWS = 60
# Keeps Jupyter and MathJax from typesetting what lies between two dollar signs.
_TABLE = '<table class="tex2jax_ignore mathjax_ignore">'


class Shown:
    """Gives a dataclass a table of its fields."""

    def _repr_html_(self) -> str:
        return html(self)


def html(value: Any) -> str:
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}
    if not isinstance(value, Mapping):
        return _cell(value)
    filled = [(name, each) for name, each in value.items() if not _is_blank(each)]
    rows = [f"<tr><th>{_cell(name)}</th><td>{html(each)}</td></tr>" for name, each in filled[:_MOST_ROWS]]
    return f"{_TABLE}{''.join(rows)}</table>{_rest(len(filled))}"


def trials(listed: Sequence[Any]) -> str:
    """A row for each trial, with the columns that any of them fills."""
    rows = [
        {
            ("", "trial"): trial.id,
            ("", "state"): trial.state + (", excluded" if trial.excluded else ""),
            ("", "family"): trial.family,
            **{(group, name): value for group in _GROUPS for name, value in getattr(trial, group).items()},
            ("reason", "reason"): trial.reason,
        }
        for trial in listed[:_MOST_ROWS]
    ]
    filled = dict.fromkeys(key for row in rows for key, value in row.items() if value != "")
    columns = sorted(filled, key=lambda key: ["", *_GROUPS, "reason"].index(key[0]))
    body = [[row.get(column, "") for column in columns] for row in rows]
    return _grid([_GROUPS.get(group, "") + name for group, name in columns], body) + _rest(len(listed))


_GROUPS = {"parameters": "", "actual": "actual:", "results": "", "sds": "sd:", "labels": "label:"}


def _grid(heads: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    head = "".join(f"<th>{_cell(name)}</th>" for name in heads)
    body = "".join(f"<tr>{''.join(f'<td>{html(value)}</td>' for value in row)}</tr>" for row in rows)
    return f"{_TABLE}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _cell(value: Any) -> str:
    if not isinstance(value, list):
        return escape(f"{value:.6g}" if isinstance(value, float) else str(value))
    shown = value[:_MOST_ROWS]
    if shown and all(isinstance(each, Mapping) for each in shown):
        heads = list(dict.fromkeys(key for each in shown for key in each))
        return _grid(heads, [[each.get(key, "") for key in heads] for each in shown]) + _rest(len(value))
    return ", ".join(map(html, shown)) + _rest(len(value))


def _is_blank(value: Any) -> bool:
    return value is None or value is False or (isinstance(value, str | list | dict) and not value)


def _rest(count: int) -> str:
    return f"<p>and {count - _MOST_ROWS:,} more</p>" if count > _MOST_ROWS else ""
