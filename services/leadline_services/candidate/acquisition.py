"""How much a setting is worth trying: the log of its expected improvement, times its chance of being feasible."""

import copy
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from botorch.acquisition import AcquisitionFunction
from botorch.models import ModelList
from torch import Tensor

from leadline_services import objectives
from leadline_services.candidate.domain import Domain
from leadline_services.candidate.feasibility import Viable, log_feasible
from leadline_services.candidate.improvement import Belief, Improvement, Scale
from leadline_services.constraints import Constraints
from leadline_services.models.fitted import Fitted
from leadline_services.models.interface import Posterior
from leadline_services.objectives import Objective
from leadline_services.parameters import Array

_CONTENDERS = 256  # trials that are predicted, to find the best
_FEW_BELIEVED = 8  # the settings of a larger batch keep a distance
_SPACING_EACH, WIDEST_SPACING = 0.002, 0.05  # that distance in ranges: for each further setting, and at most
_CROWDING = 100.0  # the barrier's height where a setting repeats a believed one
_DRAWN_DOUBT = 0.02  # the standard deviation that is left to a drawn function
_SHYNESS = 0.7  # what each parameter at a bound takes off the logarithm
_LIKELY = np.log(0.4)  # a result on the very edge of a constraint has an even chance


class Acquisition(AcquisitionFunction):  # type: ignore[misc]
    """`anchors` are the points of the results to beat. `history` is the first merit of the `contenders`."""

    def __init__(self, model: Fitted, goals: Sequence[Objective], domain: Domain) -> None:
        constraints = domain.constraints
        wanted = {goal.name for goal in goals} | constraints.results
        posteriors = {name: posterior for name, posterior in model.posteriors.items() if name in wanted}
        super().__init__(ModelList(*posteriors.values()))
        self._posteriors: Mapping[str, Posterior] = posteriors
        self._constraints = constraints
        self._believed = torch.empty(0, len(constraints.space), dtype=torch.float64)
        self._scales = [Scale(goal, model.posteriors[goal.name].warp) for goal in goals]
        # An untried choice surprises more often than a Gaussian allows for.
        self._doubt = {goal.name: 1 + float(constraints.space.categorical.mean()) for goal in goals}
        self.contenders = points = _contenders(model, goals, constraints, domain.held)
        self._shyness = _shyness(domain) if len(wanted) == 1 else None  # a compromise often lies at a bound
        failed_share = len(model.data.failed) / max(len(model.data.failed) + len(model.data.rows), 1)
        self._viable = Viable(model.viability, torch.from_numpy(points), failed_share) if model.viability else None
        merits, feasible = self._standing(torch.from_numpy(points))
        if (likely := feasible > _LIKELY).any():
            self._improvement = Improvement.over(self._scales, merits[likely])
            self.anchors = points[likely][objectives.front(merits[likely])]
            self.history = np.where(likely, merits[:, 0], -np.inf)
        else:  # any feasible result would be an improvement
            self._improvement = Improvement.over(self._scales, merits.min(axis=0, keepdims=True) - 1)
            self.anchors, self.history = points[[feasible.argmax()]], feasible

    def forward(self, X: Tensor) -> Tensor:
        """Points [m, 1, d] to [m]."""
        points = X.squeeze(-2)
        beliefs = self._beliefs(points)
        return self._penalised(self._improvement([beliefs[scale.goal.name] for scale in self._scales]), beliefs, points)

    def drawn(self, random: np.random.Generator) -> Callable[[Tensor], Tensor]:
        """The same, as if each objective were all but known to be one function that is drawn from its model."""
        functions = [self._posteriors[scale.goal.name].draw(random, 1) for scale in self._scales]

        def worth(X: Tensor) -> Tensor:
            points = X.squeeze(-2)
            known = [(function(points)[:, 0], torch.full_like(points[:, 0], _DRAWN_DOUBT)) for function in functions]
            beliefs = self._beliefs(points) if self._constraints.on_results else {}
            return self._penalised(self._improvement(known), beliefs, points)

        return worth

    def is_likely(self, points: Tensor) -> Tensor:
        """Whether each design is likely to work, and its results to keep the constraints."""
        chance = torch.from_numpy(self._standing(points)[1])
        return torch.gt(chance + self._viable(points) if self._viable else chance, _LIKELY)

    def _penalised(self, worth: Tensor, beliefs: Mapping[str, Belief], points: Tensor) -> Tensor:
        """Less what speaks against each point: constraints, bounds, failures and the rest of the batch."""
        if self._constraints.on_results:
            worth = worth + self._log_feasible(beliefs, points)
        if self._shyness is not None:
            worth = worth - (points - 0.5) ** 6 @ self._shyness
        barriers = [self._viable(points)] if self._viable else []
        if len(self._believed) > _FEW_BELIEVED:
            barriers.append(self._apart(points))
        # The log of an improvement can fall by millions, so it is compressed, or it would outweigh any barrier.
        return sum(barriers, worth.asinh()) if barriers else worth

    def believing(self, points: Tensor) -> Acquisition:
        """As if the results at some points had turned out as predicted."""
        merits, feasible = self._standing(points)
        after = copy.copy(self)
        after._improvement = self._improvement.given(merits[feasible > _LIKELY])
        after._posteriors = {name: posterior.believing(points) for name, posterior in self._posteriors.items()}
        after._believed = torch.cat([self._believed, points])
        return after

    def _apart(self, points: Tensor) -> Tensor:
        """Once a large batch has believed all doubt away, its other settings would pile up on the optimum."""
        spacing = min(_SPACING_EACH * (len(self._believed) - _FEW_BELIEVED), WIDEST_SPACING)
        return -_CROWDING * (1 - torch.cdist(points, self._believed).amin(dim=1) / spacing).clamp_min(0)

    def _beliefs(self, points: Tensor) -> dict[str, Belief]:
        moments = {name: posterior.moments(points) for name, posterior in self._posteriors.items()}
        return {
            name: (mean, variance.sqrt() * self._doubt.get(name, 1.0)) for name, (mean, variance) in moments.items()
        }

    def _log_feasible(self, beliefs: Mapping[str, Belief], points: Tensor) -> Tensor:
        warps = {name: posterior.warp for name, posterior in self._posteriors.items()}
        return log_feasible(self._constraints, warps, beliefs, points)

    def _standing(self, points: Tensor) -> tuple[Array, Array]:
        """The predicted merits [m, objectives], and the log chance [m] of keeping the constraints on results."""
        merits = [scale.merit(self._posteriors[scale.goal.name].mean(points).numpy()) for scale in self._scales]
        if not self._constraints.on_results:
            return np.column_stack(merits), np.zeros(len(points))
        return np.column_stack(merits), self._log_feasible(self._beliefs(points), points).numpy()


