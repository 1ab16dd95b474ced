"""Derivatives, substitutions and integrals of trees. They leave a function of the parameters and of probes."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from leadline import limits
from leadline.errors import InvalidArgument, quoted
from leadline_services.expressions.syntax import Call, Name, Node, Number, names
from leadline_services.space import Space

ZERO, ONE = Number(0.0), Number(1.0)
_NODES = 12  # of Gauss-Legendre quadrature: exact for a polynomial of degree 23


@dataclass(frozen=True)
class Probe(Call):
    """A derivative of a result by the coordinates of points. Its arguments are the row at which it is taken."""

    result: str = ""
    orders: tuple[int, ...] = ()

    @staticmethod
    def of(result: str, space: Space) -> Probe:
        return Probe("probe", tuple(map(Name, space.by_name)), result, (0,) * len(space))


def probes(node: Node) -> list[Probe]:
    if isinstance(node, Probe):
        return [node]
    inner = node.arguments if isinstance(node, Call) else ()
    return list(dict.fromkeys(probe for argument in inner for probe in probes(argument)))


def is_linear(node: Node) -> bool:
    """In the results."""
    if isinstance(node, Probe) or not isinstance(node, Call):
        return True
    varying = [at for at, argument in enumerate(node.arguments) if probes(argument)]
    allowed = node.function in ("+", "-") or (node.function == "*" and len(varying) == 1)
    allowed = allowed or not varying or (node.function == "/" and varying == [0])
    return allowed and all(is_linear(node.arguments[at]) for at in varying)


def substituted(node: Node, values: Mapping[Node, Node]) -> Node:
    if isinstance(node, Call) and not (isinstance(node, Probe) and node in values):
        return _checked(replace(node, arguments=tuple(substituted(each, values) for each in node.arguments)))
    return values.get(node, node)


def integral(node: Node, name: str, start: Node, end: Node, *, logarithmic: bool) -> Node:
    """Over a logarithmic parameter, the nodes are spread on that scale."""
    if logarithmic:
        node = substituted(product(Name(name), node), {Name(name): call("exp", Name(name))})
        start, end = call("log", start), call("log", end)
    width, terms = total(end, call("-", start)), []
    for position, weight in zip(*np.polynomial.legendre.leggauss(_NODES), strict=True):
        place = total(start, product(Number((position + 1) / 2), width))
        terms.append(product(Number(weight / 2), substituted(node, {Name(name): place})))
        total(*terms)  # refuses a large one early
    return product(width, total(*terms))


def derivative(node: Node, name: str, space: Space) -> Node:
    """By a parameter, in the user's units."""
    if name not in names(node):
        return ZERO
    if not isinstance(node, Call):
        return ONE
    slopes = [derivative(argument, name, space) for argument in node.arguments]
    moving = [(at, slope) for at, slope in enumerate(slopes) if slope != ZERO]
    if node.function == "*":  # each term repeats the other factors
        _check_size(len(moving) * len(slopes))
    return total(*(product(_partial(node, at, space), slope) for at, slope in moving))


_SLOPES: dict[str, Callable[[Node], Node]] = {
    "-": lambda x: Number(-1.0),
    "sqrt": lambda x: call("/", Number(0.5), call("sqrt", x)),
    "exp": lambda x: call("exp", x),
    "log": lambda x: call("/", ONE, x),
    "log10": lambda x: call("/", Number(1 / math.log(10)), x),
    "sin": lambda x: call("cos", x),
    "cos": lambda x: call("-", call("sin", x)),
    "tan": lambda x: total(ONE, call("^", call("tan", x), Number(2.0))),
    "tanh": lambda x: total(ONE, call("-", call("^", call("tanh", x), Number(2.0)))),
}


def _partial(node: Call, at: int, space: Space) -> Node:
    """By one of its arguments."""
    first, last = node.arguments[0], node.arguments[-1]
    if isinstance(node, Probe):
        return _steeper(node, at, space)
    match node.function:
        case "+":
            return ONE
        case "*":
            return product(*node.arguments[:at], *node.arguments[at + 1 :])
        case "/":
            return call("-", call("/", node, last)) if at else call("/", ONE, last)
        case "^" if at:
            return product(node, call("log", first))
        case "^":
            lower = total(last, Number(-1.0))
            return product(last, ONE if lower == ZERO else call("^", first, lower))
    if node.function not in _SLOPES:
        problem = f"takes the derivative of {quoted(node.function)}, which is not smooth; write each side of the kink"
        raise InvalidArgument(f"{problem} as an equation of its own")
    return _SLOPES[node.function](first)


def _steeper(probe: Probe, at: int, space: Space) -> Node:
    orders = tuple(order + (column == at) for column, order in enumerate(probe.orders))
    if sum(orders) > limits.DERIVATIVE_ORDER:
        problem = f"has a derivative of order {sum(orders)}, and the kernel carries {limits.DERIVATIVE_ORDER}"
        raise InvalidArgument(f"{problem}; declare a lower derivative as a result of its own")
    stretch = product(Number(float(space.widths[at])), probe.arguments[at] if space.parameters[at].log else ONE)
    return call("/", replace(probe, orders=orders), stretch)


def total(*terms: Node) -> Node:
    number = sum(term.value for term in terms if isinstance(term, Number))
    return _joined("+", Number(number), ZERO, terms)


def product(*factors: Node) -> Node:
    number = math.prod(factor.value for factor in factors if isinstance(factor, Number))
    return _joined("*", Number(number), ONE, factors) if number else ZERO


def _joined(function: str, number: Number, neutral: Number, parts: tuple[Node, ...]) -> Node:
    kept: list[Node] = [part for part in parts if not isinstance(part, Number)]
    kept += [number] if number != neutral or not kept else []
    return kept[0] if len(kept) == 1 else call(function, *kept)


def call(function: str, *arguments: Node) -> Node:
    if function == "-" and isinstance(arguments[0], Number):
        return Number(-arguments[0].value)
    return _checked(Call(function, arguments))


def _check_size(terms: int) -> None:
    limits.at_most(terms, limits.EXPRESSION_LENGTH, "terms once its operators are worked out", "")


def _checked(node: Call) -> Call:
    _check_size(node.size)
    limits.at_most(node.depth, 2 * limits.EXPRESSION_DEPTH, "levels once its operators are worked out", "")
    return node
