"""Trains a network on all tasks together, and finds how many latent directions it needs."""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from leadline_services.models.latent.ablr import Heads
from leadline_services.models.latent.network import Network
from leadline_services.parameters import Array

_RATE, _RISING = 0.02, 0.1  # Adam's highest rate, and the share of the steps that it takes to get there
_RECONSTRUCTION = 0.1  # its weight against the mean log likelihood of a row
_SPARSITY = 3.0  # against all rows together; it shrinks directions and inputs that do not earn their place
_ALPHAS, _BETAS = (-5.0, 7.0), (0.0, 9.0)  # bounds of the logarithms
_TOLERANCE = 0.05  # a direction must lower the logarithm of the held-out error by more
_STRIDE = 25  # steps between two reports of progress


class Tasks:
    """The rows of all tasks, one after another."""

    def __init__(self, inputs: Sequence[Array], values: Sequence[Array]) -> None:
        self.inputs = torch.from_numpy(np.concatenate(inputs)).float()
        self.counts = torch.tensor(list(map(len, inputs)))
        self._present = torch.arange(int(self.counts.max())) < self.counts[:, None]
        self._places = self._present.ravel().nonzero()[:, 0]
        self.values = self.padded(torch.from_numpy(np.concatenate(values))[:, None])[..., 0]

    def padded(self, rows: Tensor) -> Tensor:
        """[rows, F] to [tasks, n, F], in double precision: the misfit is a small difference of large sums."""
        padded = rows.new_zeros((self._present.numel(), rows.shape[1])).index_copy(0, self._places, rows)
        return padded.double().reshape(*self._present.shape, rows.shape[1])


@dataclass(frozen=True)
class Trained:
    network: Network
    log_precisions: Tensor  # [2, tasks]

    @staticmethod
    def starting(network: Network, tasks: Tasks) -> Trained:
        return Trained(network, torch.tensor([[1.0], [1.0]], dtype=torch.float64).repeat(1, len(tasks.counts)))

    def heads(self, tasks: Tasks, latent: Tensor | None = None) -> Heads:
        features = self.network.features(self.network.encode(tasks.inputs) if latent is None else latent)
        return Heads(tasks.padded(features), tasks.values, tasks.counts, self.log_precisions)

    def error(self, known: Tasks, held_out: Tasks) -> float:
        """The root mean square."""
        features = held_out.padded(self.network.features(self.network.encode(held_out.inputs)))
        misses = (features @ self.heads(known).weights()[..., None])[..., 0] - held_out.values
        return math.sqrt(misses.square().sum() / len(held_out.inputs))


def train(start: Trained, tasks: Tasks, steps: int, frozen: Sequence[str] = ()) -> Generator[int, None, Trained]:
    """Yields how many steps it has taken since it last did."""
    layers = {name: each.clone().requires_grad_(name not in frozen) for name, each in start.network.layers.items()}
    model = Trained(Network(layers), start.log_precisions.clone().requires_grad_())
    free = [each for each in layers.values() if each.requires_grad]
    optimiser = torch.optim.Adam([{"params": free}, {"params": [model.log_precisions]}], betas=(0.9, 0.98), fused=True)
    for step in range(steps):
        pace = min((step + 1) / (_RISING * steps), (1 + math.cos(math.pi * step / steps)) / 2)
        for group, rate in zip(optimiser.param_groups, (_RATE, 4 * _RATE), strict=True):
            group["lr"] = pace * rate
        optimiser.zero_grad()
        _loss(model, tasks).backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(free, 1.0)
        optimiser.step()
        for precisions, bounds in zip(model.log_precisions.detach(), (_ALPHAS, _BETAS), strict=True):
            precisions.clamp_(*bounds)
        if not (step + 1) % _STRIDE:
            yield _STRIDE
    return Trained(Network({name: each.detach() for name, each in layers.items()}), model.log_precisions.detach())


def _loss(model: Trained, tasks: Tasks) -> Tensor:
    network, layers = model.network, model.network.layers
    latent = network.encode(tasks.inputs)
    reconstruction = (network.decode(latent) - tasks.inputs).square().mean()
    shrunk = {name: each for name, each in layers.items() if "decod" not in name}  # the decoder predicts nothing
    prior = _SPARSITY * sum(each.square().sum() * (0.1 if name == "second" else 1) for name, each in shrunk.items())
    return (model.heads(tasks, latent).misfit().sum() + prior) / len(latent) + _RECONSTRUCTION * reconstruction


def ordered(model: Trained, tasks: Tasks) -> tuple[Trained, Tensor]:
    """With uncorrelated latent coordinates of unit spread, in the order of their effect; and each one's share of that.

    They are the eigenvectors of the mean outer product of the gradient (Constantine's active subspace).
    """
    latent = model.network.encode(tasks.inputs).requires_grad_()
    predictions = tasks.padded(model.network.features(latent)) @ model.heads(tasks).weights()[..., None]
    (slopes,) = torch.autograd.grad(predictions.sum(), latent)
    latent = latent.detach().double()
    variances, axes = torch.linalg.eigh(latent.T @ latent / len(latent))
    root = axes * variances.clamp_min(1e-10).sqrt()
    enough = torch.nn.functional.pad(slopes.double(), (0, 0, 0, max(len(root) - len(slopes), 0)))  # for a whole basis
    _, sizes, turn = torch.linalg.svd(enough @ root, full_matrices=False)
    back = turn @ root.T
    network = model.network.narrowed(torch.linalg.inv(back).float(), back.float())
    return Trained(network, model.log_precisions), sizes.square() / sizes.square().sum().clamp_min(1e-300)


def pruned(model: Trained, known: Tasks, held_out: Tasks) -> Trained:
    """With the fewest directions that predict the held-out rows nearly as well as any number does."""
    model, unit = ordered(model, known)[0], torch.eye(model.network.dimension)
    options = [
        Trained(model.network.narrowed(unit[:, :k], unit[:k]), model.log_precisions) for k in range(1, len(unit) + 1)
    ]
    errors = np.log([max(option.error(known, held_out), 1e-300) for option in options])  # constant sources have none
    return options[int(np.argmax(errors <= errors.min() + _TOLERANCE))]
