"""Evenly spread settings to predict at."""

from collections.abc import Sequence

import numpy as np

from leadline import limits
from leadline.errors import InvalidArgument, unknown
from leadline.v1 import space_pb2
from leadline_services.parameters import Array, Categorical, Discrete
from leadline_services.space import Space, to_values

_SLICE_POINTS = 21


def settings(space: Space, rows: Array) -> list[space_pb2.Setting]:
    return [space_pb2.Setting(parameters=to_values(setting)) for setting in space.settings(rows)]


def axes(space: Space, along: Sequence[str], points: int, field: str) -> dict[int, Array]:
    """The cells to predict at, for each column to vary: even on its own scale, and on its grid."""
    columns = {name: at for at, name in enumerate(space.by_name)}
    names = dict.fromkeys(along or columns)
    for name in names:
        if name not in columns:
            raise InvalidArgument(unknown("parameter", name, columns), field=field)
    points = points or min(_SLICE_POINTS, limits.PREDICTIONS // len(names))
    if not 2 <= points <= limits.PREDICTIONS:
        raise InvalidArgument(f"is {points}; give 2 to {limits.PREDICTIONS:,}", field="points")
    axes = {}
    for name in names:
        parameter = space.by_name[name]
        if isinstance(parameter, Categorical) or (isinstance(parameter, Discrete) and parameter.size <= points):
            cells = parameter.level(np.arange(parameter.size, dtype=float))
        else:
            span = parameter.low, parameter.high, points
            cells = np.unique(parameter.nearest(np.geomspace(*span) if parameter.log else np.linspace(*span)))
        axes[columns[name]] = cells
    limits.at_most(sum(map(len, axes.values())), limits.PREDICTIONS, "points in all", field)
    return axes
