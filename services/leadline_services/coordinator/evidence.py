"""A campaign's trials as arrays and tables, for the services that model them."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from leadline.v1 import space_pb2, surrogate_pb2
from leadline_services import tables
from leadline_services.coordinator.definition import Definition
from leadline_services.coordinator.lifecycle import State
from leadline_services.coordinator.store.ledger import Ledger
from leadline_services.parameters import Array
from leadline_services.space import Mask

FEWEST_TO_MODEL = 2
_CACHE_BYTES = 2**30  # holds a campaign that is at every limit
_LEAST_ENTRY_BYTES = 2**20  # an entry keeps its definition alive too
_STATE_NUMBERS = {state.value: number for number, state in enumerate(State)}


@dataclass(frozen=True)
class Evidence:
    """Trial `i` is at index `i - 1` of each array."""

    definition: Definition
    revision: int
    last_event: int
    planned: Array  # [n, parameters]
    actual: Array  # [n, parameters]: as planned, except where a report said otherwise
    states: NDArray[np.int8]  # [n]
    excluded: Mask  # [n]
    results: Array  # [n, results], NaN where missing
    sds: Array  # [n, results], NaN where not stated

    @staticmethod
    def none(ledger: Ledger) -> "Evidence":
        definition = ledger.definition
        rows, results = np.empty((0, len(definition.space))), np.empty((0, len(definition.results)))
        states, excluded = np.empty(0, np.int8), np.empty(0, bool)
        return Evidence(definition, ledger.campaign.revision, 0, rows, rows, states, excluded, results, results)

    def caught_up(self, ledger: Ledger) -> "Evidence":
        """Reads only the trials that changed since. A trial's planned setting never does."""
        if self.last_event == ledger.campaign.last_event:
            return self
        space, names = self.definition.space, self.definition.results
        count = sum(ledger.campaign.counts.values())
        planned = self.planned
        if count > len(planned):
            planned = np.concatenate([planned, space.rows(ledger.settings(after=len(planned)))])
        changing = self.actual, self.states, self.excluded, self.results, self.sds
        actual, states, excluded, results, sds = (_lengthened(array, count) for array in changing)
        for trial_id, state, measured, stated, run, exclusion in ledger.standings(since_event=self.last_event):
            at = trial_id - 1
            states[at], excluded[at] = _STATE_NUMBERS[state], exclusion is not None
            results[at] = [measured.get(name, np.nan) for name in names]
            sds[at] = [stated.get(name, np.nan) for name in names] if stated else np.nan
            actual[at] = planned[at]
            if run:
                cells = zip(space.parameters, planned[at], strict=True)
                actual[at] = [p.cell(run[p.name]) if p.name in run else cell for p, cell in cells]
        last_event = ledger.campaign.last_event
        return Evidence(self.definition, self.revision, last_event, planned, actual, states, excluded, results, sds)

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

    def fit_request(self, results: Sequence[str], warm_start: bytes) -> surrogate_pb2.FitRequest | None:
        """Asks for a model of what was really run; None while none of `results` has enough measurements."""
        if all(self.measured(name) < FEWEST_TO_MODEL for name in results):
            return None
        spec, space = self.definition.spec, self.definition.space
        completed, failed = self.teaching(State.COMPLETED), self.teaching(State.FAILED)
        columns = {name: self.values(name)[completed] for name in results}
        sds = {name: self.stated_sds(name)[completed] for name in results}
        return surrogate_pb2.FitRequest(
            space=space_pb2.Space(parameters=spec.parameters),
            data=tables.write(space, self.actual[completed], columns, sds),
            failed=tables.write(space, self.actual[failed]) if failed.any() else None,
            objectives=spec.objectives,
            kind=spec.model,
            warm_start=warm_start,
        )


def _lengthened(array: NDArray[Any], count: int) -> NDArray[Any]:
    """A copy with room for more trials, each of which has an event that fills it in."""
    return np.concatenate([array, np.empty((count - len(array), *array.shape[1:]), array.dtype)])


_latest: LRUCache[str, Evidence] = LRUCache(
    _CACHE_BYTES,
    getsizeof=lambda evidence: _LEAST_ENTRY_BYTES + 2 * (evidence.planned.nbytes + evidence.results.nbytes),
)
_latest_lock = threading.Lock()


def gather(ledger: Ledger) -> Evidence:
    """The evidence as a reading transaction sees it. It is kept, so never pass a ledger with uncommitted writes."""
    campaign = ledger.campaign
    with _latest_lock:
        known = _latest.get(campaign.uid)
    if known is None or known.revision != campaign.revision or known.last_event > campaign.last_event:
        known = Evidence.none(ledger)
    evidence = known.caught_up(ledger)
    with _latest_lock:
        _latest[campaign.uid] = evidence
    return evidence
