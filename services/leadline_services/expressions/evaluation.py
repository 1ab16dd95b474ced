"""Trees to numbers, on NumPy arrays and torch tensors alike."""

import operator
from collections.abc import Mapping
from functools import reduce
from types import ModuleType
from typing import Any

import numpy as np

from leadline_services.expressions.syntax import COMPARISONS, Call, Name, Node, Number, operands

FUNCTIONS = ("abs", "sqrt", "exp", "log", "log10", "sin", "cos", "tan", "tanh")  # so named in both libraries
EXTREMES = {"min": "minimum", "max": "maximum"}
ARITHMETIC = {"+": operator.add, "*": operator.mul, "/": operator.truediv, "^": operator.pow}
_ROUND_OFF = 1e-12  # in a comparison, as a share of its terms, so that 0.1 + 0.2 == 0.3
_TINY = 1e-300


class Evaluator:
    """Evaluates checked trees. `library` is numpy or torch, whichever the variables' arrays are from."""

    def __init__(self, variables: Mapping[str, Any], library: ModuleType = np) -> None:
        self._variables, self._library = variables, library

    def value(self, node: Node) -> Any:
        """A condition is 1 where it holds, and otherwise 0."""
        library = self._library
        if isinstance(node, Name):
            return self._variables[node.name]
        if isinstance(node, Number):
            return library.asarray(node.value, dtype=library.float64)
        assert isinstance(node, Call)
        if is_condition(node):
            return library.asarray(self.margin(node) >= 0, dtype=library.float64)
        function, values = node.function, [self.value(argument) for argument in node.arguments]
        if function == "-":
            return -values[0]
        if function == "count":
            return sum(library.asarray(value != 0, dtype=library.float64) for value in values)
        if function in FUNCTIONS:
            return getattr(library, function)(*values)
        return reduce(ARITHMETIC.get(function) or getattr(library, EXTREMES[function]), values)

    def gap(self, comparison: Call) -> tuple[Any, Any]:
        """Its left side less its right, and how much of that may be round-off."""
        left, right = ([self.value(term) for term in operands(side, "+")] for side in comparison.arguments)
        slack = _ROUND_OFF * sum(map(abs, left + right))
        return sum(left) - sum(right), self._library.nan_to_num(slack, posinf=0)

    def margin(self, condition: Node) -> Any:
        """By how much a condition holds: negative where it does not, and NaN where a side is undefined."""
        assert isinstance(condition, Call)
        function, library = condition.function, self._library
        if function == "not":
            return self.margin(negated(condition.arguments[0]))
        if function in ("and", "or"):
            # fmax passes over NaN, so that `b == 0 or a / b < 2` holds at b = 0.
            return reduce(library.minimum if function == "and" else library.fmax, map(self.margin, condition.arguments))
        gap, slack = self.gap(condition)
        if function in ("==", "!="):
            return slack - abs(gap) if function == "==" else abs(gap) - slack - _TINY
        return (gap if ">" in function else -gap) + (slack if "=" in function else -slack - _TINY)


def is_condition(node: Node) -> bool:
    return isinstance(node, Call) and (node.function in COMPARISONS or node.function in ("and", "or", "not"))


def negated(condition: Node) -> Node:
    assert isinstance(condition, Call)
    if condition.function in COMPARISONS:
        return Call(COMPARISONS[condition.function], condition.arguments)
    if condition.function == "not":
        return condition.arguments[0]
    return Call("or" if condition.function == "and" else "and", tuple(map(negated, condition.arguments)))
