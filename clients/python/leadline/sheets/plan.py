"""What the rows of a file change in a campaign, worked out so that handing a file in twice counts nothing twice."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from itertools import islice, product
from typing import Any

from leadline.errors import Error, InvalidArgument, NotFound
from leadline.scalars import fold
from leadline.sheets import layout, rounding
from leadline.sheets.entries import Entry
from leadline.values import Event, ImportSummary, NewTrial, Report, Trial
from leadline.vocabulary import Vocabulary

_ROW_FIELD = re.compile(r"(reports|additions)\[(\d+)\]\.?(?:(?:parameters|results)\.)?(.*)")
_ADD_AS_NEW = "to add the rows as new trials, use --ignore trial"
_MOST_KEYS = 256  # tried for one row; each cell that ends on a half doubles them


class Plan:
    """The reports and additions for one ReportTrials call. `events` is called only if the past is needed."""

    def __init__(
        self,
        entries: Sequence[Entry],
        vocabulary: Vocabulary,
        uid: str,
        trials: Sequence[Trial],
        events: Callable[[], Sequence[Event]],
        *,
        correct: bool,
        again: bool,
    ) -> None:
        self.reports: list[Report] = []
        self.additions: list[NewTrial] = []
        self._entries: dict[str, list[Entry]] = {"reports": [], "additions": []}
        self._known = self._unfilled = 0
        self._vocabulary, self._events, self._correct = vocabulary, events, correct
        unclaimed = {trial.id: trial for trial in trials}
        lines: dict[int, int] = {}
        loose = []
        for entry in _with_stored_label_names(entries, trials):
            if entry.trial_id is None or entry.source not in ("", uid):
                loose.append(entry)
            elif (first := lines.setdefault(entry.trial_id, entry.line)) != entry.line:
                raise InvalidArgument(
                    f"trial {entry.trial_id} is also on line {first}; give it once", field=entry.place()
                )
            else:
                self._report(entry, self._checked(entry, unclaimed.pop(entry.trial_id, None)))
        self._add(loose, [] if again else list(unclaimed.values()))
        # Two imports of one file at once make the same plan, and so share a request id and have one effect.
        content = repr((uid, len(trials), self.reports, self.additions))
        self.id = f"import-{hashlib.sha256(content.encode()).hexdigest()}" if self.additions and not again else None

    def summary(self, stored: list[Trial]) -> ImportSummary:
        return ImportSummary(stored[: len(self.reports)], stored[len(self.reports) :], self._known, self._unfilled)

    @contextmanager
    def naming_lines(self) -> Iterator[None]:
        """Puts the server's error in a file's terms: `reports[3].results.yield` becomes a line and a column."""
        try:
            yield
        except Error as error:
            if match := _ROW_FIELD.fullmatch(error.field):
                error.field = self._entries[match[1]][int(match[2])].place(match[3])
                error.problem = error.problem.replace("send a correction", "use `leadline import --correct`")
            raise

    def _checked(self, entry: Entry, trial: Trial | None) -> Trial:
        if trial is None:
            raise NotFound(f"the campaign has no trial {entry.trial_id}; {_ADD_AS_NEW}", field=entry.place())
        if entry.family not in ("", trial.family):
            problem = f"is {entry.family}, but trial {trial.id} is of {trial.family}; check that the file belongs here"
            raise InvalidArgument(problem, field=entry.place(layout.FAMILY))
        declared = self._vocabulary.parameters_of(trial.family)
        for name, cell in entry.parameters.items():
            if name not in trial.parameters:
                problem = f"is {cell}, but trial {trial.id} has no such parameter in its family; clear the cell"
                raise InvalidArgument(problem, field=entry.place(name))
            if not rounding.same_setting(cell, stored := trial.parameters[name], declared[name]):
                problem = (
                    f"is {cell}, but trial {trial.id} has {stored}; check that the file belongs to this campaign "
                    f"and shows enough decimals. If this was really run, put it in a column {layout.ACTUAL}{name}"
                )
                raise InvalidArgument(problem, field=entry.place(name))
        return trial

    def _report(self, entry: Entry, trial: Trial) -> None:
        if entry.state == "pending":
            self._unfilled += trial.state == "pending"
            self._known += trial.state != "pending"
            return
        results, sds = _values(entry.results, trial.results), _values(entry.sds, trial.sds)
        actual = _values(entry.actual, trial.actual)
        new_reason = self._correct and entry.state != "completed" and entry.reason != trial.reason
        new_values = not (_says(entry, trial) and entry.labels.items() <= trial.labels.items())
        if new_values or new_reason:
            self.reports.append(
                Report(trial.id, results, entry.state, entry.reason, entry.labels, self._correct, sds, actual)
            )
            self._entries["reports"].append(entry)
        else:
            self._known += 1

    def _add(self, entries: Sequence[Entry], trials: Sequence[Trial]) -> None:
        """Each stored trial accounts for one row at most, so replicates within a file are all kept."""
        by_setting = defaultdict(list)
        for trial in trials if entries else ():
            by_setting[self._key(trial.parameters)].append(trial)
        alike = [
            next(filter(None, map(by_setting.get, self._keys(entry))), []) if by_setting else [] for entry in entries
        ]
        # Rows that are stored as they stand take their trials first, before others can claim those by a looser test.
        left = [pair for pair in zip(entries, alike, strict=True) if not _claim(*pair, _says)]
        left = [pair for pair in left if not _claim(*pair, self._was_stored)]
        self._known += len(entries) - len(left)
        for entry, candidates in left:
            if earlier := _claim(entry, candidates, _fills_in):
                self._report(entry, earlier)
            else:
                self.additions.append(_new_trial(entry))
                self._entries["additions"].append(entry)

    def _key(self, setting: Mapping[str, float | str]) -> tuple[object, ...]:
        values = map(setting.get, self._vocabulary.parameters)
        return tuple(value if value is None or isinstance(value, str) else rounding.key(value) for value in values)

    def _keys(self, entry: Entry) -> Iterator[tuple[object, ...]]:
        cells = map(entry.parameters.get, self._vocabulary.parameters)
        options = (rounding.keys(cell) if isinstance(cell, Decimal) else [cell] for cell in cells)
        return islice(product(*options), _MOST_KEYS)

    def _was_stored(self, entry: Entry, trial: Trial) -> bool:
        """Whether the row shows the trial as it was before a report or a correction."""
        return any(_says(entry, event) for event in self._histories[trial.id])

    @cached_property
    def _histories(self) -> dict[int | None, list[Event]]:
        histories = defaultdict(list)
        for event in self._events():
            histories[event.trial_id].append(event)
        return histories


def _with_stored_label_names(entries: Sequence[Entry], trials: Sequence[Trial]) -> Iterator[Entry]:
    """A header retyped as LABEL:PLATE still means the label plate."""
    stored = {name for trial in trials for name in trial.labels}
    by_folded = {fold(name): name for name in sorted(stored)}
    written = {name for entry in entries for name in entry.labels}
    meant = {name: by_folded.get(fold(name), name) for name in written - stored}
    for entry in entries:
        yield replace(entry, labels={meant.get(name, name): value for name, value in entry.labels.items()})


def _values(cells: Mapping[str, Decimal | str], stored: Mapping[str, float | str]) -> dict[str, Any]:
    """A cell that is a stored value but for a spreadsheet's rounding stands for that value."""
    return {
        name: stored[name] if _holds(stored, {name: cell}) else cell if isinstance(cell, str) else float(cell)
        for name, cell in cells.items()
    }


