"""The units of each result: from its measurements or, where those cannot tell, from the equations."""

from collections.abc import Sequence

import numpy as np
import torch

from leadline_services.models.hybrid.collocation import Collocation
from leadline_services.models.hybrid.system import STEEPNESS
from leadline_services.models.interface import Observations
from leadline_services.models.warps import Warp
from leadline_services.physics.knowledge import Knowledge

_FAR = 30.0  # a scale that is off by less is within the reach of the kernel's amplitude


def warps(knowledge: Knowledge, observations: Sequence[Observations], stated: Sequence[Collocation]) -> list[Warp]:
    """A result that was measured at fewer than two settings keeps the scale of its repeats, or borrows that of the
    others, unless the equations call for quite another."""
    every = np.concatenate([each.values for each in observations])
    found = [Warp().standardised(each.values if len(each) > 1 else every) for each in observations]
    unscaled = {at for at, each in enumerate(observations) if (each.points == each.points[:1]).all()}
    constants = {name: torch.tensor(value) for name, value in knowledge.typical.items()}
    equations = [(each, {term.result for term in each.probes.terms}) for each in stated if not each.statement.is_sign]
    for _ in range(len(unscaled)):  # one scale may follow from another
        for at in sorted(unscaled):
            values, scale = observations[at].values, found[at].scale
            centre = float(values.mean()) if len(values) else 0.0
            units = torch.tensor([[warp.centre, warp.scale] for warp in found], dtype=torch.float64)
            units[at, 0] = centre
            telling = (each for each, results in equations if results & unscaled == {at})
            if ratio := max((_imbalance(each, at, units, constants) for each in telling), default=0):
                unscaled.remove(at)
                needed = max(ratio * scale, abs(centre)) if ratio < 1 else ratio * scale
                if ratio > _FAR or (needed < scale / _FAR and len(values) < 2):
                    found[at] = Warp(centre=centre, scale=needed)
    return found


def _imbalance(equation: Collocation, result: int, units: torch.Tensor, constants: dict[str, torch.Tensor]) -> float:
    """The usual size of the rest of the equation, over that of the result's terms. It is 0 if that tells nothing."""
    functionals, targets, _ = equation.linearised(torch.zeros(equation.shape, dtype=torch.float64), units, constants)
    sizes = torch.stack([term.weights * STEEPNESS ** sum(term.orders) for term in functionals.terms]).square()
    is_own = torch.tensor([term.result == result for term in functionals.terms])
    ratios = ((targets.square() + sizes[~is_own].sum(dim=0)) / sizes[is_own].sum(dim=0)).sqrt()
    ratios = ratios[ratios.isfinite() & (ratios > 0)]
    return float(ratios.median()) if len(ratios) else 0.0
