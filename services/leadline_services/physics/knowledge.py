"""A Physics message, checked against a space and its results."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, Protocol

from leadline import limits
from leadline.errors import InvalidArgument, quoted, unknown
from leadline.v1 import physics_pb2, space_pb2
from leadline_services import checks
from leadline_services.parameters import Array
from leadline_services.physics import consistency, domains
from leadline_services.physics.statements import Reader, Statement
from leadline_services.space import Space

METHODS = ("conditioning", "penalty")


@dataclass(frozen=True, eq=False)
class Knowledge:
    space: Space
    texts: tuple[str, ...]
    statements: tuple[Statement, ...]
    unknowns: Space  # its points are the unknowns as shares of their ranges
    method: str
    typical: dict[str, Array]  # a value of each unknown

    @cached_property
    def results(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(probe.result for each in self.statements for probe in each.probes))


class _Holder(Protocol):
    @property
    def physics(self) -> physics_pb2.Physics: ...
    @property
    def space(self) -> space_pb2.Space: ...
    def HasField(self, field_name: Literal["physics"]) -> bool: ...


def of(message: _Holder, results: Collection[str], field: str) -> Knowledge | None:
    return parse(message.physics, message.space, results, field) if message.HasField("physics") else None


def parse(physics: physics_pb2.Physics, space: space_pb2.Space, results: Collection[str], field: str) -> Knowledge:
    """The space must be sound."""
    return _parse(physics.SerializeToString(), space.SerializeToString(), tuple(results), field)


@lru_cache(64)
def _parse(written: bytes, written_space: bytes, results: tuple[str, ...], field: str) -> Knowledge:
    physics, space = (
        physics_pb2.Physics.FromString(written),
        Space.parse(space_pb2.Space.FromString(written_space).parameters),
    )
    check_sizes(physics, field)
    if physics.method and physics.method not in METHODS:
        raise InvalidArgument(unknown("method", physics.method, METHODS), field=f"{field}.method")
    unknowns, constants = _unknowns(physics.unknowns, f"{field}.unknowns"), _constants(physics, f"{field}.constants")
    taken = {*space.by_name, *results}  # letter case does count here, as no constant heads a spreadsheet's column
    for name, its_field in (
        *((each.name, f"{field}.unknowns[{at}].name") for at, each in enumerate(physics.unknowns)),
        *((each.name, f"{field}.constants") for each in physics.constants),
    ):
        if name in taken:
            raise InvalidArgument(f"{quoted(name)} is already used; rename one", field=its_field)
        taken.add(name)
    reader, statements = Reader(space, results, unknowns.by_name, constants), list[Statement]()
    for line, text in enumerate(physics.equations):
        with checks.blaming(f"{field}.equations[{line}]"):
            statements += reader.statements(text, line)
    _check_statements(statements, f"{field}.equations")
    for at, name in enumerate(unknowns.by_name):
        if not any(name in each.names for each in statements):
            raise InvalidArgument(
                f"{quoted(name)} is in no equation; use or remove it", field=f"{field}.unknowns[{at}]"
            )
    unknowns = domains.narrowed(space, statements, unknowns)
    typical = domains.typical(space, statements, unknowns, f"{field}.equations")
    consistency.require(space, statements, unknowns.by_name, f"{field}.equations")
    method = physics.method or METHODS[0]
    return Knowledge(space, tuple(physics.equations), tuple(statements), unknowns, method, typical)


def _check_statements(statements: Sequence[Statement], field: str) -> None:
    limits.at_most(len(statements), limits.COMPARISONS, "comparisons", field)
    probes = [probe for each in statements for probe in each.probes]
    limits.at_most(len(probes), limits.PHYSICS_TERMS, "values and derivatives", field)
    different = Counter(result for result, _ in {(probe.result, probe.orders) for probe in probes})
    limits.at_most(len(different), limits.PHYSICS_RESULTS, "results", field)
    limits.at_most(max(different.values(), default=0), limits.DERIVATIVES, "derivatives of one result", field)


def check_sizes(physics: physics_pb2.Physics, field: str) -> None:
    if not physics.equations:
        raise InvalidArgument("is empty; give an equation, or leave the physics out", field=f"{field}.equations")
    limits.at_most(len(physics.equations), limits.EQUATIONS, "equations", f"{field}.equations")
    limits.at_most(sum(map(len, physics.equations)), limits.EXPRESSION_LENGTH, "characters", f"{field}.equations")
    limits.at_most(len(physics.unknowns), limits.UNKNOWNS, "unknowns", f"{field}.unknowns")
    limits.at_most(len(physics.constants), limits.CONSTANTS, "constants", f"{field}.constants")


def _unknowns(messages: Sequence[physics_pb2.Unknown], field: str) -> Space:
    for at, each in enumerate(messages):
        if not (each.HasField("min") and each.HasField("max") and each.min < each.max):
            problem = "needs a min and a larger max; put a constant that is known under `constants`"
            raise InvalidArgument(problem, field=f"{field}[{at}]")
    ranges = [space_pb2.Parameter(name=each.name, min=each.min, max=each.max, log=each.min > 0) for each in messages]
    return Space.parse(ranges, field) if ranges else Space(())


def _constants(physics: physics_pb2.Physics, field: str) -> dict[str, float]:
    for each in physics.constants:
        if not each.HasField("number"):
            raise InvalidArgument(f"{quoted(each.name)} has no number; give it one", field=field)
    return {checks.name(each.name, field): checks.number(each.number, field) for each in physics.constants}
