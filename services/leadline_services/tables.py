"""Rows and results to and from the Table message."""

from collections.abc import Mapping

import numpy as np

from leadline import limits
from leadline.errors import InvalidArgument, quoted, unknown
from leadline.v1 import space_pb2
from leadline_services import checks
from leadline_services.parameters import Array, Categorical, Parameter
from leadline_services.space import Space


def write(
    space: Space, rows: Array, results: Mapping[str, Array] | None = None, sds: Mapping[str, Array] | None = None
) -> space_pb2.Table:
    table = space_pb2.Table()
    for parameter, cells in zip(space.parameters, rows.T.tolist(), strict=True):
        if isinstance(parameter, Categorical):
            table.columns.add(name=parameter.name, texts=[parameter.choices[int(cell)] for cell in cells])
        else:
            table.columns.add(name=parameter.name, numbers=cells)
    for name, values in (results or {}).items():
        column = table.columns.add(name=name, numbers=values.tolist())
        if sds and np.isfinite(sds[name]).any():
            column.sds.extend(sds[name].tolist())
    return table


def read(space: Space, table: space_pb2.Table, field: str) -> tuple[Array, dict[str, Array]]:
    """The rows [n, d], and every other column as a result [n] with NaN where it is missing."""
    if not table.columns:
        return np.empty((0, len(space))), {}
    checks.distinct((column.name, f"{field}.columns[{at}]") for at, column in enumerate(table.columns))
    lengths = {len(column.numbers) + len(column.texts) for column in table.columns}
    if len(lengths) > 1:
        raise InvalidArgument(f"has columns of lengths {sorted(lengths)}; make them equal", field=field)
    limits.at_most(lengths.pop(), limits.TRIALS, "rows", field)
    columns = {column.name: column for column in table.columns}
    for name in space.by_name:
        if name not in columns:
            raise InvalidArgument(f"has no column {quoted(name)}; give one for every parameter", field=field)
    rows = np.column_stack([_parameter(p, columns.pop(p.name), f"{field}.{p.name}") for p in space.parameters])
    limits.at_most(len(columns), limits.RESULTS, "results", field)
    return rows, {name: _numbers(column, f"{field}.{name}") for name, column in columns.items()}


def read_sds(table: space_pb2.Table, field: str) -> dict[str, Array]:
    """Each column's standard deviations [n], with NaN where they are not known."""
    sds = {column.name: np.array(column.sds or np.full(len(column.numbers), np.nan)) for column in table.columns}
    for column in table.columns:
        given = sds[column.name]
        if len(given) != len(column.numbers) or (given < 0).any() or (given > limits.MAGNITUDE).any():
            problem = "needs a finite number of 0 or more, or NaN, for each row; or leave it empty"
            raise InvalidArgument(problem, field=f"{field}.{column.name}.sds")
    return sds


def _parameter(parameter: Parameter, column: space_pb2.Column, field: str) -> Array:
    if isinstance(parameter, Categorical):
        if column.numbers:
            raise InvalidArgument("holds numbers; give choices as texts", field=field)
        try:
            return np.array([parameter.indices[choice] for choice in column.texts], dtype=float)
        except KeyError as missing:
            raise InvalidArgument(unknown("choice", missing.args[0], parameter.choices), field=field) from None
    numbers = _numbers(column, field)
    if not (numbers > (0 if parameter.log else -np.inf)).all():
        raise InvalidArgument("needs a number in every row, above 0 on a logarithmic scale", field=field)
    return numbers


def _numbers(column: space_pb2.Column, field: str) -> Array:
    if column.texts:
        raise InvalidArgument("holds texts; give numbers", field=field)
    numbers = np.array(column.numbers, dtype=float)
    checks.number(float(np.fmax.reduce(np.abs(numbers), initial=0)), field)
    return numbers
