"""Settings that spread out among those already known, for when there is nothing to learn from yet.

Each is the one of a random pool that adds least to the wrap-around discrepancy (Hickernell, 1998). Unlike the
distance to the nearest neighbour, that covers each parameter's own range evenly and does not favour corners.
"""

import numpy as np

from leadline_services import deadline
from leadline_services.candidate.task import Task
from leadline_services.parameters import Array
from leadline_services.space import Space

_POOL = 64
_MOST_KNOWN = 500  # only the latest are spread around
REACH = 1.0


def spread(task: Task) -> Array:
    """The first setting of a campaign is its centre."""
    domain, space = task.domain, task.domain.space
    known = np.concatenate([task.tried, task.pending])[-_MOST_KNOWN:]
    chosen: list[Array] = []
    if not len(known):
        centre = np.where(space.categorical, space.quantiles(task.random.random((1, len(space)))), 0.5)
        chosen.extend(domain.free(domain.near(centre)))
        domain.take(np.reshape(chosen, (-1, len(space))))
    while len(chosen) < task.count and len(pool := domain.sample(task.random, _POOL + 2 * task.count)):
        points = space.to_points(pool)
        if REACH < 1:
            pool = domain.near(0.5 + REACH * (points - 0.5))
        crowding = np.zeros(len(pool))
        for point in space.to_points(np.vstack([known, *chosen])):
            crowding += _likeness(space, points, point)
        for _ in range(min(task.count - len(chosen), len(pool))):
            deadline.check()
            best = int(crowding.argmin())
            chosen.append(pool[best])
            domain.take(pool[best : best + 1])
            crowding += _likeness(space, points, points[best])
            crowding[best] = np.inf
    return np.reshape(chosen, (-1, len(space)))


def _likeness(space: Space, points: Array, other: Array) -> Array:
    gaps = np.abs(points - other).clip(max=1)
    # The ends of a range are far apart here, though the discrepancy would have them meet.
    gaps = np.where(space.categorical, gaps / 2, gaps * 0.75)
    return np.asarray((1.125 - 0.75 * gaps * (1 - gaps)).prod(axis=1))
