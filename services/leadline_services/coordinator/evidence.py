"""A campaign's trials as arrays and tables, for the services that model them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leadline.v1 import space_pb2, surrogate_pb2
from leadline_services import tables
from leadline_services.coordinator.definition import Definition
from leadline_services.coordinator.lifecycle import State
from leadline_services.coordinator.store.ledger import Ledger, Observation
from leadline_services.parameters import Array
from leadline_services.space import Mask

FEWEST_TO_MODEL = 2


@dataclass(frozen=True)
class Evidence:
    definition: Definition
    observations: Sequence[Observation]
    warm_start: bytes

    @staticmethod
    def of(ledger: Ledger) -> "Evidence":
        return Evidence(ledger.definition, ledger.observations(), ledger.campaign.warm_start)

    @cached_property
    def rows(self) -> Array:
        return self.definition.space.rows([observation.parameters for observation in self.observations])

    def in_state(self, state: State) -> Mask:
        return np.array([observation.state == state for observation in self.observations], dtype=bool)

    def values(self, name: str) -> Array:
        """One result of every trial; NaN where it is missing."""
        return np.array([observation.results.get(name, np.nan) for observation in self.observations], dtype=float)

    def table(self, chosen: Mask) -> space_pb2.Table:
        return tables.write(self.definition.space, self.rows[chosen]) if chosen.any() else space_pb2.Table()

    def fit_request(self, results: Sequence[str]) -> surrogate_pb2.FitRequest | None:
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
            warm_start=self.warm_start,
        )

    def best(self) -> int | None:
        """The id of the best trial that lies in the space; the earliest of equals."""
        (objective,) = self.definition.objectives
        merit = objective.merit(self.values(objective.name))
        merit[~self.definition.space.contains(self.rows)] = np.nan
        return None if np.isnan(merit).all() else self.observations[int(np.nanargmax(merit))].id
