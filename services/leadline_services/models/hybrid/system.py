"""The physics and the measurements as one Gaussian vector, the physics first.

With that order, the last rows of the Cholesky factor give the likelihood of the measurements *given* the physics. The
joint likelihood would be dominated by the physics, which a flat function satisfies best.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from leadline_services.models.encoding import Encoding
from leadline_services.models.exact import factorise
from leadline_services.models.gp import LEAST_NOISE
from leadline_services.models.hybrid.collocation import Collocation, Span, collocate
from leadline_services.models.hybrid.operators import Coordinates, Functionals, OperatorKernel
from leadline_services.models.interface import Observations
from leadline_services.models.warps import Warp
from leadline_services.parameters import Array
from leadline_services.physics.knowledge import Knowledge

# The median and the log-normal width of each prior, and the bounds. A length's median grows with the root of d.
_LENGTH = 0.45, 1.0, 0.02, 30.0
_AMPLITUDE = 3.0, 2.0, 0.05, 1e3
_NOISE = 0.03, 2.0, 1e-4, 2.0
_SLACK = 1e-3, 1.5, 1e-5, 0.03  # by which a statement may miss, as a share of the usual size of its terms
RANGE = 40.0  # an unknown's range in its hyperparameter, so that a step of 1 is as telling as in the others
STEEPNESS = 3.0  # the usual ratio of a derivative to the one below
_ROUND_OFF = 1e-10  # of a variance


class Sizes(NamedTuple):
    """How many hyperparameters there are of each sort, in their order."""

    kernels: int  # for each result, the logarithms of d lengths, the amplitude and the noise
    slacks: int  # the logarithm of each statement's
    unknowns: int  # the place of each in its range

    @property
    def before_unknowns(self) -> int:
        return self.kernels + self.slacks


class Problem:
    def __init__(
        self, knowledge: Knowledge, every: Sequence[Observations], warps: Sequence[Warp], span: Span, most: int
    ) -> None:
        """The observations and warps are in the order of the knowledge's results. It keeps `most` of all together."""
        self.knowledge, self.collocations, self.warps, self.span = knowledge, collocate(knowledge, span), warps, span
        self._every, self.coordinates = every, Coordinates(Encoding(knowledge.space))
        share = most // sum(len(each) > 0 for each in every)
        self.observations = observations = [each[each.informative(None, share)] for each in every]
        self.units = torch.tensor([[warp.centre, warp.scale] for warp in warps], dtype=torch.float64)
        self.owners = np.repeat(np.arange(len(warps)), list(map(len, observations)))
        self.measured = Functionals.joined(
            self.coordinates.values(at, torch.from_numpy(each.points)) for at, each in enumerate(observations)
        )
        pairs = list(zip(observations, warps, strict=True))
        self.values = torch.from_numpy(np.concatenate([warp.forward(each.values) for each, warp in pairs]))
        self._stated = torch.from_numpy(np.concatenate([(each.sds / warp.scale) ** 2 for each, warp in pairs]))

        d = len(knowledge.space)
        length = (_LENGTH[0] * d**0.5, *_LENGTH[1:])
        priors = np.array([*[*[length] * d, _AMPLITUDE, _NOISE] * len(warps), *[_SLACK] * len(self.collocations)])
        self.sizes = Sizes(len(warps) * (d + 2), len(self.collocations), len(knowledge.unknowns))
        self.prior_mean, self.low, self.high = (
            np.append(np.log(priors[:, column]), np.full(self.sizes.unknowns, share * RANGE))
            for column, share in ((0, 0.5), (2, 0), (3, 1))
        )
        self.prior_widths = np.append(priors[:, 1], np.full(self.sizes.unknowns, RANGE))

    def cut_to(self, most: int) -> Problem:
        return Problem(self.knowledge, self._every, self.warps, self.span, most)

    def kernel(self, hyperparameters: Tensor) -> OperatorKernel:
        own = hyperparameters[: self.sizes.kernels].reshape(len(self.warps), -1)
        return OperatorKernel(self.coordinates, own[:, :-2], own[:, -2])

    def noises(self, hyperparameters: Tensor) -> Tensor:
        """The variance of each measurement's error."""
        learnt = self.learnt_noises(hyperparameters)[torch.from_numpy(self.owners)]
        return learnt.where(self._stated.isnan(), self._stated + LEAST_NOISE)

    def learnt_noises(self, hyperparameters: Tensor) -> Tensor:
        return (2 * hyperparameters[: self.sizes.kernels].reshape(len(self.warps), -1)[:, -1]).exp()

    def constants(self, hyperparameters: Tensor) -> dict[str, Tensor]:
        constants, shares = {}, hyperparameters[self.sizes.before_unknowns :] / RANGE
        for unknown, share in zip(self.knowledge.unknowns.parameters, shares, strict=True):
            low, high = unknown.low, unknown.high
            constants[unknown.name] = low * (high / low) ** share if unknown.log else low + (high - low) * share
        return constants

    def estimated(self, belief: Belief) -> set[str]:
        """The names in the equations that are imposed. A sign bounds an unknown, but does not estimate it."""
        statements = (self.collocations[at].statement for at in belief.around)
        return set[str]().union(*(each.names for each in statements if not each.is_sign))

    def surprise(self, hyperparameters: Array) -> tuple[float, Array]:
        """-log p of the hyperparameters, less a constant, and its gradient."""
        z = (hyperparameters - self.prior_mean) / self.prior_widths
        return float(z @ z) / 2, z / self.prior_widths


