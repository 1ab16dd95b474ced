"""Checks a tree against the names that it may use, and puts numbers in the place of choices."""

import math
from collections.abc import Collection

from leadline.errors import InvalidArgument, quoted, unknown
from leadline_services.expressions.evaluation import ARITHMETIC, EXTREMES, FUNCTIONS, is_condition
from leadline_services.expressions.syntax import COMPARISONS, Call, Name, Node, Number, Text, counted, parse
from leadline_services.parameters import Categorical
from leadline_services.space import Space

_NAMED_FUNCTIONS = (*FUNCTIONS, *EXTREMES, "count")


class Binder:
    """`numbers` are the names that stand for numbers, besides the space's. Its errors name no field."""

    operators: tuple[str, ...] = ()  # further functions, which a subclass binds

    def __init__(self, space: Space, numbers: Collection[str]) -> None:
        self._space, self._terms = space, 0
        self._names = dict.fromkeys([*space.by_name, *numbers])

    def read(self, text: str) -> Node:
        return self.condition(self._counted(parse(text, "")))

    def _counted(self, node: Node) -> Node:
        self._terms = counted(node, self._terms, "")
        return node

    def condition(self, node: Node) -> Node:
        if not isinstance(node, Call) or not is_condition(node):
            raise InvalidArgument("needs a condition where it has a value; compare it with <=, >= or ==")
        if node.function not in COMPARISONS:
            return Call(node.function, tuple(map(self.condition, node.arguments)))
        if categories := [category for side in node.arguments if (category := self._category(side))]:
            if node.function not in ("==", "!="):
                raise InvalidArgument(f"the choices of {quoted(categories[0].name)} have no order; use == or !=")
            return Call(node.function, tuple(self._choice(side, categories[0]) for side in node.arguments))
        return Call(node.function, tuple(map(self.number, node.arguments)))

    def number(self, node: Node) -> Node:
        if isinstance(node, Call):
            return self.condition(node) if is_condition(node) else self._function(node)
        if isinstance(node, Text):
            raise InvalidArgument(f"{quoted(node.value)} is text, for comparing with a category; names go in backticks")
        if isinstance(node, Name) and node.name not in self._names:
            if node.name == "pi":
                return Number(math.pi)
            raise InvalidArgument(unknown("name", node.name, self._names))
        if category := self._category(node):
            raise InvalidArgument(f"{quoted(category.name)} is a category; compare it with a choice by == or !=")
        return node

    def _function(self, call: Call) -> Node:
        if call.function not in (*_NAMED_FUNCTIONS, *ARITHMETIC, "-"):
            raise InvalidArgument(unknown("function", call.function, (*_NAMED_FUNCTIONS, *self.operators)))
        if call.function in FUNCTIONS and len(call.arguments) != 1:
            raise InvalidArgument(f"{call.function} has {len(call.arguments)} arguments; give it one")
        return Call(call.function, tuple(map(self.number, call.arguments)))

    def _category(self, node: Node) -> Categorical | None:
        parameter = self._space.by_name.get(node.name) if isinstance(node, Name) else None
        return parameter if isinstance(parameter, Categorical) else None

    def _choice(self, node: Node, category: Categorical) -> Node:
        if self._category(node):
            return node
        if not isinstance(node, Text):
            raise InvalidArgument(f"compare {quoted(category.name)} with one of its choices, in quotes")
        if node.value not in category.indices:
            raise InvalidArgument(unknown("choice", node.value, category.choices))
        return Number(self._space.choice_codes[node.value])
