"""The expected improvement of one or several objectives, from the beliefs about them.

With several it is the expected gain in hypervolume. The region that no result dominates is cut into boxes, and as the
beliefs are independent, each box gives a product of expected lengths. One objective has one box.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from botorch.utils.multi_objective.box_decompositions.non_dominated import FastNondominatedPartitioning
from torch import Tensor

from leadline_services import objectives
from leadline_services.candidate.gaussian import log_closeness, log_difference, log_excess
from leadline_services.models.warps import Warp
from leadline_services.objectives import Objective
from leadline_services.parameters import Array

Belief = tuple[Tensor, Tensor]  # means and standard deviations [m], in a model's units

_FRONT_SIZES = {2: 64, 3: 24, 4: 12, 5: 8, 6: 6}  # by objectives: the boxes grow in number as a power of it
_BEYOND_NADIR = 0.75  # how far the reference point lies behind the front, in the front's extent
_LEAST_EXTENT = 0.25  # in a model's units, in which results have a standard deviation of 1
_LEAST_REACH = 1e-6


@dataclass(frozen=True)
class Scale:
    """An objective as a merit in its model's units, where higher is better."""

    goal: Objective
    warp: Warp

    @cached_property
    def _target(self) -> float:
        return float(self.warp.forward(np.array(self.goal.target)))

    def merit(self, means: Array) -> Array:
        return self.goal.sign * means if self.goal.sign else -np.abs(means - self._target)

    def log_excess(self, belief: Belief, merits: Tensor) -> Tensor:
        """[m, k]: the log of the expected excess over each of some merits [k]."""
        mean, sd = (moment[:, None] for moment in belief)
        if self.goal.sign:
            return log_excess(self.goal.sign * mean - merits, sd)
        return log_closeness(mean - self._target, sd, (-merits).clamp_min(_LEAST_REACH))

    def stretch(self, lower: Array, upper: Array) -> Array:
        """The length in the user's units of each interval of merits, over its length in the model's."""
        if not self.goal.sign:
            return np.ones_like(lower)
        width = np.where(np.isfinite(upper), np.maximum(upper - lower, 1e-6), _LEAST_EXTENT)
        ends = self.warp.backward(self.goal.sign * np.stack([lower, lower + width]))
        return np.asarray(np.maximum(np.abs(ends[1] - ends[0]) / width, 1e-300))


@dataclass(frozen=True)
class Improvement:
    scales: Sequence[Scale]
    front: Array  # [k, objectives]: the merits to beat
    reference: Array  # [objectives]: a result that is worse than this in any counts for nothing

    @staticmethod
    def over(scales: Sequence[Scale], merits: Array) -> Improvement:
        front = merits[objectives.front(merits)]
        extent = np.maximum(np.ptp(front, axis=0), _LEAST_EXTENT)
        return Improvement(scales, front, front.min(axis=0) - _BEYOND_NADIR * extent)

    def given(self, merits: Array) -> Improvement:
        merits = np.concatenate([self.front, merits[(merits > self.reference).all(axis=1)]])
        return replace(self, front=merits[objectives.front(merits)])

    def __call__(self, beliefs: Sequence[Belief]) -> Tensor:
        """Its logarithm, [m]."""
        if len(self.scales) == 1:
            return self.scales[0].log_excess(beliefs[0], torch.from_numpy(self.front[0]))[:, 0]
        total, sides = self._boxes
        for scale, belief, (edges, lower, upper) in zip(self.scales, beliefs, sides, strict=True):
            excess = torch.nn.functional.pad(scale.log_excess(belief, edges), (0, 1), value=-1e300)  # over infinity
            total = total + log_difference(excess[:, lower], excess[:, upper])
        return total.logsumexp(dim=1)

    @cached_property
    def _boxes(self) -> tuple[Tensor, list[tuple[Tensor, Tensor, Tensor]]]:
        """Each box's log weight, which undoes the warps. For each objective: the edges, and each box's two of them."""
        front = self.front[objectives.thinned(np.arange(len(self.front)), _FRONT_SIZES[len(self.scales)])]
        with torch.inference_mode(False):
            partition = FastNondominatedPartitioning(torch.from_numpy(self.reference), torch.from_numpy(front))
            bounds = partition.get_hypercell_bounds().numpy()
            weights, sides = np.zeros(bounds.shape[1]), []
            for scale, (lower, upper) in zip(self.scales, np.moveaxis(bounds, 2, 0), strict=True):
                weights += np.log(scale.stretch(lower, upper))
                edges = np.unique(np.append(lower, upper[np.isfinite(upper)]))
                indices = (torch.from_numpy(np.searchsorted(edges, ends)) for ends in (lower, upper))
                sides.append((torch.from_numpy(edges), next(indices), next(indices)))
            return torch.from_numpy(weights), sides
