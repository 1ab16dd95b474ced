"""A model of several results, to and from its message."""

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
import torch
from google.protobuf.message import DecodeError

from leadline.errors import InvalidArgument, quoted
from leadline.v1 import model_pb2
from leadline_services import catalogue, deadline, tables
from leadline_services.models.interface import Kind, Observations, Posterior, Weights
from leadline_services.objectives import Objective
from leadline_services.parameters import Array
from leadline_services.space import Space

_FEWEST = 2  # measurements of a result, for it to be modelled
_Z95 = 1.959964
_POINTS_AT_ONCE = 1024  # bounds the memory of a prediction


class Estimates(NamedTuple):
    """Of new measurements, in the user's units."""

    mean: Array
    sd: Array
    lower: Array
    upper: Array


@dataclass(frozen=True)
class Fitted:
    space: Space
    rows: Array  # [n, d]
    results: Mapping[str, Array]  # [n] each, NaN where missing
    posteriors: Mapping[str, Posterior]

    def estimate(self, rows: Array) -> dict[str, Estimates]:
        points = torch.from_numpy(self.space.to_points(rows))
        return {name: _estimates(posterior, points) for name, posterior in self.posteriors.items()}


def fit(
    kind: str, space: Space, rows: Array, results: Mapping[str, Array], goals: Sequence[Objective], warm_start: bytes
) -> tuple[list[model_pb2.ResultModel], bytes]:
    """What was learnt about each result, and the warm start for the next fit."""
    try:
        earlier = {result.name: _weights(result) for result in model_pb2.Model.FromString(warm_start).results}
    except DecodeError:
        earlier = {}
    senses, points, learnt = {goal.name: goal.sign for goal in goals}, space.to_points(rows), []
    for name, values in results.items():
        observations = _observations(space, points, values)
        if len(observations.values) >= _FEWEST:
            weights = _kind(kind).fit(observations, senses.get(name, 0.0), earlier.get(name, {}))
            vectors = [model_pb2.Weights(name=key, values=numbers.tolist()) for key, numbers in weights.items()]
            learnt.append(model_pb2.ResultModel(name=name, weights=vectors))
    return learnt, model_pb2.Model(results=learnt).SerializeToString()


def load(message: model_pb2.Model, field: str) -> Fitted:
    kind = _kind(catalogue.model(message.kind, f"{field}.kind"))
    space = Space.parse(message.space.parameters, f"{field}.space.parameters")
    rows, results = tables.read(space, message.data, f"{field}.data")
    points, posteriors = space.to_points(rows), {}
    for at, result in enumerate(message.results):
        deadline.check()
        try:
            if np.isfinite(results.get(result.name, [])).sum() < _FEWEST:
                raise ValueError("has too few measurements")
            posteriors[result.name] = kind.load(_observations(space, points, results[result.name]), _weights(result))
        except ValueError as flaw:
            problem = f"{quoted(result.name)} {flaw}; send the model as Fit returned it"
            raise InvalidArgument(problem, field=f"{field}.results[{at}]") from None
    return Fitted(space, rows, results, posteriors)


def _kind(name: str) -> Kind:
    return cast(Kind, importlib.import_module(f"leadline_services.models.{catalogue.MODELS[name]}"))


def _observations(space: Space, points: Array, values: Array) -> Observations:
    measured = np.isfinite(values)
    return Observations(space, points[measured], values[measured])


def _weights(result: model_pb2.ResultModel) -> Weights:
    vectors = {weights.name: np.array(weights.values) for weights in result.weights}
    return {name: numbers for name, numbers in vectors.items() if np.isfinite(numbers).all()}


def _estimates(posterior: Posterior, points: torch.Tensor) -> Estimates:
    parts = [posterior.moments(part) for part in torch.split(points, _POINTS_AT_ONCE)]
    mean, variance = (torch.cat(column).numpy() for column in zip(*parts, strict=True))
    sd, warp = np.sqrt(variance + posterior.noise), posterior.warp
    return Estimates(*warp.moments(mean, sd), warp.backward(mean - _Z95 * sd), warp.backward(mean + _Z95 * sd))