def _new_trial(entry: Entry) -> NewTrial:
    return NewTrial(
        parameters=_values(entry.parameters, {}),
        results=_values(entry.results, {}),
        state=entry.state,
        reason=entry.reason,
        labels=entry.labels,
        sds=_values(entry.sds, {}),
        actual=_values(entry.actual, {}),
        excluded=entry.exclusion is not None,
        exclusion_reason=entry.exclusion or "",
        family=entry.family,
    )


def _claim(entry: Entry, candidates: list[Trial], test: Callable[[Entry, Trial], bool]) -> Trial | None:
    for at, trial in enumerate(candidates):
        if test(entry, trial) and _may_be(entry, trial):
            return candidates.pop(at)
    return None


def _may_be(entry: Entry, trial: Trial) -> bool:
    """Another plate or well means another experiment, except in an export, where a label may just have changed."""
    same_labels = all(trial.labels.get(name, value) == value for name, value in entry.labels.items())
    same_family = entry.family in ("", trial.family)
    return same_family and (same_labels or bool(entry.source)) and _holds(trial.parameters, entry.parameters)


def _says(entry: Entry, stored: Trial | Event) -> bool:
    same_results = entry.state == stored.state and _holds(stored.results, entry.results)
    return same_results and _holds(stored.sds, entry.sds) and _holds(stored.actual, entry.actual)


def _fills_in(entry: Entry, trial: Trial) -> bool:
    """Whether the row is a fuller version of one that an earlier import added."""
    if trial.origin not in ("added", "imported"):
        return False
    if trial.state == "pending":
        return True
    stated = (entry.results, trial.results), (entry.sds, trial.sds), (entry.actual, trial.actual)
    return trial.state == entry.state == "completed" and all(_covers(cells, stored) for cells, stored in stated)


def _covers(cells: Mapping[str, Decimal | str], stored: Mapping[str, float | str]) -> bool:
    return all(name in cells and rounding.same(cells[name], value) for name, value in stored.items())


def _holds(stored: Mapping[str, float | str], cells: Mapping[str, Decimal | str]) -> bool:
    return all(name in stored and rounding.same(cell, stored[name]) for name, cell in cells.items())
