"""One line of physics, as residuals that are 0, or at least 0."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from leadline import limits
from leadline.errors import InvalidArgument, quoted, unknown
from leadline_services.expressions import syntax
from leadline_services.expressions.binding import Binder
from leadline_services.expressions.evaluation import Evaluator
from leadline_services.expressions.syntax import Call, Name, Node, Number
from leadline_services.parameters import Array, Categorical
from leadline_services.physics import calculus
from leadline_services.physics.calculus import Probe
from leadline_services.space import Mask, Space


@dataclass(frozen=True)
class Statement:
    line: int  # of the equations. One such as 0 <= u <= 1 makes two statements.
    residual: Node
    is_sign: bool
    exemptions: tuple[Node, ...]  # conditions on the parameters under which it need not hold

    @cached_property
    def probes(self) -> list[Probe]:
        return calculus.probes(self.residual)

    @cached_property
    def is_linear(self) -> bool:
        return calculus.is_linear(self.residual)

    @cached_property
    def names(self) -> set[str]:
        """The unknowns, and the parameters that it holds for all values of."""
        return set().union(*map(syntax.names, (self.residual, *self.exemptions)))

    @cached_property
    def _formula(self) -> Node:
        return calculus.substituted(self.residual, {probe: Name(_key(at)) for at, probe in enumerate(self.probes)})

    def value(self, variables: Mapping[str, Any], readings: Any, library: ModuleType = np) -> Any:
        """The residual [m], given what the probes read [probes, m]."""
        known = {**variables, **{_key(at): reading for at, reading in enumerate(readings)}}
        with np.errstate(all="ignore"):
            return Evaluator(known, library).value(self._formula)

    def coefficients(self, space: Space, rows: Array) -> Array:
        """[probes, m], if it is linear with no unknowns. Differences would lose that of 1e-19 * n == 1."""
        evaluator = Evaluator(space.variables(rows))
        slopes = (calculus.derivative(self._formula, _key(at), space) for at in range(len(self.probes)))
        return np.array([np.broadcast_to(evaluator.value(slope), len(rows)) for slope in slopes])

    def places(self, space: Space, rows: Array) -> Array:
        """Rows [probes, m, d]: where each probe is taken when the statement is made at `rows`."""
        evaluator, places = Evaluator(space.variables(rows)), np.empty((len(self.probes), *rows.shape))
        for probe, place in zip(self.probes, places, strict=True):
            for column, (parameter, argument) in enumerate(zip(space.parameters, probe.arguments, strict=True)):
                with np.errstate(all="ignore"):
                    place[:, column] = (
                        rows[:, column] if argument == Name(parameter.name) else evaluator.value(argument)
                    )
                if isinstance(parameter, Categorical) and isinstance(argument, Number):
                    place[:, column] = parameter.indices[list(space.choice_codes)[int(argument.value)]]
        return places

    def applies(self, space: Space, rows: Array, unknowns: Mapping[str, Array]) -> Mask:
        """Not where it is exempt, nor where it is undefined, as 1 / r is on the axis."""
        variables = space.variables(rows) | dict(unknowns)
        readings = np.random.default_rng(0).uniform(0.4, 0.6, (len(self.probes), len(rows)))
        with np.errstate(all="ignore"):
            applies = np.isfinite(space.to_points(self.places(space, rows))).all(axis=(0, 2))
            for exemption in self.exemptions:
                applies &= ~(Evaluator(variables).margin(exemption) >= 0)
        value = self.value(variables, readings)
        # Only a linear one is sure to be defined at whatever its probes read.
        return np.asarray(applies & (np.isfinite(value) if self.is_linear else ~np.isinf(value)))


def _key(probe: int) -> str:
    return f"\0{probe}"  # no user's name has a control character


class Reader(Binder):
    """Adds the operators d, at and integral to the language."""

    operators = ("d", "at", "integral")

    def __init__(
        self, space: Space, results: Collection[str], unknowns: Collection[str], constants: Mapping[str, float]
    ) -> None:
        super().__init__(space, [*results, *unknowns, *constants])
        self._results, self._unknowns, self._constants = results, set(unknowns), constants

    def statements(self, text: str, line: int) -> list[Statement]:
        whole = self.read(text)
        options = syntax.operands(whole, "or")
        exemptions = tuple(option for option in options if not calculus.probes(option))
        if len(options) == len(exemptions):
            raise InvalidArgument("says nothing about a result; name one, or make it a constraint")
        if len(options) - len(exemptions) > 1 or any(syntax.names(each) & self._unknowns for each in exemptions):
            raise InvalidArgument("has results or unknowns on both sides of `or`; keep one side to the parameters")
        claims = syntax.operands(next(option for option in options if option not in exemptions), "and")
        return [self._statement(claim, line, exemptions) for claim in claims]

    def _statement(self, claim: Node, line: int, exemptions: tuple[Node, ...]) -> Statement:
        assert isinstance(claim, Call)
        if claim.function not in ("==", "<=", "<", ">=", ">") or not calculus.probes(claim):
            problem = "needs results in each claim, compared by ==, <= or >=; say where one holds as `x < 1 or u == 0`"
            raise InvalidArgument(problem)
        larger, smaller = claim.arguments[:: -1 if "<" in claim.function else 1]
        residual = calculus.total(larger, calculus.call("-", smaller))
        return Statement(line, residual, claim.function != "==", exemptions)

    def number(self, node: Node) -> Node:
        if isinstance(node, Name) and node.name in self._results:
            return self._counted(Probe.of(node.name, self._space))
        if isinstance(node, Name) and node.name in self._constants:
            return Number(self._constants[node.name])
        if isinstance(node, Call) and node.function in self.operators:
            operator = {"d": self._derivative, "at": self._at, "integral": self._integral}[node.function]
            worked_out = operator(self.number(node.arguments[0]), node.arguments[1:])
            limits.at_most(len(calculus.probes(worked_out)), limits.PHYSICS_TERMS, "values and derivatives", "")
            return self._counted(worked_out)
        return super().number(node)

    def _derivative(self, node: Node, by: tuple[Node, ...]) -> Node:
        if not 1 <= len(by) <= 2 * limits.DERIVATIVE_ORDER:
            raise InvalidArgument(f"d needs 1 to {limits.DERIVATIVE_ORDER} parameters to go by, as in d(u, x, x)")
        for parameter in by:
            node = calculus.derivative(self._counted(node), self._axis(parameter, "d(u, x, x)"), self._space)
        return node

    def _at(self, node: Node, places: tuple[Node, ...]) -> Node:
        values: dict[Node, Node] = {}
        for place in places or [Number(0)]:
            if not (isinstance(place, Call) and place.function == "==" and isinstance(place.arguments[0], Name)):
                raise InvalidArgument("at needs a parameter and its value, as in at(u, x == 0)")
            if (name := place.arguments[0]) in values:
                raise InvalidArgument(f"at gives {quoted(name.name)} twice; remove one")
            if category := self._category(name):
                values[name] = self._choice(place.arguments[1], category)
                if not isinstance(values[name], Number):
                    raise InvalidArgument(f"at needs one of the choices of {quoted(name.name)}, in quotes")
            else:
                values[name] = self._place(self._axis(name, "at(u, x == 0)"), place.arguments[1])
        return calculus.substituted(node, values)

    def _integral(self, node: Node, over: tuple[Node, ...]) -> Node:
        if len(over) != 3:
            raise InvalidArgument("integral needs a parameter and two ends, as in integral(u, x, 0, 1)")
        name = self._axis(over[0], "integral(u, x, 0, 1)")
        start, end = (self._place(name, each) for each in over[1:])
        return calculus.integral(node, name, start, end, logarithmic=self._space.by_name[name].log)

    def _axis(self, node: Node, example: str) -> str:
        if not isinstance(node, Name):
            raise InvalidArgument(f"needs the name of a parameter, as in {example}")
        if node.name not in self._space.by_name:
            raise InvalidArgument(unknown("parameter", node.name, self._space.by_name))
        if self._category(node):
            problem = f"{quoted(node.name)} is a category, along which the kernel has no derivative or integral"
            raise InvalidArgument(f"{problem}; use a numeric parameter")
        return node.name

    def _place(self, name: str, node: Node) -> Node:
        place = self.number(node)
        if calculus.probes(place) or syntax.names(place) & self._unknowns:
            raise InvalidArgument(f"sets {quoted(name)} by a result or an unknown; use numbers and parameters")
        if self._space.by_name[name].log and isinstance(place, Number) and place.value <= 0:
            raise InvalidArgument(
                f"sets {quoted(name)} to {place.value:g}, off its logarithmic scale; remove its `log`"
            )
        return place
