"""Settings that spread out among those already known, for when there is nothing to learn from yet.

Each is the one of a random pool that adds least to the wrap-around discrepancy (Hickernell, 1998). Unlike the
distance to the nearest neighbour, that covers each parameter's own range evenly and does not favour corners.
"""

import numpy as np

from leadline_services import deadline
from leadline_services.candidate.domain import Domain
from leadline_services.candidate.task import Task
from leadline_services.parameters import Array
from leadline_services.space import Space

_POOL = 64
_MOST_KNOWN = 500  # only the latest are spread around
_REACH = 0.65  # of each range, that the first few settings span


def spread(task: Task, few: int) -> Array:
    """The first setting of a campaign is its centre. While there are only a `few`, they stay near it."""
    domain, space = task.domain, task.domain.space
    known = np.concatenate([task.tried, task.pending])[-_MOST_KNOWN:]
    chosen: list[Array] = [] if len(known) else list(domain.free(_centre(domain)))
    domain.take(np.reshape(chosen, (-1, len(space))))
    while len(chosen) < task.count and len(pool := domain.sample(_POOL + 2 * task.count)):
        if len(known) + task.count <= few:
            pool = _drawn_in(domain, pool)
        points, crowding = space.to_points(pool), np.zeros(len(pool))
        for point in space.to_points(np.vstack([known, *chosen])):
            crowding += _likeness(space, points, point)
        # Until a shared parameter is settled, most of the pool will not go with the first choice.
        for _ in range(1 if space.shared and not chosen else min(task.count - len(chosen), len(pool))):
            deadline.check()
            best = int(crowding.argmin())
            chosen.append(pool[best])
            domain.take(pool[best : best + 1])
            crowding += _likeness(space, points, points[best])
            crowding[best] = np.inf
    return np.reshape(chosen, (-1, len(space)))


def least_crowded(domain: Domain, known: Array) -> Array:
    """Free rows, the one that is least like the `known` first."""
    space, pool = domain.space, domain.sample(_POOL)
    return pool[np.argsort(sum(_likeness(space, space.to_points(pool), point) for point in space.to_points(known)))]


def _centre(domain: Domain) -> Array:
    """At most one row. Choices have no centre, so they are drawn."""
    space = domain.space
    centre = np.where(space.categorical, space.quantiles(domain.random.random((1, len(space)))), 0.5)
    if (listed := domain.listed) is None:
        return domain.near(centre)
    gaps = np.abs(space.to_points(listed) - centre).clip(max=1)
    nearest: Array = listed[np.argsort((gaps**2).sum(axis=1), kind="stable")[:1]]
    return nearest


def _drawn_in(domain: Domain, rows: Array) -> Array:
    """A few settings say more about the slopes at the centre from part of the way out than from the far corners."""
    if domain.listed is not None or domain.constraints.on_parameters:
        return rows
    points = domain.space.to_points(rows)
    drawn = domain.free(domain.near(np.where(domain.space.continuous, 0.5 + _REACH * (points - 0.5), points)))
    return drawn if len(drawn) else rows


def _likeness(space: Space, points: Array, other: Array) -> Array:
    gaps = np.abs(points - other).clip(max=1)
    gaps = np.where(space.categorical, gaps / 2, gaps)
    return np.asarray((1 - gaps * (1 - gaps) / 1.5).prod(axis=1))
