"""A model of several results, to and from its message."""

import importlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
import torch
from google.protobuf.message import DecodeError

from leadline.errors import InvalidArgument, quoted
from leadline.v1 import model_pb2
from leadline_services import catalogue, deadline, tables
from leadline_services.models import gp, viability
from leadline_services.models.interface import Z95, Kind, Loaded, Observations, Posterior, Study, Weights, read, write
from leadline_services.models.warps import Warp
from leadline_services.objectives import Objective
from leadline_services.parameters import Array
from leadline_services.physics import knowledge
from leadline_services.physics.knowledge import Knowledge
from leadline_services.space import Space

_FEWEST = 2  # measurements of a result, for it to be modelled
_MOST = 2_000  # that a posterior is conditioned on. Its cost grows with their cube.
_OVERFIT = 40  # results; sets how slowly the widening of `Estimates.of` fades
_POINTS_AT_ONCE = 1024  # bounds the memory of a prediction
_NOISY = 0.05  # a result is noisy if the noise's standard deviation is over this share of its own


class Estimates(NamedTuple):
    """In the user's units, and named as in the Estimate message."""

    mean: Array
    sd: Array
    lower: Array
    upper: Array
    median: Array
    true_lower: Array
    true_upper: Array

    @staticmethod
    def of(warp: Warp, mean: Array, variance: Array, noise: float, known: int) -> Estimates:
        """Hyperparameters that are tuned on few `known` results fit them too well, so the variances are widened."""
        widening = 1 + _OVERFIT / (known + _OVERFIT / 2)
        doubt, sd = np.sqrt(widening * variance), np.sqrt(widening * (variance + noise))
        offsets = (-sd, sd, 0.0, -doubt, doubt)
        return Estimates(*warp.moments(mean, sd), *(warp.backward(mean + Z95 * offset) for offset in offsets))


@dataclass(frozen=True)
class Data:
    space: Space
    rows: Array  # [n, d]
    results: Mapping[str, Array]  # [n] each, NaN where missing
    sds: Mapping[str, Array]  # likewise
    failed: Array  # rows
    knowledge: Knowledge | None = None
    prior: model_pb2.Prior | None = None

    @cached_property
    def points(self) -> Array:
        return self.space.to_points(self.rows)

    def observations(self, name: str) -> Observations:
        values = self.results[name]
        return Observations(self.space, self.points, values, self.sds[name])[np.flatnonzero(np.isfinite(values))]

    def study(self) -> Study:
        return Study(self.space, {name: self.observations(name) for name in self.results}, self.knowledge, self.prior)

    def outcomes(self) -> Observations:
        return viability.outcomes(self.space, self.points, self.space.to_points(self.failed))


@dataclass(frozen=True)
class Fitted:
    data: Data
    observations: Mapping[str, Observations]  # that each posterior is conditioned on
    posteriors: Mapping[str, Posterior]
    viability: Posterior | None

    def estimate(self, rows: Array) -> dict[str, Estimates]:
        points = torch.from_numpy(self.data.space.to_points(rows))
        return {
            name: _estimates(each, points, known)
            for name, each in self.posteriors.items()
            if (known := len(self.observations[name])) >= _FEWEST or not each.is_primed
        }

    def noisy(self) -> list[str]:
        return [name for name, posterior in self.posteriors.items() if posterior.noise > _NOISY**2]


