"""Gives each family the equations that have only its names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from leadline.errors import InvalidArgument
from leadline.v1 import physics_pb2
from leadline_services.coordinator.spec.families import Family
from leadline_services.expressions import syntax
from leadline_services.physics import knowledge


def share(physics: physics_pb2.Physics, families: Mapping[str, Family], results: Sequence[str]) -> dict[str, Family]:
    knowledge.check_sizes(physics, "physics")
    uses = syntax.names_used(physics.equations, "physics.equations")
    parameters = {name for family in families.values() for name in family.space.by_name}
    lines = {
        name: [at for at, used in enumerate(uses) if used & parameters <= family.space.by_name.keys()]
        for name, family in families.items()
    }
    for at in sorted(set(range(len(uses))).difference(*lines.values())):
        problem = "applies to no family, since none has all its names; use those of one family"
        raise InvalidArgument(problem, field=f"physics.equations[{at}]")
    return {
        name: _informed(family, physics, lines[name], uses, results) if lines[name] else family
        for name, family in families.items()
    }


def _informed(
    family: Family, physics: physics_pb2.Physics, lines: Sequence[int], uses: Sequence[set[str]], results: Sequence[str]
) -> Family:
    others = set[str]().union(*uses).difference(*(uses[at] for at in lines))
    unknowns = [at for at, each in enumerate(physics.unknowns) if each.name not in others]
    own = physics_pb2.Physics(
        equations=[physics.equations[at] for at in lines],
        unknowns=[physics.unknowns[at] for at in unknowns],
        constants=physics.constants,
        method=physics.method,
    )
    try:
        return replace(family, physics=own, governed=knowledge.parse(own, family.message, results, "physics").results)
    except InvalidArgument as error:
        places = {"equations": lines, "unknowns": unknowns}

        def as_in_the_spec(text: str) -> str:
            return re.sub(r"(equations|unknowns)\[(\d+)\]", lambda at: f"{at[1]}[{places[at[1]][int(at[2])]}]", text)

        problem = as_in_the_spec(error.problem) if error.problem.startswith("contradicts") else error.problem
        raise InvalidArgument(problem, field=as_in_the_spec(error.field)) from None
