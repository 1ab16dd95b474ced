"""Meta-training: from the sources of one result to the weights of a prior."""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from leadline.v1 import transfer_pb2
from leadline_services.models import gp
from leadline_services.models.encoding import Encoding
from leadline_services.models.interface import Observations, Weights
from leadline_services.models.latent import sources, training
from leadline_services.models.latent.network import Network
from leadline_services.models.latent.training import Tasks, Trained
from leadline_services.models.warps import Warp
from leadline_services.objectives import thinned
from leadline_services.parameters import Array

METHODS = ("projection", "autoencoder", "ensemble")
_WIDE, _NARROW, _BENT = 400, 250, 300  # steps: to find the directions, to refine them, and to bend them
_STEPS_PER_PROCESS = 10  # about as long as one Gaussian process takes
_MOST_DIRECTIONS = 10
_FEWEST_FOR_NETWORK = 60  # rows, and three for each input
_MOST_EACH, _MOST_FOR_NETWORK, _MOST_FOR_ENSEMBLE = 1_000, 30_000, 4_096  # rows
_HELD_OUT_EVERY = 7
_PREFERENCE = 0.9  # a more elaborate method must lower the error to this share
_SHOWN = 0.9  # the share of a direction that the parameters in its report make up
_SAMPLES = 256  # points, at which slopes and novelty are taken
_RIDGE = 0.01  # keeps the covariance of alike sources invertible
_LONE_NOVELTY = 0.5  # where a source has no other to be compared with

Progress = Generator[int, None, "Option"]  # yields steps


@dataclass(frozen=True)
class Option:
    """What one method makes of the sources."""

    method: str
    error: float
    weights: Weights
    rows: Sequence[int]
    directions: Sequence[transfer_pb2.Direction] = ()


def steps(count: int) -> int:
    """At most, for so many sources."""
    return _WIDE + _NARROW + _BENT + _STEPS_PER_PROCESS * count


def learn(given: Sequence[Observations], method: str) -> Progress:
    standard = [replace(each, values=Warp().standardised(each.values).forward(each.values)) for each in given]
    enough = max(_FEWEST_FOR_NETWORK, 3 * len(Encoding(given[0].space).owners))
    best = (yield from _ensemble(standard)) if method in ("", "ensemble") else None
    if best is None or (not method and sum(map(len, given)) >= enough):
        networked = yield from _networked(standard, method)
        best = networked if best is None or networked.error < _PREFERENCE * best.error else best
    return with_doubt(best, given)


def with_doubt(best: Option, given: Sequence[Observations]) -> Option:
    doubt = math.hypot(best.error, _novelty(sources.load(given[0].space, best.weights, len(given)), given))
    return replace(best, weights={**best.weights, "doubt": np.array([doubt])})


