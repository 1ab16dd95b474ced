"""Statements made at many places, as linear functionals of the results."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from scipy.stats import qmc
from torch import Tensor

from leadline_services.models.encoding import Encoding
from leadline_services.models.hybrid.operators import Coordinates, Functionals, Term
from leadline_services.parameters import Array
from leadline_services.physics.knowledge import Knowledge
from leadline_services.physics.statements import Statement
from leadline_services.space import Space

_PLACES = (40, 132, 256)  # for a statement over one, two and more parameters
_EDGE = 1.4  # a boundary is covered so much more densely than the inside
_MOST_ROWS, _MOST_READINGS = 900, 2_400  # of all statements together
_OVERHANG = 0.02  # of a range: places this far outside stand on its end, where an equation is least constrained
_TRIES = 16  # times as many places are looked at, since a statement may apply to few
_FURTHEST = 3.0  # ranges beyond the ends. Reaching for measurements further out would spread the places too thin.

Span = tuple[tuple[float, ...], ...]  # the lowest and the highest point


@dataclass(frozen=True, eq=False)
class Collocation:
    """Its *readings* [probes, m] are what the statement's probes read at m places, in the model's units."""

    statement: Statement
    variables: Mapping[str, Tensor]  # [m] each
    probes: Functionals  # the readings, flattened

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.probes.terms), len(self.probes.terms[0].rows)

    def residual(self, readings: Tensor, units: Tensor, constants: Mapping[str, Tensor]) -> Tensor:
        """[m], in the user's units. `units` [results, 2] are each result's centre and scale."""
        centres, scales = units[[term.result for term in self.probes.terms]].T[:, :, None]
        is_value = torch.tensor([[not term.orders] for term in self.probes.terms])
        residual: Tensor = self.statement.value(
            {**self.variables, **constants}, is_value * centres + scales * readings, torch
        )
        return residual

    def violation(self, readings: Tensor, units: Tensor, constants: Mapping[str, Tensor]) -> Tensor:
        """The mean square of the residual or, for a sign, of its wrong part."""
        residual = self.residual(readings, units, constants).nan_to_num(0, 0, 0)
        return (residual.clamp_max(0) if self.statement.is_sign else residual).square().mean()

    def linearised(
        self, around: Tensor, units: Tensor, constants: Mapping[str, Tensor]
    ) -> tuple[Functionals, Tensor, Tensor]:
        """Functionals that less their targets [m] are the residual near some readings, times a factor [m].

        Where the residual is undefined or flat, all three are 0.
        """
        tracked = any(constant.requires_grad for constant in constants.values())
        with torch.inference_mode(False), torch.enable_grad():
            leaves = around.detach().clone().requires_grad_()
            residual = self.residual(leaves, units, constants)
            slopes = torch.zeros_like(around)
            if residual.requires_grad:
                (slopes,) = torch.autograd.grad(residual.sum(), leaves, create_graph=tracked, materialize_grads=True)
        targets = (slopes * around).sum(dim=0) - (residual if tracked else residual.detach())
        factor = 1 / slopes.detach().abs().amax(dim=0)
        sound = (factor * targets).isfinite()
        weights, rows = (slopes * factor).where(sound, 0), torch.arange(len(factor))
        terms = [term._replace(weights=own, rows=rows) for term, own in zip(self.probes.terms, weights, strict=True)]
        return Functionals(len(rows), terms), (targets * factor).where(sound, 0), factor.where(sound, 0)


def span_of(space: Space, points: Array) -> Span:
    """The ranges, widened to reach measurements outside them, which the physics must link to the inside."""
    ends = space.to_points(space.bounds)
    near = ((points >= ends[0] - _FURTHEST) & (points <= ends[1] + _FURTHEST)) | space.categorical
    reached = np.concatenate([ends, points[near.all(axis=1)]])
    return tuple(reached.min(axis=0).tolist()), tuple(reached.max(axis=0).tolist())


@lru_cache(32)
def collocate(knowledge: Knowledge, span: Span, seed: int = 0) -> list[Collocation]:
    """One for each statement. Another `seed` gives other places, at which to check a fit."""
    space, statements = knowledge.space, knowledge.statements
    free = [[at for at, name in enumerate(space.by_name) if name in each.names] for each in statements]
    widest = max(*map(len, free), 1)
    side = _PLACES[min(widest, len(_PLACES)) - 1] ** (1 / widest)
    counts = np.array([side ** len(own) * (_EDGE if len(own) < widest else 1) for own in free])
    readings = counts @ [len(each.probes) for each in statements]
    counts *= min(1, _MOST_ROWS / counts.sum(), _MOST_READINGS / readings)
    coordinates, region, made = Coordinates(Encoding(space)), _region(knowledge, span), []
    for statement, own, count in zip(statements, free, counts.round().clip(min=1).astype(int).tolist(), strict=True):
        overhang = _OVERHANG if len(own) == widest else 0  # boundaries stay apart, as they may differ where they meet
        rows = _rows(space, region, own, count * _TRIES if own else 1, overhang, seed)
        rows = rows[statement.applies(space, rows, knowledge.typical)][:count]
        places = torch.from_numpy(space.to_points(statement.places(space, rows)))
        ones, numbers = torch.ones(len(rows)), torch.arange(places[..., 0].numel()).reshape(places.shape[:2])
        terms = [
            Term(knowledge.results.index(probe.result), coordinates.orders(probe.orders), features, ones, its_numbers)
            for probe, features, its_numbers in zip(
                statement.probes, coordinates.features(places), numbers, strict=True
            )
        ]
        variables = {name: torch.from_numpy(column.copy()) for name, column in space.variables(rows).items()}
        made.append(Collocation(statement, variables, Functionals(numbers.numel(), terms)))
    return made


def _region(knowledge: Knowledge, span: Span) -> Array:
    """The lowest and highest point: the span, widened to reach every condition, such as one at time 0."""
    space = knowledge.space
    with np.errstate(all="ignore"):
        places = [
            space.to_points(each.places(space, space.bounds)).reshape(-1, len(space)) for each in knowledge.statements
        ]
    points = np.concatenate([np.array(span), *places])
    points = points[np.isfinite(points).all(axis=1)]
    return np.array([points.min(axis=0), points.max(axis=0)])


def _rows(space: Space, region: Array, free: list[int], count: int, overhang: float, seed: int) -> Array:
    """Any first few of them are evenly spread over the free parameters."""
    shares = np.full((count, len(space)), 0.5)
    if free:
        shares[:, free] = qmc.Sobol(len(free), rng=seed).random_base2(int(count).bit_length())[:count]
    stretched = (shares * (1 + 2 * overhang) - overhang).clip(0, 1)
    numbers = space.from_points(region[0] + stretched * (region[1] - region[0]))
    return np.where(space.categorical, space.quantiles(shares), numbers)
