"""The loop of BoTorch's tutorials, for continuous parameters: a Sobol start, SingleTaskGP and log-EI."""

import torch
from botorch.acquisition import AcquisitionFunction, LogExpectedImprovement, qLogExpectedImprovement
from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
from botorch.acquisition.objective import GenericMCObjective
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.models.transforms import Normalize
from botorch.optim import optimize_acqf
from botorch.utils.multi_objective.hypervolume import infer_reference_point
from botorch.utils.multi_objective.pareto import is_non_dominated
from gpytorch.mlls import ExactMarginalLogLikelihood

from benchmarks.harness import linear
from benchmarks.harness.optimiser import Campaign, Results, Setting

RESTARTS, RAW_SAMPLES = 10, 512
torch.set_default_dtype(torch.float64)


class Adapter:
    def __init__(self, campaign: Campaign) -> None:
        torch.manual_seed(campaign["seed"])
        self._names = [each["name"] for each in campaign["parameters"]]
        self._bounds = torch.tensor([[each[end] for each in campaign["parameters"]] for end in ("min", "max")])
        self._signs = {each["name"]: 1 if each["goal"] == "maximize" else -1 for each in campaign["objectives"]}
        self._on_parameters, self._on_results = linear.split(campaign)
        self._sobol = torch.quasirandom.SobolEngine(len(self._names), scramble=True, seed=campaign["seed"])
        self._x: list[list[float]] = []
        self._y: list[list[float]] = []  # the objectives, signed to be maximised, then each constraint's excess
        self._pending: list[Setting] = []

    def add(self, settings: list[Setting], results: list[Results]) -> None:
        for setting, measured in zip(settings, results, strict=True):
            self._x.append([setting[name] for name in self._names])
            objectives = [sign * measured[name] for name, sign in self._signs.items()]
            self._y.append(objectives + [linear.excess(each, measured) for each in self._on_results])

    def ask(self, count: int) -> list[Setting]:
        if len(self._x) < 2 * len(self._names):
            points = torch.lerp(*self._bounds, self._sobol.draw(count))
        else:
            points, _ = optimize_acqf(
                *(self._acquisition(count), self._bounds, count, RESTARTS, RAW_SAMPLES),
                inequality_constraints=list(map(self._inequality, self._on_parameters)) or None,
                sequential=True,
            )
        self._pending = [dict(zip(self._names, point, strict=True)) for point in points.tolist()]
        return self._pending

    def tell(self, results: list[Results]) -> None:
        self.add(self._pending, results)

    def _acquisition(self, count: int) -> AcquisitionFunction:
        x, y = torch.tensor(self._x), torch.tensor(self._y)
        model = SingleTaskGP(x, y, input_transform=Normalize(len(self._names), bounds=self._bounds))
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        if len(self._signs) > 1:
            reference = infer_reference_point(y[is_non_dominated(y)])
            return qLogNoisyExpectedHypervolumeImprovement(model, reference, x, prune_baseline=True)
        if count == 1 and not self._on_results:
            return LogExpectedImprovement(model, y.max())
        return qLogExpectedImprovement(
            model,
            y[(y[:, 1:] <= 0).all(dim=1), 0].max(),
            objective=GenericMCObjective(lambda samples, X: samples[..., 0]),
            constraints=[lambda samples, at=at: samples[..., at] for at in range(1, y.shape[1])] or None,
        )

    def _inequality(self, constraint: str) -> tuple[torch.Tensor, torch.Tensor, float]:
        """BoTorch's form: the indices and weights of a sum, and its lower bound."""
        weights, bound = linear.parse(constraint)
        return torch.tensor(list(map(self._names.index, weights))), -torch.tensor(list(weights.values())), -bound