def _shyness(domain: Domain) -> Tensor | None:
    """Weights [d] against the ends of ranges: a model is least sure there, and would spend too many trials on them.

    A listed level is spared, and so is a constrained parameter, whose end may be an ingredient left out.
    """
    tied = {name for constraint in domain.constraints.on_parameters for name in constraint.names}
    shy = domain.space.continuous & [name not in tied for name in domain.space.by_name]
    return torch.from_numpy(_SHYNESS * 2**6 * shy) if shy.any() and domain.listed is None else None


def _contenders(model: Fitted, goals: Sequence[Objective], constraints: Constraints, held: Array) -> Array:
    """The points of the trials that may be the best, oldest first. One out of bounds stands at the nearest bound."""
    data = model.data
    # A primed model needs no result. It then has only its own idea of the centre to beat.
    rows = data.space.to_rows(data.points if len(data.rows) else np.full((1, len(data.space)), 0.5))
    rows = np.where(np.isnan(held), rows, held)  # only what can be had with the held values needs to be beaten
    allowed = constraints.allow(rows)
    chosen = np.flatnonzero(allowed | ~allowed.any())
    if len(chosen) > _CONTENDERS:
        merits = objectives.merits(goals, data.results)
        missing = dict.fromkeys(constraints.results, np.full(len(rows), np.nan))
        behind = ~(constraints.met(rows, missing | dict(data.results)) & data.space.contains(data.rows))
        merits = np.nan_to_num(merits, nan=np.nanmin(merits))
        merits -= behind[:, None] * (np.ptp(merits, axis=0) + 1)
        chosen = chosen[objectives.contenders(merits[chosen], _CONTENDERS)]
    return data.space.to_points(rows[chosen])
