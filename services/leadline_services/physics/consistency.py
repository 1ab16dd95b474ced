"""Refuses linear statements that cannot hold together at some place.

Each value and derivative is taken as free of the others, so a contradiction that needs calculus is left for the fit to
find. Conditions that differ only where they meet, like a hot rod with cold ends, are no contradiction.
"""

from collections.abc import Collection, Sequence

import numpy as np

from leadline.errors import InvalidArgument
from leadline_services.parameters import Array
from leadline_services.physics.domains import survey
from leadline_services.physics.statements import Statement
from leadline_services.space import Space

_SAMPLES = 6
_MOST_PROBES = 8  # of a statement whose places are visited; an integral has more
_TOLERANCE = 1e-6

_Row = tuple[Statement, dict[tuple[object, ...], float], float]  # with a coefficient for each reading, and the rest


def require(space: Space, statements: Sequence[Statement], unknowns: Collection[str], field: str) -> None:
    plain = [each for each in statements if each.is_linear and each.names.isdisjoint(unknowns)]
    anywhere = survey(space)[:_SAMPLES]
    visited = [each.places(space, anywhere) for each in plain if len(each.probes) <= _MOST_PROBES]
    places = np.unique(np.concatenate([anywhere, *(each.reshape(-1, len(space)) for each in visited)]), axis=0)
    rows = [row for each in plain for row in _rows(space, each, anywhere, places)]
    if not _can_hold(rows):
        lines = sorted({each.line for each in plain})
        last = next(line for line in lines if not _can_hold([row for row in rows if row[0].line <= line]))
        kept = [row for row in rows if row[0].line <= last]
        others = [n for n in lines if n < last and _can_hold([row for row in kept if row[0].line != n])]
        whom = " and ".join(f"equations[{n}]" for n in others) or "itself or those before it"
        raise InvalidArgument(f"contradicts {whom}; correct or remove one", field=f"{field}[{last}]")


def _rows(space: Space, statement: Statement, anywhere: Array, places: Array) -> list[_Row]:
    """The statement made anywhere, and at those of the places that it speaks of."""
    rows = np.concatenate([anywhere, places[(statement.places(space, places) == places).all(axis=(0, 2))]])
    rows = rows[statement.applies(space, rows, {})]
    variables, units = space.variables(rows), np.eye(len(statement.probes))[:, :, None]
    rest = statement.value(variables, np.zeros((len(units), len(rows))))
    # A large reading, so that no coefficient is lost in the rounding of the rest.
    size = 1 + np.abs(rest)
    slopes = np.array([statement.value(variables, size * unit) - rest for unit in units]) / size
    made: list[_Row] = []
    for at, where in enumerate(statement.places(space, rows).swapaxes(0, 1)):
        coefficients: dict[tuple[object, ...], float] = {}
        for probe, place, slope in zip(statement.probes, where, slopes[:, at], strict=True):
            key = (probe.result, probe.orders, *place)
            coefficients[key] = coefficients.get(key, 0) + slope
        made.append((statement, coefficients, rest[at]))
    return made


def _can_hold(rows: Sequence[_Row]) -> bool:
    from scipy import optimize, sparse  # only campaigns that have physics wait for it

    if not rows:
        return True
    columns = {key: at for at, key in enumerate(dict.fromkeys(key for row in rows for key in row[1]))}
    matrix, wanted = sparse.dok_array((len(rows), len(columns))), np.empty(len(rows))
    for at, (_, coefficients, rest) in enumerate(rows):
        largest = max(map(abs, coefficients.values())) or 1
        wanted[at] = -rest / largest
        for key, coefficient in coefficients.items():
            matrix[at, columns[key]] = coefficient / largest
    wanted /= np.abs(wanted).max() or 1
    most = np.where([row[0].is_sign for row in rows], np.inf, wanted + _TOLERANCE)
    within = optimize.LinearConstraint(matrix.tocsr(), wanted - _TOLERANCE, most)
    return bool(optimize.milp(np.zeros(len(columns)), constraints=within, bounds=(-np.inf, np.inf)).status != 2)
