"""A campaign's trials as arrays and tables, for the services that model them."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from leadline.v1 import model_pb2, surrogate_pb2
from leadline_services import catalogue, tables
from leadline_services.coordinator.records.lifecycle import State, Trial
from leadline_services.coordinator.spec.definition import Definition
from leadline_services.coordinator.spec.families import Family
from leadline_services.coordinator.store.ledger import Ledger
from leadline_services.objectives import Indices
from leadline_services.parameters import Array
from leadline_services.space import Mask, Setting

FEWEST_TO_MODEL = 2
_CACHE_BYTES = 2**30  # holds a campaign that is at every limit
_LEAST_ENTRY_BYTES = 2**20  # an entry keeps its definition alive too
_STATE_NUMBERS = {state.value: number for number, state in enumerate(State)}


@dataclass(frozen=True)
class Evidence:
    """One family's trials in order of id, without checks."""

    definition: Definition
    family: Family
    ids: Indices  # [n]
    planned: Array  # [n, parameters]
    actual: Array  # [n, parameters]: as planned, except where a report said otherwise
    states: NDArray[np.int8]  # [n]
    excluded: Mask  # [n]
    results: Array  # [n, results], NaN where missing
    sds: Array  # [n, results], NaN where not stated

    @staticmethod
    def none(definition: Definition, family: Family) -> Evidence:
        rows, results = np.empty((0, len(family.space))), np.empty((0, len(definition.results)))
        ids, states, excluded = np.empty(0, np.intp), np.empty(0, np.int8), np.empty(0, bool)
        return Evidence(definition, family, ids, rows, rows, states, excluded, results, results)

    def updated(self, new: Mapping[int, Setting], standings: Sequence[Sequence[Any]]) -> Evidence:
        """`standings` are as the ledger gives them. A trial's planned setting never changes."""
        space, names = self.family.space, self.definition.results
        ids, planned = self.ids, self.planned
        if new:
            ids, planned = np.append(ids, list(new)), np.concatenate([planned, space.rows(list(new.values()))])
        changing = self.actual, self.states, self.excluded, self.results, self.sds
        actual, states, excluded, results, sds = (_lengthened(array, len(ids)) for array in changing)
        positions = ids.searchsorted([standing[1] for standing in standings]).tolist()
        for at, (_, _, state, measured, stated, run, exclusion) in zip(positions, standings, strict=True):
            states[at], excluded[at] = _STATE_NUMBERS[state], exclusion is not None
            results[at] = [measured.get(name, np.nan) for name in names]
            sds[at] = [stated.get(name, np.nan) for name in names] if stated else np.nan
            actual[at] = planned[at]
            if run:
                cells = zip(space.parameters, planned[at], strict=True)
                actual[at] = [p.cell(run[p.name]) if p.name in run else cell for p, cell in cells]
        return Evidence(self.definition, self.family, ids, planned, actual, states, excluded, results, sds)

    def in_state(self, state: State) -> Mask:
        return np.asarray(self.states == _STATE_NUMBERS[state])

    def teaching(self, state: State) -> Mask:
        return self.in_state(state) & ~self.excluded

    def values(self, name: str) -> Array:
        return self.results[:, self.definition.result_columns[name]]

    def stated_sds(self, name: str) -> Array:
        return self.sds[:, self.definition.result_columns[name]]

    def measured(self, name: str) -> int:
        """How many measurements of a result the model may learn from."""
        return int(np.isfinite(self.values(name)[~self.excluded]).sum())

    def has_stated_noise(self, name: str) -> bool:
        return bool((self.stated_sds(name)[~self.excluded] > 0).any())

    def can_predict(self, results: Sequence[str]) -> bool:
        together = sum(map(self.measured, self.family.governed)) if set(results) & set(self.family.governed) else 0
        return max(together, *map(self.measured, results)) >= FEWEST_TO_MODEL

    def fit_request(self, results: Sequence[str], prior: model_pb2.Prior | None = None) -> surrogate_pb2.FitRequest:
        """Asks for a model of what was really run."""
        spec, space = self.definition.spec, self.family.space
        completed, failed = self.teaching(State.COMPLETED), self.teaching(State.FAILED)
        results = list(dict.fromkeys([*results, *self.family.governed, *(self.definition.decisive if prior else ())]))
        columns = {name: self.values(name)[completed] for name in results}
        sds = {name: self.stated_sds(name)[completed] for name in results}
        request = surrogate_pb2.FitRequest(
            space=self.family.message,
            data=tables.write(space, self.actual[completed], columns, sds),
            failed=tables.write(space, self.actual[failed]) if failed.any() else None,
            objectives=spec.objectives,
            physics=self.family.physics,
            prior=prior,
        )
        # The physics or the sources may say nothing of this family.
        request.kind = spec.model if catalogue.is_usable(spec.model, request) else catalogue.DEFAULT_MODEL
        return request


