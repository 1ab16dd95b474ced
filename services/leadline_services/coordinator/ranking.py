"""Which trials are best: by their measurements or, where those are noisy, by what the model makes of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from leadline.v1 import space_pb2
from leadline_services import objectives
from leadline_services.coordinator.evidence import FEWEST_TO_MODEL, Evidence
from leadline_services.coordinator.lifecycle import State
from leadline_services.objectives import Indices
from leadline_services.parameters import Array

_CONTENDERS = 256  # within the constraints, and as many outside them
_SPARE_RESULTS = 5  # beyond one for each parameter; with fewer, a model cannot tell noise from signal


@dataclass(frozen=True)
class Ranking:
    """Trials stand as their indices in the evidence."""

    leaders: list[int]
    recommended: int | None  # one of the leaders
    estimates: Mapping[int, Sequence[space_pb2.Estimate]] = field(default_factory=dict)


def by_measurement(evidence: Evidence) -> Ranking:
    entrants = _entrants(evidence)
    return Ranking(*_rank(evidence, entrants, _results(evidence, entrants)))


def by_estimate(
    evidence: Evidence, entrants: Indices, predictions: Sequence[space_pb2.Prediction], noisy: Sequence[str]
) -> Ranking:
    """The median takes the place of each noisy measurement, unless that is missing or stated to be exact."""
    results, estimates = _results(evidence, entrants), {}
    for at, (trial, prediction) in enumerate(zip(entrants.tolist(), predictions, strict=True)):
        doubted = {name for name in noisy if not np.isnan(results[name][at]) and evidence.stated_sds(name)[trial] != 0}
        estimates[trial] = [estimate for estimate in prediction.estimates if estimate.name in doubted]
        for estimate in estimates[trial]:
            results[estimate.name][at] = estimate.median
    return Ranking(*_rank(evidence, entrants, results), estimates)


def may_be_noisy(evidence: Evidence) -> list[str]:
    """The decisive results for which there is enough data to tell."""
    if evidence.definition.spec.exact:
        return []
    enough = len(evidence.definition.space) + _SPARE_RESULTS
    return [
        name
        for name in evidence.definition.decisive
        if evidence.measured(name) >= (FEWEST_TO_MODEL if evidence.has_stated_noise(name) else enough)
    ]


def contenders(evidence: Evidence) -> Indices:
    """The trials that may turn out best, with those that noise may have pushed past a constraint."""
    definition, entrants = evidence.definition, _entrants(evidence)
    results = _results(evidence, entrants)
    merits = objectives.merits(definition.objectives, results)
    met = definition.constraints.met(evidence.actual[entrants], results)
    groups = [entrants[group][objectives.contenders(merits[group], _CONTENDERS)] for group in (met, ~met)]
    return np.sort(np.concatenate(groups))


def _entrants(evidence: Evidence) -> Indices:
    """The plan decides what lies in the space: dispensing 2.13 for a bound of 2.0 does not put a trial outside."""
    definition, completed = evidence.definition, np.flatnonzero(evidence.teaching(State.COMPLETED))
    planned = evidence.planned[completed]
    return completed[definition.space.contains(planned) & definition.constraints.allow(planned)]


def _results(evidence: Evidence, entrants: Indices) -> dict[str, Array]:
    return {name: evidence.values(name)[entrants] for name in evidence.definition.decisive}


def _rank(evidence: Evidence, entrants: Indices, results: Mapping[str, Array]) -> tuple[list[int], int | None]:
    definition = evidence.definition
    met = definition.constraints.met(evidence.actual[entrants], results)
    merits = objectives.merits(definition.objectives, results)[met]
    front = objectives.front(merits)
    if not len(front):
        return [], None
    leaders, shortfalls = entrants[met][front].tolist(), merits[front].max(axis=0) - merits[front]
    ranges = shortfalls.max(axis=0)
    return leaders, leaders[int(np.linalg.norm(shortfalls / np.where(ranges > 0, ranges, 1), axis=1).argmin())]
