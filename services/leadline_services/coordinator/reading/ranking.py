"""Which trials are best: by their measurements or, where those are noisy, by what the model makes of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from leadline.v1 import space_pb2
from leadline_services import objectives
from leadline_services.coordinator.records.evidence import FEWEST_TO_MODEL, Evidence
from leadline_services.coordinator.records.lifecycle import State
from leadline_services.objectives import Indices
from leadline_services.parameters import Array

_CONTENDERS = 256  # within the constraints, and as many outside them
_SPARE_RESULTS = 5  # beyond one for each parameter; with fewer, a model cannot tell noise from signal


@dataclass(frozen=True)
class Ranking:
    """Trials stand as their ids."""

    leaders: list[int]
    recommended: int | None  # one of the leaders
    estimates: Mapping[int, Sequence[space_pb2.Estimate]] = field(default_factory=dict)


@dataclass(frozen=True)
class Scores:
    """Of trials that may be best, in order of id."""

    ids: Indices  # [n]
    merits: Array  # [n, objectives]
    estimates: Mapping[int, Sequence[space_pb2.Estimate]] = field(default_factory=dict)

    @staticmethod
    def joined(parts: Iterable[Scores]) -> Scores:
        parts = list(parts)
        ids, merits = np.concatenate([part.ids for part in parts]), np.concatenate([part.merits for part in parts])
        order = ids.argsort(kind="stable")
        return Scores(ids[order], merits[order], {key: own for part in parts for key, own in part.estimates.items()})

    def ranked(self) -> Ranking:
        front = objectives.front(self.merits)
        if not len(front):
            return Ranking([], None)
        leaders, shortfalls = self.ids[front].tolist(), self.merits[front].max(axis=0) - self.merits[front]
        ranges = shortfalls.max(axis=0)
        nearest = int(np.linalg.norm(shortfalls / np.where(ranges > 0, ranges, 1), axis=1).argmin())
        return Ranking(leaders, leaders[nearest], self.estimates)


def measured(families: Iterable[Evidence]) -> Scores:
    return Scores.joined(map(by_measurement, families))


def by_measurement(evidence: Evidence) -> Scores:
    entrants = _entrants(evidence)
    return _scores(evidence, entrants, _results(evidence, entrants))


def by_rerun(evidence: Evidence, reruns: Mapping[int, Mapping[str, float]]) -> Scores:
    """Of the trials whose ids are in `reruns`, by the results there."""
    entrants = np.flatnonzero(np.isin(evidence.ids, list(reruns)))
    again = [reruns[trial_id] for trial_id in evidence.ids[entrants].tolist()]
    results = {name: np.array([each.get(name, np.nan) for each in again]) for name in evidence.definition.decisive}
    return _scores(evidence, entrants, results)


def by_estimate(
    evidence: Evidence, entrants: Indices, predictions: Sequence[space_pb2.Prediction], noisy: Sequence[str]
) -> Scores:
    """The median takes the place of each noisy measurement, unless that is missing or stated to be exact."""
    results, estimates = _results(evidence, entrants), {}
    for at, (trial, prediction) in enumerate(zip(entrants.tolist(), predictions, strict=True)):
        doubted = {name for name in noisy if not np.isnan(results[name][at]) and evidence.stated_sds(name)[trial] != 0}
        estimates[int(evidence.ids[trial])] = used = [each for each in prediction.estimates if each.name in doubted]
        for estimate in used:
            results[estimate.name][at] = estimate.median
    return replace(_scores(evidence, entrants, results), estimates=estimates)


def may_be_noisy(evidence: Evidence) -> list[str]:
    """The decisive results for which there is enough data to tell."""
    if evidence.definition.spec.exact:
        return []
    enough = len(evidence.family.space) + _SPARE_RESULTS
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
    met = evidence.family.constraints.met(evidence.actual[entrants], results)
    groups = [entrants[group][objectives.contenders(merits[group], _CONTENDERS)] for group in (met, ~met)]
    return np.sort(np.concatenate(groups))


def _entrants(evidence: Evidence) -> Indices:
    """The plan decides what lies in the space: dispensing 2.13 for a bound of 2.0 does not put a trial outside."""
    family, completed = evidence.family, np.flatnonzero(evidence.teaching(State.COMPLETED))
    planned = evidence.planned[completed]
    return completed[family.space.contains(planned) & family.constraints.allow(planned)]


def _results(evidence: Evidence, entrants: Indices) -> dict[str, Array]:
    return {name: evidence.values(name)[entrants] for name in evidence.definition.decisive}


def _scores(evidence: Evidence, entrants: Indices, results: Mapping[str, Array]) -> Scores:
    merits = objectives.merits(evidence.definition.objectives, results)
    eligible = evidence.family.constraints.met(evidence.actual[entrants], results) & ~np.isnan(merits).any(axis=1)
    return Scores(evidence.ids[entrants][eligible], merits[eligible])
