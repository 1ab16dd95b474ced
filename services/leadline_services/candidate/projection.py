"""Moves numbers, as if they were all continuous, to the nearest place where the constraints on parameters hold."""

import numpy as np

from leadline_services import deadline
from leadline_services.constraints import Constraints
from leadline_services.expressions import syntax
from leadline_services.expressions.evaluation import Evaluator
from leadline_services.expressions.syntax import Call
from leadline_services.objectives import Indices
from leadline_services.parameters import Array, Categorical
from leadline_services.space import Mask

_STEPS = 25
_MOST_CELLS = 2**22  # of the arrays for one finite difference
# These are in ranges.
_NUDGE = 1e-7  # of a finite difference
_LONGEST_STEP = 10.0
_INSIDE = 1e-11  # how far inside an inequality is aimed at, since a curved or strict one is never reached from outside
_ROUND_OFF = 1e-13


class Projection:
    def __init__(self, constraints: Constraints) -> None:
        self._constraints, self._space = constraints, constraints.space
        self._conditions = [constraint.condition for constraint in constraints.on_parameters]
        self._equalities = np.array([condition.function == "==" for condition in self._conditions])
        self._numeric_branches = [self._numeric(condition) for condition in self._conditions]
        self._depths = np.array([_depth(condition) for condition in self._conditions])

    def __call__(self, rows: Array, free: Mask) -> Array:
        """Gauss-Newton steps on the cells that are `free`. A constraint that has bound stays so, as does a bound."""
        rows, free, (low, high) = rows.copy(), free.copy(), self._space.bounds
        active = np.zeros((len(rows), len(self._conditions)), dtype=bool)
        for _ in range(_STEPS):
            deadline.check()
            if not len(left := np.flatnonzero(~self._constraints.allow(rows) & free.any(axis=1))):
                break
            before = rows[left]
            residuals = self._residuals(before)
            active[left] |= self._equalities | (residuals < 0)
            aimed = self._stepped(before, residuals, free[left], active[left])
            rows[left] = aimed.clip(low, high)
            at_bound, stalled = rows[left] != aimed, (aimed == before).all(axis=1, keepdims=True)
            free[left] &= ~at_bound & ~stalled
        return rows

    def excess(self, rows: Array) -> Array:
        """How far each row is from keeping the constraints, in their own units."""
        residuals = self._residuals(rows)
        broken = np.where(self._equalities, np.abs(residuals), np.maximum(-residuals, 0))
        return np.asarray(np.nan_to_num(broken, nan=np.inf).sum(axis=1))

    def _stepped(self, rows: Array, residuals: Array, free: Mask, active: Mask) -> Array:
        """After the shortest step that would satisfy the active constraints if they were linear."""
        columns, stretch = np.flatnonzero(free.any(axis=0)), self._space.stretch(rows)
        slopes = self._slopes(rows, residuals, columns, stretch) * free[:, None, columns] * active[..., None]
        slopes = np.nan_to_num(slopes, posinf=0, neginf=0)
        lengths = np.maximum(np.linalg.norm(slopes, axis=2), 1e-150)
        distances = np.nan_to_num(self._depths - residuals / lengths).clip(-_LONGEST_STEP, _LONGEST_STEP)
        step = np.linalg.pinv(slopes / lengths[..., None], rcond=1e-6) @ distances[..., None]
        moved = rows.copy()
        moved[:, columns] += step[..., 0] * (stretch * free)[:, columns]
        return np.where(free & (np.abs(moved) < 10 * _ROUND_OFF * stretch), 0, moved)  # `a == 0` allows no round-off

    def _slopes(self, rows: Array, residuals: Array, columns: Indices, stretch: Array) -> Array:
        """[m, constraints, columns], by forward differences in points."""
        slopes, together = [], max(_MOST_CELLS // rows.size, 1)
        for start in range(0, len(columns), together):
            some = columns[start : start + together]
            nudged = np.tile(rows, (len(some), 1, 1))
            nudged[np.arange(len(some)), :, some] += _NUDGE * stretch[:, some].T
            changed = self._residuals(nudged.reshape(-1, rows.shape[1])).reshape(len(some), *residuals.shape)
            slopes.append((changed - residuals) / _NUDGE)
        return np.moveaxis(np.concatenate(slopes), 0, 2)

    def _residuals(self, rows: Array) -> Array:
        """[m, constraints]: each equality's gap, and each other condition's margin."""
        evaluator, residuals = Evaluator(self._space.variables(rows)), np.empty((len(rows), len(self._conditions)))
        for at, (condition, numeric) in enumerate(zip(self._conditions, self._numeric_branches, strict=True)):
            residual = evaluator.gap(condition)[0] if self._equalities[at] else evaluator.margin(condition)
            residuals[:, at] = np.where(residual < 0, evaluator.margin(numeric), residual) if numeric else residual
        return residuals

    def _numeric(self, condition: Call) -> Call | None:
        """`t <= 100` of `solvent != "water" or t <= 100`: a choice's margin has no slope, and would hide the other."""
        if condition.function != "or":
            return None
        parameters, branches = self._space.by_name, syntax.operands(condition, "or")
        numeric = [b for b in branches if not all(isinstance(parameters[n], Categorical) for n in syntax.names(b))]
        return Call("or", tuple(numeric)) if 0 < len(numeric) < len(branches) else None


def _depth(condition: Call) -> float:
    """How far inside to aim. An equality among alternatives is only as wide as its allowance for round-off."""
    if condition.function == "==":
        return 0.0
    exact = any(isinstance(branch, Call) and branch.function == "==" for branch in syntax.operands(condition, "or"))
    return _ROUND_OFF if exact else _INSIDE
