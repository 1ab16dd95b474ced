"""Where the equations are defined: sqrt(k) needs a k of 0 or more, whatever range it was given."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from leadline.errors import InvalidArgument
from leadline_services.expressions.evaluation import Evaluator
from leadline_services.expressions.syntax import Call, Node, names
from leadline_services.parameters import Array
from leadline_services.physics.calculus import probes
from leadline_services.physics.statements import Statement
from leadline_services.space import Space

_SURVEYED = 256
_SCANNED, _HALVINGS = 17, 16  # an edge is found to a millionth of the range
_SHARES = (0.47, 0.73, 0.23, 0.97, 0.03)  # of the unknowns' ranges; off the middle, where one may vanish
_RANDOM_GUESSES = 16


def survey(space: Space, seed: int = 0) -> Array:
    """Rows from all over the space."""
    return space.quantiles(np.random.default_rng(seed).random((_SURVEYED, len(space))))


def narrowed(space: Space, statements: Sequence[Statement], unknowns: Space) -> Space:
    """Each range without its undefined ends. A fit would move there, since the equations then ask nothing."""
    if not len(unknowns):
        return unknowns
    variables = space.variables(survey(space)) | unknowns.variables(survey(unknowns, seed=1))
    coefficients = {part: names(part) for each in statements for part in _coefficients(each.residual)}

    def is_defined(name: str, value: float) -> bool:
        evaluator = Evaluator(variables | {name: np.array(value)})
        with np.errstate(all="ignore"):
            return not any(np.isnan(evaluator.value(part)).all() for part, used in coefficients.items() if name in used)

    kept = []
    for each in unknowns.parameters:
        span = each.low, each.high, _SCANNED
        scan = (np.geomspace(*span) if each.log else np.linspace(*span)).tolist()
        low, high = (_edge(way, partial(is_defined, each.name)) for way in (scan, scan[::-1]))
        kept.append(replace(each, low=low, high=high) if low < high else each)
    return Space(tuple(kept))


def _coefficients(node: Node) -> Iterator[Node]:
    """The largest parts that hold no result."""
    if not (inner := probes(node)):
        yield node
    elif isinstance(node, Call) and inner != [node]:
        for argument in node.arguments:
            yield from _coefficients(argument)


def _edge(scan: Sequence[float], is_defined: Callable[[float], bool]) -> float:
    """The first value along the scan that is defined, or else its start."""
    first = next((at for at, value in enumerate(scan) if is_defined(value)), 0)
    if not first:
        return scan[0]
    outside, inside = scan[first - 1], scan[first]
    for _ in range(_HALVINGS):
        middle = (outside + inside) / 2
        outside, inside = (outside, middle) if is_defined(middle) else (middle, inside)
    if outside == scan[0]:  # the end alone, as in sin(k) / k
        return outside
    return 0.0 if outside * inside <= 0 else inside


def typical(space: Space, statements: Sequence[Statement], unknowns: Space, field: str) -> dict[str, Array]:
    """A value of each unknown, at which every statement applies somewhere."""
    rows, furthest = survey(space), 0
    for values in _guesses(unknowns):
        line = next((each.line for each in statements if not each.applies(space, rows, values).any()), None)
        if line is None:
            return values
        furthest = max(furthest, line)
    remedy = "check it and its unknowns' ranges" if len(unknowns) else "check it"
    problem = f"is undefined or exempt all over the ranges; {remedy}, and put a boundary as at(u, x == 0) == 1"
    raise InvalidArgument(problem, field=f"{field}[{furthest}]")


def _guesses(unknowns: Space) -> Iterable[dict[str, Array]]:
    if not len(unknowns):
        return [{}]
    alike = unknowns.from_points(np.outer(_SHARES, np.ones(len(unknowns))))
    return (unknowns.variables(row[None]) for row in (*alike, *survey(unknowns)[:_RANDOM_GUESSES]))
