"""Refuses linear statements that cannot hold together at some place.

Each value and derivative is taken as free of the others, so a contradiction that needs calculus is left for the fit to
find. Conditions that differ only where they meet, like a hot rod with cold ends, are no contradiction.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from leadline.errors import InvalidArgument
from leadline_services import checks
from leadline_services.parameters import Array
from leadline_services.physics.domains import survey
from leadline_services.physics.statements import Statement
from leadline_services.space import Space

_SAMPLES = 6
_MOST_PROBES = 8  # of a statement whose places are visited; an integral has more
_TOLERANCE = 1e-6


class _Row(NamedTuple):
    """A statement at one place: the sum of some readings times their coefficients is, or is at least, `wanted`."""

    statement: Statement
    coefficients: dict[tuple[object, ...], float]  # the largest is 1 in size
    wanted: float


def require(space: Space, statements: Sequence[Statement], unknowns: Collection[str], field: str) -> None:
    plain = [each for each in statements if each.is_linear and each.names.isdisjoint(unknowns)]
    anywhere = survey(space)[:_SAMPLES]
    visited = [each.places(space, anywhere) for each in plain if len(each.probes) <= _MOST_PROBES]
    places = np.unique(np.concatenate([anywhere, *(each.reshape(-1, len(space)) for each in visited)]), axis=0)
    rows = []
    for each in plain:
        with checks.blaming(f"{field}[{each.line}]"), np.errstate(all="ignore"):
            rows += _rows(space, each, anywhere, places)
    if not _can_hold(rows):
        lines = sorted({each.line for each in plain})
        last = next(line for line in lines if not _can_hold([row for row in rows if row.statement.line <= line]))
        kept = [row for row in rows if row.statement.line <= last]
        others = [n for n in lines if n < last and _can_hold([row for row in kept if row.statement.line != n])]
        whom = " and ".join(f"equations[{n}]" for n in others) or "itself or those before it"
        raise InvalidArgument(f"contradicts {whom}; correct or remove one", field=f"{field}[{last}]")


def _rows(space: Space, statement: Statement, anywhere: Array, places: Array) -> list[_Row]:
    """The statement made anywhere, and at those of the places that it speaks of."""
    rows = np.concatenate([anywhere, places[(statement.places(space, places) == places).all(axis=(0, 2))]])
    rows = rows[statement.applies(space, rows, {})]
    slopes = statement.coefficients(space, rows)
    rest = statement.value(space.variables(rows), np.zeros_like(slopes))
    made: list[_Row] = []
    for at, where in enumerate(statement.places(space, rows).swapaxes(0, 1)):
        coefficients: dict[tuple[object, ...], float] = {}
        for probe, place, slope in zip(statement.probes, where, slopes[:, at], strict=True):
            key = (probe.result, probe.orders, *place)
            coefficients[key] = coefficients.get(key, 0) + slope
        largest = max(map(abs, coefficients.values())) or 1
        made.append(_Row(statement, {key: each / largest for key, each in coefficients.items()}, -rest[at] / largest))
    if not all(np.isfinite([row.wanted, *row.coefficients.values()]).all() for row in made):
        raise InvalidArgument("reaches numbers too large to work with; write it in other units")
    return made


def _can_hold(rows: Sequence[_Row]) -> bool:
    from scipy import optimize, sparse  # only campaigns that have physics wait for it

    if not rows:
        return True
    columns = {key: at for at, key in enumerate(dict.fromkeys(key for row in rows for key in row.coefficients))}
    matrix, wanted = sparse.dok_array((len(rows), len(columns))), np.array([row.wanted for row in rows])
    for at, row in enumerate(rows):
        for key, coefficient in row.coefficients.items():
            matrix[at, columns[key]] = coefficient
    wanted /= np.abs(wanted).max() or 1
    most = np.where([row.statement.is_sign for row in rows], np.inf, wanted + _TOLERANCE)
    within = optimize.LinearConstraint(matrix.tocsr(), wanted - _TOLERANCE, most)
    return bool(optimize.milp(np.zeros(len(columns)), constraints=within, bounds=(-np.inf, np.inf)).status != 2)
