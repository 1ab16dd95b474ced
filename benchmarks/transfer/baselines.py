"""What transfer is compared with. All start at the centre, and are told the true dimension if they need one."""

import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import torch
from botorch.exceptions import ModelFittingError
from botorch.models import MultiTaskGP
from botorch.optim.fit import fit_gpytorch_mll_scipy
from gpytorch.mlls import ExactMarginalLogLikelihood
from torch import nn

from benchmarks.harness.optimiser import Campaign, Results, Setting
from benchmarks.harness.problems import minimising, point
from benchmarks.transfer.direct import Direct, Sources, space_of
from leadline.v1 import model_pb2
from leadline_services.candidate.domain import Domain
from leadline_services.candidate.gaussian import log_excess
from leadline_services.candidate.search import Box, search
from leadline_services.constraints import Constraints
from leadline_services.models.interface import Observations
from leadline_services.models.latent import meta, priors, training
from leadline_services.models.latent.ablr import Heads
from leadline_services.models.latent.network import Network

_STEPS, _WIDTH = 500, 50


def _setting(x: np.ndarray) -> Setting:
    return {f"x{at}": value for at, value in enumerate(x.clip(-1, 1).tolist())}


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1)


def _descend(parameters: list[torch.Tensor], loss: Callable[[], torch.Tensor]) -> None:
    optimiser = torch.optim.AdamW(parameters, lr=0.01, weight_decay=0.1)
    for _ in range(_STEPS):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()


class Embedded:
    """The default optimiser in a box of few dimensions, which `decode` maps to settings."""

    def __init__(self, campaign: Campaign, dimension: int, reach: float, decode: Callable[..., np.ndarray]) -> None:
        self._inner, self._decode = Direct(minimising([(-reach, reach)] * dimension, seed=campaign["seed"])), decode
        self.tell = self._inner.tell

    def ask(self, count: int) -> list[Setting]:
        return [_setting(self._decode(np.array(point(each)))) for each in self._inner.ask(count)]


def rembo(campaign: Campaign, dimension: int) -> Embedded:
    """Wang et al. (2016)."""
    embedding = np.random.default_rng(campaign["seed"]).standard_normal((len(campaign["parameters"]), dimension))
    return Embedded(campaign, dimension, dimension**0.5, embedding.dot)


def vae(sources: Sources, dimension: int) -> Callable[[Campaign], Embedded]:
    """A variational autoencoder of the sources' settings."""
    torch.manual_seed(0)
    x = torch.from_numpy(np.concatenate([rows for rows, _ in sources])).float()
    encoder = nn.Sequential(nn.Linear(x.shape[1], _WIDTH), nn.Tanh(), nn.Linear(_WIDTH, 2 * dimension))
    decoder = nn.Sequential(nn.Linear(dimension, _WIDTH), nn.Tanh(), nn.Linear(_WIDTH, x.shape[1]))

    def loss() -> torch.Tensor:
        batch = x[torch.randint(len(x), (256,))]
        mean, log_variance = encoder(batch).chunk(2, dim=1)
        misses = decoder(mean + (log_variance / 2).exp() * torch.randn_like(mean)) - batch
        return misses.square().sum() / 0.1 + (mean.square() + log_variance.exp() - log_variance).sum()

    _descend([*encoder.parameters(), *decoder.parameters()], loss)
    return lambda campaign: Embedded(
        campaign, dimension, 4, lambda z: decoder(torch.tensor(z).float()).detach().numpy()
    )


def sequential(campaign: Campaign, sources: Sources, dimension: int) -> model_pb2.Prior:
    """Leadline's projection, fitted first to reconstruct alone (so principal components), and then frozen."""
    space = space_of(campaign)
    given = [Observations(space, space.to_points(x), _standard(y), y * np.nan) for x, y in sources]
    inputs, (tasks,) = meta.standardised([given])
    axes = torch.linalg.svd(tasks.inputs, full_matrices=False)[2][:dimension]
    network = Network(
        Network.new(len(space), dimension, np.random.default_rng(0)).layers | {"encoder": axes.T, "decoder": axes}
    )
    steps = training.train(training.Trained.starting(network, tasks), tasks, _STEPS, ("encoder", "decoder"))
    try:
        while True:
            next(steps)
    except StopIteration as end:
        model = end.value
    option = meta.with_doubt(meta.option(model, model.error(tasks, tasks), inputs, tasks, given[0]), given)
    return priors.message(space, {"y": (list(map(str, range(len(given)))), option)})


