"""Conditions on parameters and on results."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leadline import limits
from leadline.errors import InvalidArgument, quoted
from leadline_services import checks
from leadline_services.expressions import syntax
from leadline_services.expressions.binding import Binder
from leadline_services.expressions.evaluation import Evaluator, negated
from leadline_services.expressions.syntax import Call, Node
from leadline_services.parameters import Array
from leadline_services.space import Mask, Setting, Space


@dataclass(frozen=True)
class Constraint:
    """One of the conditions that a text joins with `and`."""

    text: str
    condition: Call

    @cached_property
    def names(self) -> set[str]:
        return syntax.names(self.condition)


@dataclass(frozen=True)
class Constraints:
    space: Space
    on_parameters: tuple[Constraint, ...]
    on_results: tuple[Constraint, ...]  # they may use parameters too

    @staticmethod
    def parse(texts: Sequence[str], space: Space, results: Collection[str]) -> Constraints:
        check_sizes(texts)
        binder, on_parameters, on_results = Binder(space, results), [], []
        for at, text in enumerate(texts):
            field = f"constraints[{at}]"
            with checks.blaming(field):
                whole = binder.read(text)
            for condition in _parts(whole):
                constraint = Constraint(text, condition)
                if not constraint.names:
                    raise InvalidArgument(f"{quoted(text)} compares only numbers; name a parameter", field=field)
                if constraint.names <= space.by_name.keys():
                    on_parameters.append(constraint)
                elif condition.function == "==":
                    problem = "no measurement is exactly equal; give a range, as in 6.9 <= pH <= 7.1, or a target"
                    raise InvalidArgument(problem, field=field)
                else:
                    on_results.append(constraint)
        return Constraints(space, tuple(on_parameters), tuple(on_results))

    @cached_property
    def results(self) -> set[str]:
        """The names of the results that are constrained."""
        return {name for constraint in self.on_results for name in constraint.names} - self.space.by_name.keys()

    @property
    def size(self) -> int:
        return sum(each.condition.size for each in (*self.on_parameters, *self.on_results))

    def allow(self, rows: Array) -> Mask:
        """Which rows keep the constraints on parameters."""
        return _held(self.on_parameters, self.space.variables(rows) if self.on_parameters else {}, len(rows))

    def met(self, rows: Array, results: Mapping[str, Array]) -> Mask:
        """Which rows' results are known to keep the constraints on them. NaN stands for a missing one."""
        return _held(self.on_results, self.space.variables(rows) | dict(results), len(rows))

    def require_allowed(self, setting: Setting, field: str) -> None:
        variables = self.space.variables(self.space.rows([setting])) if self.on_parameters else {}
        for constraint in self.on_parameters:
            if not _held([constraint], variables, 1)[0]:
                raise InvalidArgument(f"breaks the constraint {quoted(constraint.text)}; change it", field=field)


def check_sizes(texts: Sequence[str]) -> None:
    limits.at_most(len(texts), limits.CONSTRAINTS, "constraints", "constraints")
    limits.at_most(sum(map(len, texts)), limits.CONSTRAINTS_LENGTH, "characters", "constraints")


def _parts(condition: Node) -> list[Call]:
    assert isinstance(condition, Call)
    if condition.function == "not":
        return _parts(negated(condition.arguments[0]))
    if condition.function == "and" or (condition.function == "or" and len(condition.arguments) == 1):
        return [part for argument in condition.arguments for part in _parts(argument)]
    match condition:
        case Call("<=" | "<" as sign, (Call("abs", (inner,)), bound)):  # two smooth conditions, not one with a kink
            return [Call(sign, (side, bound)) for side in (inner, Call("-", (inner,)))]
    return [condition]


def _held(constraints: Sequence[Constraint], variables: Mapping[str, Array], count: int) -> Mask:
    held, evaluator = np.ones(count, dtype=bool), Evaluator(variables)
    with np.errstate(all="ignore"):
        for constraint in constraints:
            held &= evaluator.margin(constraint.condition) >= 0
    return held
