"""A study that Optuna exported with `trials_dataframe().to_csv`, as a sheet with Leadline's columns."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress

from leadline.scalars import fold
from leadline.sheets import layout
from leadline.sheets.reader import Sheet

PARAMETER = "params_"
VALUE = re.compile(r"values?(?:_(.+))?")  # value, values_0, or values_NAME after `set_metric_names`
_ENDS = {
    "COMPLETE": ("completed", ""),
    "FAIL": ("failed", ""),
    "PRUNED": ("abandoned", "pruned"),
    "RUNNING": ("pending", ""),
    "WAITING": ("pending", ""),
}
_OWN = (layout.TRIAL, layout.STATE, layout.REASON, layout.FAMILY)


def is_study(sheet: Sheet) -> bool:
    has_names = layout.STATE in sheet.names and any(name.startswith(PARAMETER) for name in sheet.names)
    return has_names and {state.upper() for state in sheet.columns[sheet.names.index(layout.STATE)]} <= _ENDS.keys()


def translated(sheet: Sheet, objectives: Sequence[str] = (), untouched: Collection[str] = ()) -> Sheet:
    """The columns stay in their places, and those in `untouched` keep their names. What has no other place is a label.

    Values without a name of their own are taken to be the `objectives`, in order, if there are as many.
    """
    values = [at for at, name in enumerate(sheet.names) if VALUE.fullmatch(name)]
    state_at, names, columns = sheet.names.index(layout.STATE), _names(sheet, objectives, untouched), [*sheet.columns]
    ends = [_ENDS[state.upper()] for state in columns[state_at]]
    for row, (state, _) in enumerate(ends):
        if state == "completed" and any(columns[at][row].lstrip("-") == "inf" for at in values):
            ends[row] = "failed", "its value is infinite"
    for at in values:  # a pruned trial has its last intermediate value, which must not pass for a result
        cells = [(cell, state == "completed") for cell, (state, _) in zip(columns[at], ends, strict=True)]
        columns[at] = [cell if final else "" for cell, final in cells]
        if any(unfinished := ["" if final else cell for cell, final in cells]):
            names.append(f"{layout.LABEL}last_{sheet.names[at]}")
            columns.append(unfinished)
    columns[state_at] = [state for state, _ in ends]
    return replace(sheet, names=[*names, layout.REASON], columns=[*columns, [reason for _, reason in ends]])


def _names(sheet: Sheet, objectives: Sequence[str], untouched: Collection[str]) -> list[str]:
    values = {name: match[1] or "" for name in sheet.names if (match := VALUE.fullmatch(name))}
    short = {name: own if own and not own.isdecimal() else name for name, own in values.items()}
    if len(values) == len(objectives) and all(name == own and name not in objectives for name, own in short.items()):
        short = dict(zip(values, objectives, strict=True))
    taken, kept = {*_OWN, *map(fold, short.values())}, {layout.STATE, *map(fold, untouched)}
    for name in sheet.names:
        if name.startswith(PARAMETER):
            own = name.removeprefix(PARAMETER)
            short[name] = name if fold(own) in taken else own
    return [name if fold(name) in kept else short.get(name, layout.LABEL + name) for name in sheet.names]


def completed(study: Sheet, objectives: Sequence[str], untouched: Collection[str]) -> Sheet:
    """Just the trials that completed, as a plain table: the parameters, and then the values."""
    sheet = translated(study, objectives, untouched)
    rows = [state == "completed" for state in sheet.columns[sheet.names.index(layout.STATE)]]
    kept = [at for at, name in enumerate(sheet.names) if name not in _OWN and not name.startswith(layout.LABEL)]
    kept.sort(key=lambda at: not study.names[at].startswith(PARAMETER))
    names, columns = [sheet.names[at] for at in kept], [list(compress(sheet.columns[at], rows)) for at in kept]
    return replace(sheet, names=names, lines=list(compress(sheet.lines, rows)), columns=columns)