class _Loop:
    def __init__(self, campaign: Campaign) -> None:
        self.campaign, self.x, self.y, self.seconds = (
            campaign,
            np.empty((0, len(campaign["parameters"]))),
            np.empty(0),
            0.0,
        )

    def ask(self, count: int) -> list[Setting]:
        began = time.perf_counter()
        self.x = np.vstack([self.x, self.next() if len(self.y) else np.zeros(self.x.shape[1])])
        self.seconds += time.perf_counter() - began
        return [_setting(self.x[-1])]

    def tell(self, results: list[Results]) -> None:
        self.y = np.append(self.y, results[0]["y"])

    def next(self) -> np.ndarray:
        raise NotImplementedError

    def most_promising(self, belief: Callable[[torch.Tensor], tuple[torch.Tensor, torch.Tensor]]) -> np.ndarray:
        """By log-EI on a mean and a variance. Leadline's search does it, as BoTorch's takes up to a minute a step."""
        space, random = space_of(self.campaign), np.random.default_rng([self.campaign["seed"], len(self.y)])

        def worth(points: torch.Tensor) -> torch.Tensor:
            with torch.inference_mode(False):  # GPyTorch keeps tensors from one call for the next one's gradient
                mean, variance = belief(points[:, 0].clone())
            return log_excess(_standard(self.y).min() - mean, variance.sqrt())

        domain = Domain(Constraints.parse([], space, []), self.x, random, held=np.full(len(space), np.nan))
        return domain.first_free(
            search(worth, domain, space.to_points(self.x[[self.y.argmin()]]), Box.whole(len(space)))
        )


def ablr(sources: Sources) -> Callable[[Campaign], _Loop]:
    """Multi-task ABLR (Perrone et al., 2018): three tanh layers on the inputs, trained once, with log-EI."""
    torch.manual_seed(0)
    tasks = training.Tasks([x for x, _ in sources], [_standard(y) for _, y in sources])
    sizes = tasks.inputs.shape[1], _WIDTH, _WIDTH
    network = nn.Sequential(*(layer for size in sizes for layer in (nn.Linear(size, _WIDTH), nn.Tanh())))
    precisions = torch.full((2, len(sources)), 2.0, dtype=torch.float64, requires_grad=True)

    def loss() -> torch.Tensor:
        return Heads(tasks.padded(network(tasks.inputs)), tasks.values, tasks.counts, precisions).misfit().sum()

    _descend([*network.parameters(), precisions], loss)
    network.double().requires_grad_(False)
    grid = torch.cartesian_prod(torch.arange(-4.0, 5, 2), torch.arange(0.0, 10, 3)).T.double()

    class Ablr(_Loop):
        def next(self) -> np.ndarray:
            features, y = network(torch.from_numpy(self.x))[None], torch.from_numpy(_standard(self.y))[None]
            count = torch.tensor(len(self.y))
            head = Heads(features, y, count, grid[:, [int(Heads(features, y, count, grid).misfit().argmin())]])
            weights = head.weights()[0]

            def belief(points: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
                there = network(2 * points - 1)
                return there @ weights, head.variance(there[None])[0]

            return self.most_promising(belief)

    return Ablr


class MultiTask(_Loop):
    """BoTorch's MultiTaskGP with log-EI. It is fitted at every `refit`th step, for at most `patience` seconds."""

    def __init__(self, campaign: Campaign, sources: Sources, refit: int, patience: float) -> None:
        super().__init__(campaign)
        torch.manual_seed(campaign["seed"])
        self._sources, self._refit, self._patience, self._fitted = sources, refit, patience, {}

    def next(self) -> np.ndarray:
        every = [(self.x, self.y), *self._sources]
        x = np.vstack([np.column_stack([(rows + 1) / 2, np.full(len(rows), at)]) for at, (rows, _) in enumerate(every)])
        y = np.concatenate([_standard(values) for _, values in every])
        model = MultiTaskGP(
            torch.from_numpy(x), torch.from_numpy(y[:, None]), -1, output_tasks=[0], outcome_transform=None
        )
        model.load_state_dict(self._fitted, strict=False)
        if not (len(self.y) - 1) % self._refit:
            with suppress(ModelFittingError):
                fit_gpytorch_mll_scipy(ExactMarginalLogLikelihood(model.likelihood, model), timeout_sec=self._patience)
            self._fitted = model.state_dict()
        model.eval().requires_grad_(False)

        def belief(points: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
            posterior = model.posterior(points)
            return posterior.mean[:, 0], posterior.variance[:, 0]

        return self.most_promising(belief)
