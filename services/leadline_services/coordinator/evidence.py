"""A campaign's trials as arrays and tables, for the services that model them."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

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
_CACHE_BYTES = 2**29  # holds a campaign that is at every limit
_LEAST_ENTRY_BYTES = 2**20  # an entry keeps its definition alive too
_STATE_NUMBERS = {state.value: number for number, state in enumerate(State)}


@dataclass(frozen=True)
class Evidence:
    """Trial `i` is at index `i - 1` of each array."""

    definition: Definition
    last_event: int
    rows: Array  # [n, parameters]
    states: NDArray[np.int8]  # [n]
    results: Array  # [n, results], NaN where missing

    @staticmethod
    def none(definition: Definition) -> "Evidence":
        rows, results = np.empty((0, len(definition.space))), np.empty((0, len(definition.results)))
        return Evidence(definition, 0, rows, np.empty(0, np.int8), results)

    def caught_up(self, ledger: Ledger) -> "Evidence":
        """Reads only the trials that changed since. A trial's setting never does."""
        if self.last_event == ledger.campaign.last_event:
            return self
        new = self.definition.space.rows(ledger.settings(after=len(self.rows)))
        room = (0, len(new))
        states, results = np.pad(self.states, room), np.pad(self.results, (room, (0, 0)))
        for trial_id, state, measured in ledger.standings(since_event=self.last_event):
            states[trial_id - 1] = _STATE_NUMBERS[state]
            results[trial_id - 1] = [measured.get(name, np.nan) for name in self.definition.results]
        return Evidence(self.definition, ledger.campaign.last_event, np.concatenate([self.rows, new]), states, results)

    def in_state(self, state: State) -> Mask:
        return np.asarray(self.states == _STATE_NUMBERS[state])

    def values(self, name: str) -> Array:
        return self.results[:, self.definition.results.index(name)]

    def table(self, chosen: Mask) -> space_pb2.Table | None:
        return tables.write(self.definition.space, self.rows[chosen]) if chosen.any() else None

    def fit_request(self, results: Sequence[str], warm_start: bytes) -> surrogate_pb2.FitRequest | None:
        """Asks for a model of the completed trials; None while none of `results` has enough measurements."""
        completed, spec = self.in_state(State.COMPLETED), self.definition.spec
        columns = {name: self.values(name)[completed] for name in results}
        if all(np.isfinite(values).sum() < FEWEST_TO_MODEL for values in columns.values()):
            return None
        return surrogate_pb2.FitRequest(
            space=space_pb2.Space(parameters=spec.parameters),
            data=tables.write(self.definition.space, self.rows[completed], columns),
            objectives=spec.objectives,
            kind=spec.model,
            warm_start=warm_start,
        )

    def best(self) -> int | None:
        """The id of the best trial that lies in the space; the earliest of equals."""
        (objective,) = self.definition.objectives
        merit = np.where(
            self.definition.space.contains(self.rows), objective.merit(self.values(objective.name)), np.nan
        )
        return None if np.isnan(merit).all() else int(np.nanargmax(merit)) + 1


_latest: LRUCache[str, Evidence] = LRUCache(
    _CACHE_BYTES, getsizeof=lambda evidence: _LEAST_ENTRY_BYTES + evidence.rows.nbytes + evidence.results.nbytes
)
_latest_lock = threading.Lock()


def gather(ledger: Ledger) -> Evidence:
    """The evidence as a reading transaction sees it. It is kept, so never pass a ledger with uncommitted writes."""
    campaign = ledger.campaign
    with _latest_lock:
        known = _latest.get(campaign.uid)
    if known is None or known.last_event > campaign.last_event:
        known = Evidence.none(ledger.definition)
    evidence = known.caught_up(ledger)
    with _latest_lock:
        _latest[campaign.uid] = evidence
    return evidence
