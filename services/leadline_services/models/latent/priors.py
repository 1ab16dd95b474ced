"""A prior, to and from its message."""

import hashlib
from collections.abc import Generator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from leadline.errors import FailedPrecondition
from leadline.v1 import model_pb2, transfer_pb2
from leadline_services.models import interface
from leadline_services.models.interface import Observations
from leadline_services.models.latent import meta, sources
from leadline_services.space import Space

_VERSION = 1  # of the weights. Raise it whenever their meaning changes, and stored priors are trained again.


@dataclass(frozen=True)
class Lesson:
    """What the sources teach about one result."""

    sources: sources.Sources
    doubt: float  # by how much a new task is likely to differ from every mix of them
    report: transfer_pb2.TransferReport


def learn(
    space: Space, results: Mapping[str, Mapping[str, Observations]], method: str
) -> Generator[int, None, model_pb2.Prior]:
    """`results` hold each result's sources by name. Yields steps, of which there are at most `meta.steps` for each."""
    learnt = {}
    for name, given in results.items():
        learnt[name] = list(given), (yield from meta.learn(list(given.values()), method))
    return message(space, learnt)


def message(space: Space, learnt: Mapping[str, tuple[list[str], meta.Option]]) -> model_pb2.Prior:
    """By result, the names of its sources and what was learnt of them."""
    prior = model_pb2.Prior(stamp=_stamp(space))
    for name, (names, option) in learnt.items():
        prior.results.add(name=name, weights=interface.write(option.weights))
        used = [transfer_pb2.SourceWeight(name=each, rows=rows) for each, rows in zip(names, option.rows, strict=True)]
        prior.reports.add(
            name=name, method=option.method, directions=option.directions, error=option.error, sources=used
        )
    return prior


def load(prior: model_pb2.Prior, space: Space) -> Mapping[str, Lesson]:
    try:
        if prior.stamp != _stamp(space):
            raise ValueError("is from another space or another release")
        return _load(prior.SerializeToString(), space)
    except ValueError as flaw:
        raise FailedPrecondition(f"{flaw}; call MetaTrain again, and send it as returned", field="prior") from None


@lru_cache(16)
def _load(written: bytes, space: Space) -> Mapping[str, Lesson]:
    prior, lessons = model_pb2.Prior.FromString(written), {}
    for result, report in zip(prior.results, prior.reports, strict=True):
        weights = interface.read(result.weights)
        learnt = sources.load(space, weights, max(len(report.sources), 1))
        lessons[result.name] = Lesson(learnt, interface.vector(weights, "doubt", 1)[0], report)
    return lessons


def _stamp(space: Space) -> str:
    return f"{_VERSION}-{hashlib.sha256(repr(space.parameters).encode()).hexdigest()[:16]}"