def split(
    given: Sequence[Observations], most: int
) -> tuple[list[Observations], list[Observations], list[Observations]]:
    """Each source cut to its share of `most` rows; then the part to learn from, and the part to judge by."""
    whole = [each[thinned(np.arange(len(each)), min(most // len(given), _MOST_EACH))] for each in given]
    outs = [np.arange(len(each)) % _HELD_OUT_EVERY == 2 for each in whole]
    known, held_out = (
        [each[np.flatnonzero(out == side)] for each, out in zip(whole, outs, strict=True)] for side in (0, 1)
    )
    return whole, known, held_out


def _ensemble(given: Sequence[Observations]) -> Progress:
    whole, known, held_out = split(given, _MOST_FOR_ENSEMBLE)
    tuned, misses = [], []
    for own, part, rest in zip(whole, known, held_out, strict=True):
        tuned.append(gp.fit(own, None, {}))
        posterior = gp.load(part, tuned[-1])
        predicted = posterior.warp.backward(posterior.mean(torch.from_numpy(rest.points)).numpy())
        misses.append(predicted.clip(own.values.min(), own.values.max()) - rest.values)
        yield _STEPS_PER_PROCESS
    every = np.concatenate(misses)
    error = float(np.sqrt(np.mean(every**2))) if len(every) else 1.0
    return Option("ensemble", error, sources.Ensemble.weights(whole, tuned), list(map(len, whole)))


def standardised(parts: Sequence[Sequence[Observations]]) -> tuple[Array, list[Tasks]]:
    """The centre and spread [2, width] of the first part's inputs, and every part as the network takes it."""
    encoding = Encoding(parts[0][0].space)
    encoded = [[encoding.whole(torch.from_numpy(each.points)).numpy() for each in part] for part in parts]
    every = np.concatenate(encoded[0])
    inputs = np.array([every.mean(axis=0), every.std(axis=0).clip(min=0.1)])
    return inputs, [
        Tasks([(rows - inputs[0]) / inputs[1] for rows in its_rows], [each.values for each in part])
        for its_rows, part in zip(encoded, parts, strict=True)
    ]


def _networked(given: Sequence[Observations], method: str) -> Progress:
    inputs, (whole, known, held_out) = standardised(split(given, _MOST_FOR_NETWORK))
    held_out, random = held_out if len(held_out.inputs) else whole, np.random.default_rng(0)

    def trained(network: Network, steps: int) -> Generator[int, None, tuple[float, Trained]]:
        model = training.pruned(
            (yield from training.train(Trained.starting(network, known), known, steps)), known, held_out
        )
        return model.error(known, held_out), model

    error, best = first = yield from trained(
        Network.new(inputs.shape[1], min(inputs.shape[1], _MOST_DIRECTIONS), random), _WIDE
    )
    if method != "autoencoder":
        error, best = min(first, (yield from trained(best.network, _NARROW)), key=lambda pair: pair[0])
    if method != "projection":
        bent = yield from trained(first[1].network.bent(random), _BENT)
        error, best = bent if method or bent[0] < _PREFERENCE * error else (error, best)
    return option(best, error, inputs, whole, given[0])


def option(model: Trained, error: float, inputs: Array, tasks: Tasks, example: Observations) -> Option:
    model, shares = training.ordered(model, tasks)
    leaves = tasks.inputs[:_SAMPLES].clone().requires_grad_()
    latent, slopes = model.network.encode(tasks.inputs), model.network.encode(leaves)
    size = model.network.features(latent).square().sum(1).mean().sqrt()
    weights = {
        **model.network.flat(),
        "inputs": inputs.ravel(),
        "heads": model.heads(tasks).weights().numpy().ravel(),
        "extent": np.array([latent.norm(dim=1).quantile(0.99).clamp_min(1e-3), size], dtype=float),
    }
    directions = [
        _direction(torch.autograd.grad(column.sum(), leaves, retain_graph=True)[0].numpy(), float(share), example)
        for column, share in zip(slopes.T, shares, strict=True)
    ]
    return Option(METHODS[model.network.is_bent], error, weights, tasks.counts.tolist(), directions)


def _direction(slopes: Array, share: float, example: Observations) -> transfer_pb2.Direction:
    """`slopes` [m, width] are those of one latent coordinate."""
    space, owners = example.space, Encoding(example.space).owners
    squares = np.bincount(owners, np.mean(slopes**2, axis=0))
    squares = squares / (squares.sum() or 1)
    order = np.argsort(-squares, kind="stable")
    signs = np.where(np.bincount(owners, slopes.mean(axis=0)) < 0, -1, 1)
    weights = np.sqrt(squares) * np.where(space.categorical, 1, signs * signs[order[0]])
    shown = order[: np.searchsorted(squares[order].cumsum(), _SHOWN) + 1]
    loadings = [transfer_pb2.Loading(parameter=space.parameters[at].name, weight=weights[at]) for at in shown]
    return transfer_pb2.Direction(share=share, loadings=loadings)


def _novelty(learnt: sources.Sources, given: Sequence[Observations]) -> float:
    """How much of a source the others leave unexplained, and so how much of the target they may."""
    if len(given) == 1:
        return _LONE_NOVELTY
    every = np.concatenate([each.points for each in given])
    points = torch.from_numpy(every[thinned(np.arange(len(every)), _SAMPLES)])
    predictions = learnt.read(learnt.encode(points), torch.zeros(learnt.dimension)).predictions.numpy()
    unexplained = 1 / np.linalg.inv(np.cov(predictions.T) + _RIDGE * np.eye(len(given))).diagonal()
    return float(np.sqrt(np.median(unexplained)))
