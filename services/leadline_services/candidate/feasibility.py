"""The chance that a setting's results keep the constraints on them, and that its design works at all."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from leadline_services.candidate.improvement import Belief
from leadline_services.constraints import Constraints
from leadline_services.expressions.evaluation import Evaluator
from leadline_services.models.interface import Posterior
from leadline_services.models.warps import Warp

# A design is tried if it works with a probability of Φ(_SAFE) or more; _STEEPNESS makes that edge nearly sharp.
# Weighing by the probability alone would not do: where nothing works, nothing is learnt of the objective, which
# therefore keeps its promise there however often it is tried.
_SAFE, _STEEPNESS = 0.6, 4.0
_UNDEFINED = -30.0  # standard deviations from feasible


def log_feasible(
    constraints: Constraints, warps: Mapping[str, Warp], beliefs: Mapping[str, Belief], points: Tensor
) -> Tensor:
    """Each margin is taken as Gaussian, with the slope that it has over one deviation towards its edge."""
    variables, total = _parameters(constraints, points), torch.zeros(len(points), dtype=points.dtype)
    for constraint in constraints.on_results:
        names = sorted(constraint.names - variables.keys())
        if not all(name in beliefs for name in names):
            continue  # nothing is known of it yet
        # Row 0 is the prediction. The others each move one result, up and then down.
        moves = torch.cat([torch.zeros(1, len(names)), torch.eye(len(names)), -torch.eye(len(names))])
        results = {
            name: warps[name].backward(beliefs[name][0] + move[:, None] * beliefs[name][1], torch)
            for name, move in zip(names, moves.T, strict=True)
        }
        margins = Evaluator(variables | results, torch).margin(constraint.condition)
        side = torch.where(margins[0] < 0, -1.0, 1.0)
        towards_edge = (side * (margins[0] - margins[1:])).unflatten(0, (2, -1)).amax(dim=0).clamp_min(0)
        spread = (towards_edge.square().sum(dim=0) + 1e-12 * margins[0].square() + 1e-300).sqrt()
        total = total + torch.special.log_ndtr((margins[0] / spread).nan_to_num(_UNDEFINED))
    return total


def _parameters(constraints: Constraints, points: Tensor) -> dict[str, Tensor]:
    """The parameters that constraints on results use, with their first derivatives by the points."""
    space = constraints.space
    used = {name for constraint in constraints.on_results for name in constraint.names}
    if not used & space.by_name.keys():
        return {}
    rows = space.from_points(points.detach().numpy())
    change = (points - points.detach()) * torch.from_numpy(space.stretch(rows) * ~space.categorical)
    columns = enumerate(space.variables(rows).items())
    return {name: torch.from_numpy(column) + change[:, at] for at, (name, column) in columns if name in used}


class Viable:
    def __init__(self, posterior: Posterior, worked: Tensor) -> None:
        """Where failures strike at random nowhere is safe, so the edge lies below what most that `worked` have."""
        self._posterior = posterior
        self._edge = min(_SAFE, float(np.median(self._probit(worked).numpy())) - _SAFE)

    def __call__(self, points: Tensor) -> Tensor:
        """A logarithm, [m]."""
        return torch.special.log_ndtr(_STEEPNESS * (self._probit(points) - self._edge))  # type: ignore[no-any-return]

    def _probit(self, points: Tensor) -> Tensor:
        mean, variance = self._posterior.moments(points)
        return mean / (1 + variance).sqrt()