@dataclass(frozen=True)
class Belief:
    """What a fit has arrived at. Statements stand as their indices."""

    hyperparameters: Array
    around: Mapping[int, Tensor]  # the statements that are imposed, each with the readings that it is linearised at
    sites: Mapping[int, Tensor]  # for signs, [2, m]: pseudo-measurements of the residual, and their precisions

    def but(self, hyperparameters: Array) -> Belief:
        return replace(self, hyperparameters=hyperparameters)


class System:
    def __init__(self, problem: Problem, belief: Belief, hyperparameters: Tensor | None = None) -> None:
        """`hyperparameters` replace the belief's, to take a gradient by."""
        self.problem, self.belief = problem, belief
        self.hyperparameters = torch.from_numpy(belief.hyperparameters) if hyperparameters is None else hyperparameters
        self.kernel, self.constants = problem.kernel(self.hyperparameters), problem.constants(self.hyperparameters)
        parts, targets, self.factors, noises = [], [], [], []
        for at, around in belief.around.items():
            functionals, target, factor = problem.collocations[at].linearised(around, problem.units, self.constants)
            offset, precision = belief.sites.get(at, (0, torch.inf))
            parts.append(functionals)
            targets.append(target + offset)
            self.factors.append(factor)
            size = sum((term.weights * STEEPNESS ** sum(term.orders)) ** 2 for term in functionals.terms)
            slack = (2 * self.hyperparameters[problem.sizes.kernels + at]).exp()
            noises.append(slack * size + (factor == 0) + 1 / precision)
        self.imposed = sum(map(len, targets))
        self.known = Functionals.joined([*parts, problem.measured])
        self.targets = torch.cat([*targets, problem.values])
        self.covariance = self.kernel.between(self.known, self.known)
        self.noises = torch.cat([*noises, problem.noises(self.hyperparameters)])
        self.noises = self.noises + _ROUND_OFF * self.covariance.diagonal()

    @cached_property
    def factor(self) -> Tensor:
        return factorise(self.covariance.detach().clone(), self.noises.detach())

    @cached_property
    def whitened(self) -> Tensor:
        return self.whiten(self.targets.detach()[:, None])[:, 0]

    @cached_property
    def solved(self) -> Tensor:
        return self._unwhiten(self.whitened[:, None])[:, 0]

    def whiten(self, columns: Tensor) -> Tensor:
        whitened: Tensor = torch.linalg.solve_triangular(self.factor, columns, upper=False)
        return whitened

    def mean(self, functionals: Functionals) -> Tensor:
        return self.kernel.between(functionals, self.known) @ self.solved

    def readings(self, collocation: Collocation) -> Tensor:
        return self.mean(Functionals.joined([collocation.probes])).reshape(collocation.shape)

    def misfit(self) -> float:
        """-log p(measurements | physics), less a constant."""
        data = slice(self.imposed, None)
        return float(self.whitened[data].square().sum() / 2 + self.factor.diagonal()[data].log().sum())

    def undefined(self) -> int:
        """How many statements have a value nowhere with these unknowns, as sqrt(k - m) with m > k."""
        problem = self.problem
        return sum(
            bool(each.residual(around, problem.units, self.constants).isnan().all())
            for (at, around), factor in zip(self.belief.around.items(), self.factors, strict=True)
            if not factor.any() and (each := problem.collocations[at]).statement.names & self.constants.keys()
        )

    def slope(self) -> Array:
        """Of the misfit. Each of the two likelihoods has d/dK = (K⁻¹ - a aᵀ) / 2 and d/dy = a (GPML, eq. 5.9)."""
        is_physics = torch.arange(len(self.targets)) < self.imposed
        unit = torch.eye(len(self.targets), dtype=torch.float64)[:, self.imposed :]
        columns = self._unwhiten(torch.cat([(self.whitened * is_physics)[:, None], unit], dim=1))
        alone, of_data = columns[:, 0], columns[:, 1:]
        by_covariance = (of_data @ of_data.mT - torch.outer(self.solved, self.solved) + torch.outer(alone, alone)) / 2
        total = (by_covariance * self.covariance).sum() + by_covariance.diagonal() @ self.noises
        (slope,) = torch.autograd.grad(total + (self.solved - alone) @ self.targets, self.hyperparameters)
        return slope.nan_to_num(0, 0, 0).numpy()

    def _unwhiten(self, columns: Tensor) -> Tensor:
        solved: Tensor = torch.linalg.solve_triangular(self.factor.mT, columns, upper=True)
        return solved
