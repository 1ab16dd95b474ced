"""The settings that may still be proposed."""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from leadline import limits
from leadline_services import deadline
from leadline_services.candidate.repair import Repair
from leadline_services.constraints import Constraints
from leadline_services.parameters import Array, Listed
from leadline_services.space import Mask, Space

# A larger grid without constraints always has most of its settings free, so drawing at random finds one.
_LISTABLE = 4 * limits.TRIALS
_SMALL = 4_096  # a grid of this size is listed at once
_DRAWS = 1_024  # at least, and as many times over, before a constrained space counts as exhausted
_ATTEMPTS = 4
_SWEEPS, _LONGEST_WALK = 8, 200  # a walk's steps for each parameter, and in all
_ALONE = 0.25  # the share of a walk's steps that move one parameter, at least


class Domain:
    """`held` [d] gives the value that each column must have, or NaN. `candidates` are the only rows allowed."""

    def __init__(
        self,
        constraints: Constraints,
        taken: Array,
        random: np.random.Generator,
        *,
        held: Array,
        candidates: Array | None = None,
        replicates: bool = False,
    ) -> None:
        self.space, self.constraints, self.random = constraints.space, constraints, random
        self.held, self._candidates, self._replicates = held, candidates, replicates
        self._shared = list(self.space.shared)
        self._taken = set() if replicates else set(self.space.keys(taken))

    def take(self, rows: Array) -> None:
        """The first row that is taken settles the parameters that a batch shares."""
        if not self._replicates:
            self._taken.update(self.space.keys(rows))
        shared = self._shared
        if len(rows) and np.isnan(self.held[shared]).any():
            self.held = self.held.copy()
            self.held[shared] = rows[0, shared]
            for derived in ("listed", "_repair", "_slice"):
                vars(self).pop(derived, None)

    def unshare(self) -> None:
        """Lets the rows that are taken differ in the shared parameters too."""
        self._shared = []

    def free(self, rows: Array) -> Array:
        """The rows that are not taken and have the held values, each once, in their order."""
        rows = rows[(np.isnan(self.held) | (rows == self.held)).all(axis=1)]
        first: dict[bytes, int] = {}
        for at, key in enumerate(self.space.keys(rows)):
            if key not in self._taken:
                first.setdefault(key, at)
        return np.asarray(rows[list(first.values())])

    def first_free(self, ranked: Iterable[Array]) -> Array | None:
        """The first of some rows that is free, as [1, d]."""
        return next((row[None] for row in ranked if len(self.free(row[None]))), None)

    @cached_property
    def listed(self) -> Array | None:
        """Every allowed row, if they are few or were given. They may be taken."""
        if self._candidates is not None:
            return self._allowed(self._candidates[self.space.contains(self._candidates)])
        return self._allowed(self._slice.grid()) if self._slice.size <= _SMALL else None

    def near(self, points: Array) -> Array:
        """Allowed rows close to most of some points. They may be taken. It takes no account of candidates."""
        rows = self.mended(points)
        return rows[self.constraints.allow(rows)] if self.constraints.on_parameters else rows

    def is_free(self, rows: Array) -> Mask:
        """Whether each row keeps the constraints and is not taken."""
        return self.constraints.allow(rows) & [key not in self._taken for key in self.space.keys(rows)]

    def mended(self, points: Array) -> Array:
        """A row close to each point, which keeps the constraints if that can be arranged."""
        rows = self._hold(self.space.to_rows(points))
        return self._repair(rows, self.random) if self.constraints.on_parameters else rows

    def sample(self, count: int) -> Array:
        """Up to `count` different free rows, drawn evenly. None only when no setting is left, or none is found."""
        if (listed := self.listed) is None:
            rows = self.free(self._drawn(count))
            if 2 * len(rows) >= count:
                return rows
            if self._slice.size > _LISTABLE:
                for _ in range(_ATTEMPTS):
                    rows = rows if len(rows) else self.free(self._drawn(max(count, _DRAWS)))
                return rows[:count]
            listed = self._allowed(self._slice.grid())
        # Of so many, enough are free.
        return self.free(self.random.permutation(listed)[: count + len(self._taken)])[:count]

    @cached_property
    def _repair(self) -> Repair:
        return Repair(self.constraints, ~np.isnan(self.held))

    @cached_property
    def _slice(self) -> Space:
        """The space with each held parameter at its one value."""
        pairs = zip(self.space.parameters, self.held.tolist(), strict=True)
        return Space(tuple(p if math.isnan(v) else Listed(p.name, v, v, False, (v,)) for p, v in pairs))

    def _hold(self, rows: Array) -> Array:
        return np.where(np.isnan(self.held), rows, self.held)

    def _allowed(self, rows: Array) -> Array:
        return np.compress(self.constraints.allow(rows) & (self._hold(rows) == rows).all(axis=1), rows, axis=0)

    def _drawn(self, count: int) -> Array:
        rows = self._hold(self.space.quantiles(self.random.random((count, len(self.space)))))
        if not self.constraints.on_parameters:
            return rows
        # An alternative such as `a == 0` is never drawn by chance, but mending finds it.
        alternatives = any(each.condition.function == "or" for each in self.constraints.on_parameters)
        if not alternatives and 2 * len(allowed := self._allowed(rows)) >= count:
            return allowed
        return self._walked(self._allowed(self._repair(rows, self.random)))

    def _walked(self, rows: Array) -> Array:
        """Mended rows lie on edges. A random walk, whose steps are as likely as their reverse, spreads them inside."""
        space, random, (low, high) = self.space, self.random, self.space.bounds
        columns = np.flatnonzero(self._repair.involved & ~space.categorical)
        for _ in range(min(_SWEEPS * len(columns), _LONGEST_WALK) if len(rows) else 0):
            deadline.check()
            giver, taker = random.choice(columns, 2).tolist()
            moved, shares = rows.copy(), random.random(len(rows))
            if giver == taker or random.random() < _ALONE:
                scales = 10 ** random.uniform(-2, 0, len(rows))
                moved[:, giver] += (2 * shares - 1) * scales * (high - low)[giver]
            else:  # what one loses the other gains, which keeps a mixture's sum
                least = np.maximum(rows[:, giver] - high[giver], low[taker] - rows[:, taker])
                most = np.minimum(rows[:, giver] - low[giver], high[taker] - rows[:, taker])
                moved[:, [giver, taker]] += np.outer(least + shares * (most - least), [-1, 1])
            pair = moved[:, [giver, taker]]
            inside = ((low[[giver, taker]] <= pair) & (pair <= high[[giver, taker]])).all(axis=1)
            for at in (giver, taker):
                moved[:, at] = space.parameters[at].nearest(moved[:, at])
            rows = np.where((inside & self.constraints.allow(moved))[:, None], moved, rows)
        return rows
