"""Moves rows to others nearby that keep the constraints on parameters."""

import numpy as np

from leadline_services import deadline
from leadline_services.candidate.projection import Projection
from leadline_services.candidate.quotas import Quota
from leadline_services.constraints import Constraints
from leadline_services.parameters import Array
from leadline_services.space import Mask

_HOPS, _TRIED_HOPS = 24, 16  # changes of level in a row, and those that each is chosen from


class Repair:
    def __init__(self, constraints: Constraints, held: Mask) -> None:
        """The columns that are `held` stay as they are."""
        self._constraints, self._space, self._project = constraints, constraints.space, Projection(constraints)
        names = {name for constraint in constraints.on_parameters for name in constraint.names}
        self.involved: Mask = np.array([name in names for name in self._space.by_name]) & ~held
        self._quotas = [quota for each in constraints.on_parameters if (quota := Quota.of(each.condition, self._space))]

    def __call__(self, rows: Array, random: np.random.Generator) -> Array:
        """From rows in the space. Some may still be broken."""
        if not (broken := ~self._constraints.allow(rows)).any():
            return rows
        rows = rows.copy()
        with np.errstate(all="ignore"):
            rows[broken] = self._mended(rows[broken], random)
        return rows

    def _mended(self, rows: Array, random: np.random.Generator) -> Array:
        space, free = self._space, np.tile(self.involved, (len(rows), 1))
        for quota in self._quotas:
            quota.switch_off(space, rows, free, random)
        rows = self._project(rows, free & ~space.categorical)
        if not (self.involved & ~space.continuous).any():
            return rows
        for at, parameter in space.discrete.items():
            rows[:, at] = parameter.nearest(rows[:, at])
        # What rounding has broken is left to the continuous parameters first, and then to other levels.
        rows = self._hopped(self._project(rows, free & space.continuous), free & ~space.continuous, random)
        return self._project(rows, free & space.continuous)

    def _hopped(self, rows: Array, free: Mask, random: np.random.Generator) -> Array:
        """Changes one level at a time, each time the one of a random few that leaves least to mend."""
        space, rows = self._space, rows.copy()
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
            cost = np.where(self._constraints.allow(hops), -1, self._project.excess(hops))
            rows[left] = hops[cost.reshape(-1, _TRIED_HOPS).argmin(axis=1) + _TRIED_HOPS * np.arange(len(left))]
        return rows