def fit(kinds: Sequence[str], data: Data, objectives: Sequence[Objective], earlier: bytes) -> model_pb2.Model:
    """What was learnt, without the data. Where two kinds can model a result, the first does."""
    try:
        start = model_pb2.Model.FromString(earlier)
    except DecodeError:
        start = model_pb2.Model()
    starts = {result.name: read(result.weights) for result in start.results}
    goals, model, study = {goal.name: goal for goal in objectives}, model_pb2.Model(), data.study()
    shared = {each.name: read(each.weights) for each in start.shared}
    taken: dict[str, str] = {}  # the kind of each result that is not left to the default
    for kind in kinds:
        learnt = _kind(kind).fit(study, goals, shared.get(kind, {}))
        model.shared.add(name=kind, weights=write(learnt.weights))
        model.findings.MergeFrom(learnt.findings or model_pb2.Findings())
        taken = dict.fromkeys(learnt.results, kind) | taken
    for name, observations in study.observations.items():
        if name in taken:
            model.results.add(name=name, kind=taken[name])
        elif len(observations) >= _FEWEST:
            weights = dict(gp.fit(observations, goals.get(name), starts.get(name, {})))
            if len(observations) > _MOST:
                weights["kept"] = observations.informative(goals.get(name), _MOST).astype(float)
            model.results.add(name=name, weights=write(weights))
    if len(data.rows) and len(data.failed):
        model.viability.extend(write(viability.fit(data.outcomes())))
    return model


def warm_start(model: model_pb2.Model) -> bytes:
    start = model_pb2.Model(shared=model.shared)
    for result in model.results:
        start.results.add(name=result.name, weights=[each for each in result.weights if each.name != "kept"])
    return start.SerializeToString()


def load(message: model_pb2.Model, field: str) -> Fitted:
    kinds = catalogue.models(message.kind, message, f"{field}.kind")
    space = Space.parse(message.space.parameters, f"{field}.space.parameters")
    rows, results = tables.read(space, message.data, f"{field}.data")
    failed, _ = tables.read(space, message.failed, f"{field}.failed")
    physics = knowledge.of(message, results, f"{field}.physics")
    prior = message.prior if message.HasField("prior") else None
    data = Data(space, rows, results, tables.read_sds(message.data, f"{field}.data"), failed, physics, prior)
    observations, posteriors, shared = {}, {}, dict[str, Loaded]()
    for each in message.shared:
        if each.name in kinds and any(result.kind == each.name for result in message.results):
            with _refusing(each.name, f"{field}.shared"):
                shared[each.name] = _kind(each.name).load(data.study(), read(each.weights))
    for at, result in enumerate(message.results):
        deadline.check()
        if belief := shared.get(result.kind, {}).get(result.name):
            observations[result.name], posteriors[result.name] = belief
            continue
        with _refusing(result.name, f"{field}.results[{at}]"):
            weights = read(result.weights)
            observations[result.name] = _kept(data, result.name, weights)
            posteriors[result.name] = gp.load(observations[result.name], weights)
    with _refusing("viability", f"{field}.viability"):
        viable = viability.load(data.outcomes(), read(message.viability)) if message.viability else None
    return Fitted(data, observations, posteriors, viable)


def _kept(data: Data, name: str, weights: Weights) -> Observations:
    if name not in data.results or len(observations := data.observations(name)) < _FEWEST:
        raise ValueError("has too few measurements")
    if len(observations) <= _MOST:
        return observations
    kept = weights.get("kept", np.empty(0))
    if len(kept) != _MOST or kept.min() < 0 or kept.max() >= len(observations):
        raise ValueError("does not say which measurements it keeps")
    return observations[kept.astype(np.intp)]


@contextmanager
def _refusing(name: str, field: str) -> Iterator[None]:
    try:
        yield
    except ValueError as flaw:
        raise InvalidArgument(f"{quoted(name)} {flaw}; send the model as Fit returned it", field=field) from None


def _kind(name: str) -> Kind:
    return cast(Kind, importlib.import_module(f"leadline_services.models.{name}"))


def _estimates(posterior: Posterior, points: torch.Tensor, known: int) -> Estimates:
    parts = [posterior.moments(part) for part in torch.split(points, _POINTS_AT_ONCE)]
    mean, variance = (torch.cat(column).numpy() for column in zip(*parts, strict=True))
    return Estimates.of(posterior.warp, mean, variance, posterior.noise, known)
