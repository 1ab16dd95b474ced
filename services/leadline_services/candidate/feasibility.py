"""The chance that a setting's results keep the constraints on them, and that its design works at all."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.special import log_ndtr

from leadline_services.candidate.gaussian import log_difference
from leadline_services.candidate.improvement import Belief
from leadline_services.constraints import Constraints
from leadline_services.expressions import syntax
from leadline_services.expressions.evaluation import Evaluator, negated
from leadline_services.expressions.syntax import COMPARISONS, Call, Node
from leadline_services.models.interface import Posterior
from leadline_services.models.warps import Warp

_CERTAIN = 1e6  # standard deviations from an edge
_UNDEFINED = -30.0  # the score where a condition has no value, as under the root of a negative number
# A design is tried if it works with a probability of Φ(edge) or more. The edge rises with the share that has failed.
_FAILED_SHARES, _EDGES = (0.05, 0.28), (-0.3, 1.0)
_BELOW_USUAL = 0.6  # how far the edge stays below the median probit of the designs that worked
_STEEPNESS = 8.0  # of the barrier at the edge


def log_feasible(
    constraints: Constraints, warps: Mapping[str, Warp], beliefs: Mapping[str, Belief], points: Tensor
) -> Tensor:
    """Constraints count as independent, except that those on one result together mark out a range of it."""
    scorer = _Scorer(_parameters(constraints, points), warps, beliefs, len(points))
    total = torch.zeros(len(points), dtype=points.dtype)
    limits: dict[str, list[tuple[Tensor, Tensor]]] = defaultdict(list)
    for constraint in constraints.on_results:
        results = constraint.names - constraints.space.by_name.keys()
        if constraint.condition.function in COMPARISONS and len(results) == 1:
            limits[results.pop()].append(scorer.comparison(constraint.condition))
        else:
            total = total + log_ndtr(scorer.condition(constraint.condition))
    for pairs in limits.values():
        scores, rising = map(torch.stack, zip(*pairs, strict=True))
        floor, ceiling = (torch.where(side, scores, 2 * _CERTAIN).amin(dim=0) for side in (rising, ~rising))
        nearer, further = torch.minimum(floor, ceiling), torch.maximum(floor, ceiling)
        total = total + log_difference(log_ndtr(nearer), log_ndtr(-further))
    return total


@dataclass(frozen=True)
class _Scorer:
    """A condition's score [m] is the z at which it holds with probability Φ(z)."""

    parameters: Mapping[str, Tensor]
    warps: Mapping[str, Warp]
    beliefs: Mapping[str, Belief]
    count: int

    def condition(self, node: Node) -> Tensor:
        assert isinstance(node, Call)
        if node.function == "not":
            return self.condition(negated(node.arguments[0]))
        if node.function in COMPARISONS:
            return self.comparison(node)[0]
        scores = torch.stack([self.condition(argument) for argument in node.arguments])
        return scores.amax(dim=0) if node.function == "or" else scores.amin(dim=0)

    def comparison(self, node: Call) -> tuple[Tensor, Tensor]:
        """Its score, and whether its margin rises with its first result.

        The margin is taken as Gaussian, with the slope that it has over one deviation towards its edge.
        """
        names = sorted(syntax.names(node) - self.parameters.keys())
        everywhere = torch.ones(self.count, dtype=torch.bool)
        if not names or not self.beliefs.keys() >= set(names):  # a result that is not yet measured is no obstacle
            holds = everywhere if names else everywhere & (Evaluator(self.parameters, torch).margin(node) >= 0)
            return torch.where(holds, _CERTAIN, -_CERTAIN).double(), everywhere
        # Row 0 is the prediction. The others each move one result, up and then down.
        moves = torch.cat([torch.zeros(1, len(names)), torch.eye(len(names)), -torch.eye(len(names))])
        results = {
            name: self.warps[name].backward(self.beliefs[name][0] + move[:, None] * self.beliefs[name][1], torch)
            for name, move in zip(names, moves.T, strict=True)
        }
        margins = Evaluator({**self.parameters, **results}, torch).margin(node)
        predicted, moved = margins[0], margins[1:].unflatten(0, (2, -1))
        towards_edge = (torch.where(predicted < 0, -1.0, 1.0) * (predicted - moved)).amax(dim=0).clamp_min(0)
        spread = (towards_edge.square().sum(dim=0) + (predicted / _CERTAIN).square() + 1e-300).sqrt()
        return (predicted / spread).nan_to_num(_UNDEFINED), moved[0, 0] > moved[1, 0]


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
    """Keeps the search where designs are likely to work.

    Weighing by that probability would not do: where nothing works, nothing is learnt of the objective, which keeps
    its promise there however often it is tried.
    """

    def __init__(self, posterior: Posterior, worked: Tensor, failed_share: float) -> None:
        self._posterior = posterior
        # Where failures strike at random nowhere is safe, so the edge lies below what most that `worked` have.
        usual = float(np.median(self._probit(worked).numpy()))
        self._edge = min(float(np.interp(failed_share, _FAILED_SHARES, _EDGES)), usual - _BELOW_USUAL)

    def __call__(self, points: Tensor) -> Tensor:
        """[m]: about 0 inside the edge, and falling steeply beyond it."""
        barrier: Tensor = log_ndtr(_STEEPNESS * (self._probit(points) - self._edge))
        return barrier

    def _probit(self, points: Tensor) -> Tensor:
        mean, variance = self._posterior.moments(points)
        return mean / (self._posterior.noise + variance).sqrt()