def _lengthened(array: NDArray[Any], count: int) -> NDArray[Any]:
    """A copy with room for more trials, each of which has an event that fills it in."""
    return np.concatenate([array, np.empty((count - len(array), *array.shape[1:]), array.dtype)])


@dataclass(frozen=True)
class Dossier:
    """The evidence of every family."""

    definition: Definition
    families: Mapping[str, Evidence]
    revision: int
    last_event: int = 0
    last_trial: int = 0

    def __iter__(self) -> Iterator[Evidence]:
        return iter(self.families.values())

    @staticmethod
    def none(ledger: Ledger) -> Dossier:
        definition = ledger.definition
        families = {name: Evidence.none(definition, family) for name, family in definition.families.items()}
        return Dossier(definition, families, ledger.campaign.revision)

    def caught_up(self, ledger: Ledger) -> Dossier:
        """Reads only the trials that changed since."""
        last_event, last_trial = ledger.campaign.last_event, sum(ledger.campaign.counts.values())
        if self.last_event == last_event:
            return self
        new = ledger.settings(after=self.last_trial) if last_trial > self.last_trial else []
        families = self._updated(new, ledger.standings(since_event=self.last_event))
        return Dossier(self.definition, families, self.revision, last_event, last_trial)

    def supposing(self, trials: Sequence[Trial]) -> Dossier:
        """With trials that are not stored yet, whose ids are later than any here."""
        new = [(trial.family, trial.id, trial.parameters) for trial in trials]
        standings = [(t.family, t.id, t.state, t.results, t.sds, t.actual, t.exclusion) for t in trials]
        return replace(self, families=self._updated(new, standings))

    def _updated(self, new: Iterable[Sequence[Any]], standings: Iterable[Sequence[Any]]) -> dict[str, Evidence]:
        settings: defaultdict[str, dict[int, Setting]] = defaultdict(dict)
        changed = defaultdict(list)
        for name, trial_id, setting in new:
            settings[name][trial_id] = setting
        for standing in standings:
            changed[standing[0]].append(standing)
        return {
            **self.families,
            **{name: self.families[name].updated(settings[name], changed[name]) for name in changed},
        }


_latest: LRUCache[str, Dossier] = LRUCache(
    _CACHE_BYTES,
    getsizeof=lambda dossier: _LEAST_ENTRY_BYTES + 2 * sum(e.planned.nbytes + e.results.nbytes for e in dossier),
)
_latest_lock = threading.Lock()


def gather(ledger: Ledger, *, keep: bool = True) -> Dossier:
    """The evidence as a transaction sees it. Never `keep` that of a ledger with uncommitted writes."""
    campaign = ledger.campaign
    with _latest_lock:
        known = _latest.get(campaign.uid)
    if known is None or known.revision != campaign.revision or known.last_event > campaign.last_event:
        known = Dossier.none(ledger)
    dossier = known.caught_up(ledger)
    if keep:
        with _latest_lock:
            _latest[campaign.uid] = dossier
    return dossier
