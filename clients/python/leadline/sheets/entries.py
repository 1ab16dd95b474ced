"""A table of trials, read against a campaign's names: what each row says, before any look at what is stored."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from leadline import files
from leadline.errors import InvalidArgument, quoted, unknown
from leadline.scalars import fold, nearly
from leadline.sheets import columns, headings, layout, reader, studies
from leadline.sheets.reader import Sheet
from leadline.values import CHECK_ORIGINS, TRIAL_STATES
from leadline.vocabulary import Vocabulary

Role = tuple[str, str]  # a column's kind, and its name in that kind
_KINDS = ("parameter", "result", "actual", "sd", "label", "own")
_ONLY_IN_EXPORTS = (layout.EXCLUDED, *layout.NOTES)


class Notice(UserWarning):
    """Something that an import did with a file, and that its owner may not expect."""


@dataclass(frozen=True)
class Entry:
    """One row. Its blank cells are left out."""

    path: Path
    line: int
    trial_id: int | None
    source: str  # the uid of the campaign that exported it, if one did
    parameters: dict[str, Decimal | str]
    results: dict[str, Decimal]
    state: str
    reason: str
    labels: dict[str, str]
    sds: dict[str, Decimal]
    actual: dict[str, Decimal | str]
    exclusion: str | None  # the reason, if it is excluded
    family: str

    def place(self, column: str = "") -> str:
        return files.place(self.path, self.line, column)


def read(
    path: Path,
    vocabulary: Vocabulary,
    ignore: Collection[str],
    rename: Mapping[str, str],
    decimal: str | None,
    replaced: columns.Replacements,
) -> list[Entry]:
    ignore = [ignore] if isinstance(ignore, str) else ignore
    family = [layout.FAMILY] if vocabulary.families else []
    own = (*family, layout.TRIAL, layout.STATE, layout.REASON, layout.SOURCE, *_ONLY_IN_EXPORTS)
    known: dict[str, Role] = {
        **{name: ("parameter", name) for name in vocabulary.parameters},
        **{name: ("result", name) for name in vocabulary.results},
        **{layout.heading(column, vocabulary): ("own", column) for column in own},
    }
    taken = {fold(name) for name in vocabulary.names}
    for kind, prefix, names in (
        ("actual", layout.ACTUAL, vocabulary.parameters),
        ("sd", layout.SD, vocabulary.results),
    ):
        for name in names:
            column = prefix + name
            known[layout.heading(column, vocabulary) if fold(column) in taken else column] = kind, name
    sheet = reader.read(path, [*known, *ignore, *rename])
    if is_study := studies.is_study(sheet):
        sheet = studies.translated(sheet, vocabulary.objectives, [*vocabulary.names, *ignore, *rename])
    roles = _roles(sheet, known, vocabulary, ignore, rename)
    cells = _cells(sheet, roles, vocabulary, decimal, replaced)
    entries, incomplete = [], []
    for row, line in enumerate(sheet.lines):
        said: dict[str, dict[str, Any]] = {kind: {} for kind in _KINDS}
        for at, (kind, name) in roles.items():
            if (cell := cells[at][row]) is not None:
                said[kind][name] = cell
        if is_study and not said["result"] and _lacks_parameters(said["parameter"], vocabulary):
            incomplete.append(str(line))
        # An exported check was run with other settings, so it must not pass for a result of the search.
        elif any(said.values()) and fold(said["own"].get("origin", "")) not in CHECK_ORIGINS:
            entries.append(
                _entry(sheet.path, line, said, _family(said, vocabulary, files.place(path, line, layout.FAMILY)))
            )
    if incomplete:
        lines = ", ".join(incomplete[:20]) + ", ..." * (len(incomplete) > 20)
        warnings.warn(f"left out trials with neither a result nor all their parameters: line {lines}", Notice, 3)
    return entries


def _lacks_parameters(given: Collection[str], vocabulary: Vocabulary) -> bool:
    return all(set(given) != set(names) for names in vocabulary.families.values() or [vocabulary.parameters])


def _roles(
    sheet: Sheet, known: dict[str, Role], vocabulary: Vocabulary, ignore: Collection[str], rename: Mapping[str, str]
) -> dict[int, Role]:
    place = files.place(sheet.path, sheet.header_line)
    present = {fold(name) for name in sheet.names}
    for name in rename:
        if fold(name) not in present:
            raise InvalidArgument(unknown("column to rename", name, sheet.names), field=place)
    ignored, renamed = {fold(name) for name in ignore}, {fold(old): new for old, new in rename.items()}
    by_folded = {fold(name): role for name, role in known.items()}
    is_export = any(by_folded.get(name) == ("own", layout.SOURCE) for name in present)
    names = {at: renamed.get(fold(name), name) for at, name in enumerate(sheet.names) if fold(name) not in ignored}
    descriptors = {each["name"] for held in vocabulary.parameters.values() for each in held.get("descriptors", ())}
    roles, others = {}, {}
    for at, name in zip(names, headings.declared([*names.values()], vocabulary, place), strict=True):
        role = known.get(name) or by_folded.get(fold(name)) or by_folded.get(fold(name).replace(": ", ":", 1))
        role = role or _label(name)
        if role is None and name in descriptors:  # the campaign holds these already
            continue
        if role is None or (role[0] == "own" and role[1] in _ONLY_IN_EXPORTS and not is_export):
            others[at] = name
        else:
            roles[at] = role
    numbering = {at: name for at, name in others.items() if headings.ID.fullmatch(fold(name))}
    roles |= {at: ("label", " ".join(name.split())) for at, name in numbering.items()}
    if strangers := [name for at, name in others.items() if at not in numbering]:
        offered = [name for name, (kind, own) in known.items() if kind != "own" or own not in _ONLY_IN_EXPORTS]
        more = f" Also unknown: {', '.join(map(quoted, strangers[1:20]))}." if strangers[1:] else ""
        remedy = "Use --ignore COLUMN, --rename COLUMN=NAME, or --rename COLUMN=label:NAME to keep it as a label."
        nearest = unknown("column", strangers[0], offered)
        raise InvalidArgument(f"{nearest}{'' if nearest.endswith('?') else '.'}{more} {remedy}", field=place)
    columns.require_distinct(sheet, roles)
    return roles


def _label(column: str) -> Role | None:
    prefix, colon, name = column.lstrip("_").partition(":")
    return ("label", name.strip()) if fold(prefix) + colon == layout.LABEL else None


def _cells(
    sheet: Sheet, roles: Mapping[int, Role], vocabulary: Vocabulary, decimal: str | None, replaced: columns.Replacements
) -> dict[int, Sequence[Decimal | str | None]]:
    numeric = [
        at
        for at, (kind, name) in roles.items()
        if (kind not in ("label", "own") and name not in vocabulary.choices) or (kind, name) == ("own", layout.TRIAL)
    ]
    cells: dict[int, Sequence[Decimal | str | None]] = {**columns.read_numbers(sheet, numeric, decimal, replaced)}
    for at, (kind, name) in roles.items():
        if at in cells:
            columns.require_scale(sheet, at, vocabulary.parameters.get(name, {}))
        else:
            is_choice = kind in ("parameter", "actual")
            texts = columns.read_choices(sheet, at, vocabulary.choices[name]) if is_choice else sheet.columns[at]
            cells[at] = [text or None for text in texts]
    return cells


def _family(said: Mapping[str, dict[str, Any]], vocabulary: Vocabulary, place: str) -> str:
    """Empty if the row does not say."""
    if not (written := said["own"].get(layout.FAMILY)):
        return ""
    name = next((name for name in vocabulary.families if fold(name) == fold(written)), written)
    if (name := nearly(name, vocabulary.families)) not in vocabulary.families:
        raise InvalidArgument(unknown("family", written, vocabulary.families), field=place)
    return name


def _entry(path: Path, line: int, said: Mapping[str, dict[str, Any]], family: str) -> Entry:
    own = said["own"]
    trial_id, reason = own.get(layout.TRIAL), own.get(layout.REASON, "")
    if trial_id is not None and trial_id != trial_id.to_integral_value():
        raise InvalidArgument(f"is {trial_id}; give a trial's id", field=files.place(path, line, layout.TRIAL))
    state = fold(own.get(layout.STATE, "pending"))
    if state not in TRIAL_STATES:
        raise InvalidArgument(unknown("state", state, TRIAL_STATES), field=files.place(path, line, layout.STATE))
    if state == "pending" and said["result"]:  # people fill in the results and leave the state
        state = "completed"
    if state == "pending" and reason:
        problem = "gives a reason but no end; write failed, lost or abandoned as its state"
        raise InvalidArgument(problem, field=files.place(path, line))
    if state == "pending" and said["actual"]:
        problem = "says what was run but not how it ended; add its results or its state, or clear the cell"
        raise InvalidArgument(problem, field=files.place(path, line, layout.ACTUAL + next(iter(said["actual"]))))
    for name in sorted(said["sd"].keys() - said["result"].keys()):
        problem = "has no result to go with; add that, or clear the cell"
        raise InvalidArgument(problem, field=files.place(path, line, layout.SD + name))
    mark, _, why = own.get(layout.EXCLUDED, "no").partition(":")
    if fold(mark) not in ("yes", "no"):
        raise InvalidArgument(f"is {quoted(mark)}; write yes or no", field=files.place(path, line, layout.EXCLUDED))
    return Entry(
        path=path,
        line=line,
        trial_id=None if trial_id is None else int(trial_id),
        source=own.get(layout.SOURCE, ""),
        parameters=said["parameter"],
        results=said["result"],
        state=state,
        reason=reason,
        labels=said["label"],
        sds=said["sd"],
        actual=said["actual"],
        exclusion=why.strip() if fold(mark) == "yes" else None,
        family=family,
    )
