"""A campaign's families. One without any has a single family, whose name is empty."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from leadline import limits
from leadline.errors import InvalidArgument, quoted, unknown
from leadline.v1 import campaign_pb2, physics_pb2, space_pb2
from leadline_services import checks, tables
from leadline_services.constraints import Constraints, check_sizes
from leadline_services.coordinator.spec import profiles
from leadline_services.expressions.syntax import names_used
from leadline_services.parameters import Array
from leadline_services.space import Setting, Space


@dataclass(frozen=True)
class Family:
    name: str
    message: space_pb2.Space  # the common parameters, then its own
    space: Space
    conditions: tuple[str, ...]  # the texts of its constraints
    constraints: Constraints
    candidates: Array | None = None  # rows, also those that break a constraint
    shape: str = ""
    shaping: frozenset[str] = frozenset()  # the parameters that go to the geometry service, and not to a simulator
    physics: physics_pb2.Physics | None = None
    governed: tuple[str, ...] = ()  # the results that the physics speaks of

    def require_runnable(self, setting: Setting, field: str) -> None:
        self.space.require_inside(setting, field)
        self.constraints.require_allowed(setting, field)


def parse(spec: campaign_pb2.CampaignSpec, results: Sequence[tuple[str, str]]) -> dict[str, Family]:
    """`results` are each a name and its field."""
    if not spec.families:
        return {"": _only(spec, results)}
    limits.at_most(len(spec.families), limits.FAMILIES, "families", "families")
    check_sizes(spec.constraints)
    fields = [f"families[{at}].name" for at in range(len(spec.families))]
    checks.distinct((checks.name(each.name, field), field) for each, field in zip(spec.families, fields, strict=True))
    if spec.HasField("candidates"):
        problem = "are rows of one space, and each family has its own; remove them, or make the family a parameter"
        raise InvalidArgument(problem, field="candidates")
    _require_consistent(spec)
    uses, families, terms = names_used(spec.constraints, "constraints"), list[Family](), 0
    for at in range(len(spec.families)):
        families.append(_one_of_several(spec, at, results, uses))
        terms += families[-1].constraints.size
        limits.at_most(terms, limits.TERMS, "terms, counting a common one for each family", "constraints")
    declared = {name for name, _ in results}.union(*(family.space.by_name for family in families))
    for at, text in enumerate(spec.constraints):
        if not any(text in family.conditions for family in families):
            problem = "applies to no family, since none has all its names; use those of one family"
            if strangers := sorted(uses[at] - declared):
                problem = unknown("name", strangers[0], sorted(declared))
            raise InvalidArgument(problem, field=f"constraints[{at}]")
    return {family.name: family for family in families}


def _only(spec: campaign_pb2.CampaignSpec, results: Sequence[tuple[str, str]]) -> Family:
    space = Space.parse(spec.parameters)
    checks.distinct([*((name, f"parameters[{at}].name") for at, name in enumerate(space.by_name)), *results])
    changes = profiles.conditions(spec.parameters, _fields("parameters", spec.parameters))
    texts = (*spec.constraints, *changes)
    with _placed("constraints", [*_fields("constraints", spec.constraints), *changes.values()]):
        constraints = Constraints.parse(texts, space, [name for name, _ in results])
    candidates = _candidates(spec.candidates, constraints) if spec.HasField("candidates") else None
    return Family("", space_pb2.Space(parameters=spec.parameters), space, texts, constraints, candidates)


def _one_of_several(
    spec: campaign_pb2.CampaignSpec, index: int, results: Sequence[tuple[str, str]], uses: Sequence[set[str]]
) -> Family:
    own, path, names = spec.families[index], f"families[{index}]", [name for name, _ in results]
    message = space_pb2.Space(parameters=[*spec.parameters, *own.parameters])
    fields = [*_fields("parameters", spec.parameters), *_fields(f"{path}.parameters", own.parameters)]
    checks.distinct((p.name, f"{field}.name") for p, field in zip(message.parameters, fields, strict=True))
    with _placed(f"{path}.parameters", fields):
        space = Space.parse(message.parameters)
    checks.distinct([*((name, f"{field}.name") for name, field in zip(space.by_name, fields, strict=True)), *results])
    for at in space.shared:
        problem = "cannot go with families, since a batch is spread over them; use `fixed` in each request instead"
        raise InvalidArgument(problem, field=f"{fields[at]}.shared")
    common = [at for at, used in enumerate(uses) if used <= {*space.by_name, *names}]
    changes = profiles.conditions(message.parameters, fields)
    texts = (*(spec.constraints[at] for at in common), *own.constraints, *changes)
    fields = [*(f"constraints[{at}]" for at in common), *_fields(f"{path}.constraints", own.constraints)]
    with _placed(f"{path}.constraints", [*fields, *changes.values()]):
        constraints = Constraints.parse(texts, space, names)
    shaping = frozenset(parameter.name for parameter in own.parameters if own.shape)
    return Family(own.name, message, space, texts, constraints, shape=own.shape, shaping=shaping)


def _fields(path: str, items: Sequence[object]) -> list[str]:
    return [f"{path}[{at}]" for at in range(len(items))]


@contextmanager
def _placed(whole: str, fields: Sequence[str]) -> Iterator[None]:
    """Names the field as the spec has it, for an error in a list that joins common items and a family's own."""
    try:
        yield
    except InvalidArgument as error:
        item = re.fullmatch(r"\w+\[(\d+)\](.*)", error.field)
        error.field = fields[int(item[1])] + item[2] if item else whole
        raise


def _require_consistent(spec: campaign_pb2.CampaignSpec) -> None:
    """A name is one column of a table of trials, whichever family a row belongs to."""
    first: dict[str, tuple[space_pb2.Parameter, int]] = {}
    for index, family in enumerate(spec.families):
        for at, parameter in enumerate(family.parameters):
            other, owner = first.setdefault(parameter.name.casefold(), (parameter, index))
            if owner != index and (other.name, bool(other.choices)) != (parameter.name, bool(parameter.choices)):
                kind = f"{quoted(other.name)} as {'choices' if other.choices else 'a number'}"
                problem = f"family {quoted(spec.families[owner].name)} has {kind}; match that, or use another name"
                raise InvalidArgument(problem, field=f"families[{index}].parameters[{at}]")


def _candidates(table: space_pb2.Table, constraints: Constraints) -> Array:
    space = constraints.space
    rows, others = tables.read(space, table, "candidates")
    for name in others:
        raise InvalidArgument(unknown("parameter", name, space.by_name), field="candidates")
    if not len(rows):
        raise InvalidArgument("is empty; give at least one setting, or leave it out", field="candidates")
    for at, parameter in space.discrete.items():
        cells, positions = np.unique(rows[:, at], return_inverse=True)
        rows[:, at] = np.array([parameter.tidy(cell) for cell in cells.tolist()])[positions]
    for at in np.flatnonzero(~space.contains(rows))[:1].tolist():
        space.require_inside(space.settings(rows[[at]])[0], f"candidates[{at}]")
    if not constraints.allow(rows).any():
        raise InvalidArgument("none of them keeps the constraints; loosen those, or add others", field="candidates")
    return rows
