"""The settings that may still be proposed."""

from collections.abc import Iterable

import numpy as np

from leadline import limits
from leadline_services.parameters import Array
from leadline_services.space import Space

# A larger space always has most of its settings free, so drawing at random finds one.
_LISTABLE = 4 * limits.TRIALS


class Domain:
    def __init__(self, space: Space, taken: Array, *, replicates: bool) -> None:
        self.space = space
        self._replicates = replicates
        self._taken: set[bytes] = set()
        self.take(taken)

    def take(self, rows: Array) -> None:
        if not self._replicates:
            self._taken.update(self.space.keys(rows))

    def free(self, rows: Array) -> Array:
        """The rows that are not taken, each once, in their order."""
        first: dict[bytes, int] = {}
        for at, key in enumerate(self.space.keys(rows)):
            if key not in self._taken:
                first.setdefault(key, at)
        return rows[list(first.values())]

    def first_free(self, ranked: Iterable[Array]) -> Array | None:
        """The first of some rows that is free, as [1, d]."""
        return next((row[None] for row in ranked if len(self.free(row[None]))), None)

    def near(self, points: Array) -> Array:
        """Allowed rows close to some points. They may be taken."""
        return self.space.to_rows(points)

    def sample(self, random: np.random.Generator, count: int) -> Array:
        """Up to `count` different free rows, drawn evenly. None only when no setting is left."""
        space = self.space
        if space.size > count:
            rows = self.free(space.quantiles(random.random((count, len(space)))))
            if 2 * len(rows) >= count or space.size > _LISTABLE:
                return rows
        return random.permutation(self.free(space.grid()))[:count]
