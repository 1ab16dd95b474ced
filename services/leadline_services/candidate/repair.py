"""Moves points to rows nearby that keep the constraints on parameters."""

from dataclasses import dataclass

import numpy as np

from leadline_services import deadline
from leadline_services.constraints import Constraints
from leadline_services.expressions.evaluation import Evaluator
from leadline_services.expressions.syntax import Call, Name, Node, Number
from leadline_services.parameters import Array
from leadline_services.space import Mask

_PROJECTIONS, _HOPS, _TRIED_HOPS = 25, 24, 16
_NUDGE = 1e-7  # of a finite difference, in ranges
_MOST_CELLS = 2**22  # of the arrays for one finite difference


@dataclass(frozen=True)
class _Quota:
    """`count(a, b, c) <= most`: no gradient leads there, so the smallest are switched off outright."""

    columns: list[int]
    most: int


class Repair:
    def __init__(self, constraints: Constraints, held: Mask) -> None:
        """The columns that are `held` stay as they are."""
        self._constraints, self._space = constraints, constraints.space
        self._conditions = [constraint.condition for constraint in constraints.on_parameters]
        names = {name for constraint in constraints.on_parameters for name in constraint.names}
        self.involved: Mask = np.array([name in names for name in self._space.by_name]) & ~held
        self._quotas = [quota for condition in self._conditions if (quota := self._quota(condition))]

    def __call__(self, rows: Array, random: np.random.Generator) -> Array:
        """From rows in the space. Those that cannot be mended are left out."""
        space, allow = self._space, self._constraints.allow
        if not (broken := ~allow(rows)).any():
            return rows
        with np.errstate(all="ignore"):
            mending, free = self._switched_off(rows[broken], random)
            mending = self._projected(mending, free & ~space.categorical)
            for at, parameter in space.discrete.items():
                mending[:, at] = parameter.nearest(mending[:, at])
            if (self.involved & ~space.continuous).any():
                mending = self._projected(mending, free & space.continuous)
                mending = self._projected(self._hopped(mending, free, random), free & space.continuous)
        rows = rows.copy()
        rows[broken] = mending
        return rows[allow(rows)]

    def _quota(self, condition: Call) -> _Quota | None:
        sign, (counted, bound) = condition.function, (*condition.arguments, None)[:2]
        if sign in (">=", ">"):
            sign, counted, bound = sign.replace(">", "<"), bound, counted
        if sign not in ("<=", "<", "==") or not isinstance(bound, Number) or not isinstance(counted, Call):
            return None
        names = [name for argument in counted.arguments if (name := _switch(argument))]
        if counted.function not in ("count", "+") or len(names) < len(counted.arguments):
            return None
        if counted.function == "+" and any(isinstance(argument, Name) for argument in counted.arguments):
            return None  # a sum of amounts
        most = np.ceil(bound.value) - 1 if sign == "<" else np.floor(bound.value)
        return _Quota([list(self._space.by_name).index(name) for name in names], int(np.clip(most, 0, len(names))))

    def _switched_off(self, rows: Array, random: np.random.Generator) -> tuple[Array, Mask]:
        """The rows within their quotas, and which of their cells may still move."""
        free, (low, high) = np.tile(self.involved, (len(rows), 1)), self._space.bounds
        for quota in self._quotas:
            columns = quota.columns
            amounts = np.abs(rows[:, columns]) / np.maximum(high - low, 1e-300)[columns]
            stuck = (rows[:, columns] != 0) & (~free[:, columns] | (low[columns] > 0))
            priority = np.where(stuck, np.inf, amounts + 1e-9 * random.random(amounts.shape) - ~free[:, columns])
            off = ((-priority).argsort(axis=1).argsort(axis=1) >= quota.most) & ~stuck
            rows[:, columns] = np.where(off, np.clip(0, low[columns], high[columns]), rows[:, columns])
            free[:, columns] &= ~off
        return rows, free

    def _residuals(self, rows: Array) -> Array:
        """[m, constraints]: each equality's gap, and each other condition's margin."""
        evaluator, residuals = Evaluator(self._space.variables(rows)), np.empty((len(rows), len(self._conditions)))
        for at, condition in enumerate(self._conditions):
            residuals[:, at] = (
                evaluator.gap(condition)[0] if condition.function == "==" else evaluator.margin(condition)
            )
        return residuals

    def _binding(self, residuals: Array) -> Mask:
        return np.asarray((residuals < 0) | [condition.function == "==" for condition in self._conditions])

    def _projected(self, rows: Array, free: Mask) -> Array:
        """Gauss-Newton steps of least length. A constraint that has bound stays so, and so does a bound."""
        space, (low, high) = self._space, self._space.bounds
        rows, free = rows.copy(), free.copy()
        active = np.zeros((len(rows), len(self._conditions)), dtype=bool)
        for _ in range(_PROJECTIONS):
            deadline.check()
            if not len(left := np.flatnonzero(~self._constraints.allow(rows) & free.any(axis=1))):
                break
            columns, now = np.flatnonzero(free[left].any(axis=0)), rows[left]
            residuals, stretch = self._residuals(now), space.stretch(now)[:, columns]
            active[left] |= self._binding(residuals)
            slopes = self._slopes(now, residuals, columns, stretch) * free[left][:, None, columns]
            slopes = np.nan_to_num(slopes * active[left, :, None], posinf=0, neginf=0)
            lengths = np.maximum(np.linalg.norm(slopes, axis=2, keepdims=True), 1e-150)
            # An inequality is aimed a hair inside, since a curved or strict one is never reached from outside.
            inside = [0 if condition.function == "==" else 1e-11 for condition in self._conditions]
            wanted = np.nan_to_num(inside - residuals / lengths[..., 0]).clip(-10, 10)
            step = (np.linalg.pinv(slopes / lengths, rcond=1e-6) @ wanted[..., None])[..., 0]
            moved = now[:, columns] + step * stretch
            cells = np.ix_(left, columns)
            rows[cells] = moved.clip(low[columns], high[columns])
            free[cells] &= rows[cells] == moved
            free[left] &= (rows[left] != now).any(axis=1, keepdims=True) | (rows[cells] != moved).any(1, keepdims=True)
        return rows

    def _slopes(self, rows: Array, residuals: Array, columns: Array, stretch: Array) -> Array:
        """[m, constraints, columns], by forward differences in points."""
        slopes = np.empty((*residuals.shape, len(columns)))
        together = max(_MOST_CELLS // rows.size, 1)
        for start in range(0, len(columns), together):
            some = np.arange(start, min(start + together, len(columns)))
            nudged = np.tile(rows, (len(some), 1, 1))
            nudged[some - start, :, columns[some]] += _NUDGE * stretch[:, some].T
            changed = self._residuals(nudged.reshape(-1, rows.shape[1])).reshape(len(some), *residuals.shape)
            slopes[..., some] = np.moveaxis(changed - residuals, 0, 2) / _NUDGE
        return slopes

    def _hopped(self, rows: Array, free: Mask, random: np.random.Generator) -> Array:
        """Changes one level at a time, each time the one of a random few that leaves least to mend."""
        space, rows = self._space, rows.copy()
        free = free & ~space.continuous
        for _ in range(_HOPS):
            deadline.check()
            if not len(left := np.flatnonzero(~self._constraints.allow(rows) & free.any(axis=1))):
                break
            hops = np.repeat(rows[left], _TRIED_HOPS, axis=0)
            moved = (random.random(hops.shape) * np.repeat(free[left], _TRIED_HOPS, axis=0)).argmax(axis=1)
            for at in np.unique(moved).tolist():
                parameter, chosen = space.discrete[at], moved == at
                levels = parameter.index(hops[chosen, at]) + random.choice([-1, 1], chosen.sum())
                if space.categorical[at]:
                    levels = random.integers(int(parameter.size), size=chosen.sum()).astype(float)
                hops[chosen, at] = parameter.level(levels.clip(0, parameter.size - 1))
            residuals = self._residuals(hops)
            excess = np.nan_to_num(np.abs(residuals), nan=np.inf) * self._binding(np.nan_to_num(residuals, nan=-1))
            cost = np.where(self._constraints.allow(hops), -1, excess.sum(axis=1))
            rows[left] = hops[cost.reshape(-1, _TRIED_HOPS).argmin(axis=1) + _TRIED_HOPS * np.arange(len(left))]
        return rows


def _switch(node: Node) -> str | None:
    """The name in `a`, `a > 0` or `a != 0`."""
    if isinstance(node, Call) and node.function in (">", "!=") and node.arguments[1] == Number(0):
        node = node.arguments[0]
    return node.name if isinstance(node, Name) else None
