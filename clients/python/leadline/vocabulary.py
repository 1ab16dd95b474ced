"""The names that a campaign declares, and what kind of value each takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from leadline import limits


@dataclass(frozen=True)
class Vocabulary:
    parameters: dict[str, Mapping[str, Any]]  # each as in the campaign file
    choices: dict[str, frozenset[str]]  # of the categorical parameters, with the retired ones
    objectives: tuple[str, ...]
    results: tuple[str, ...]  # the objectives first
    # Each family's parameters, with the common ones. `parameters` and `choices` then hold those of all families.
    families: dict[str, dict[str, Mapping[str, Any]]] = field(default_factory=dict)

    @staticmethod
    def of(spec: Mapping[str, Any]) -> Vocabulary:
        common = _by_name(spec)
        families = {family.get("name", ""): common | _by_name(family) for family in spec.get("families", ())}
        parameters: dict[str, Mapping[str, Any]] = {}
        choices: dict[str, frozenset[str]] = {}
        for declared in families.values() or [common]:
            for name, each in declared.items():
                if parameters.setdefault(name, each).get("unit") != each.get("unit"):
                    parameters[name] = {key: value for key, value in each.items() if key != "unit"}
                if "choices" in each:
                    choices[name] = choices.get(name, frozenset()).union(each["choices"], each.get("retired", ()))
        objectives = tuple(objective.get("name", "") for objective in spec.get("objectives", ()))
        return Vocabulary(parameters, choices, objectives, (*objectives, *spec.get("results", ())), families)

    def parameters_of(self, family: str) -> dict[str, Mapping[str, Any]]:
        return self.families.get(family, self.parameters)

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.parameters, *self.results)


def _by_name(holder: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """A file's profile stands for its stages, as the server will store it."""
    named: dict[str, Mapping[str, Any]] = {}
    count = sum(max(parameter.get("stages", 1), 1) for parameter in holder.get("parameters", ()))
    limits.at_most(count, limits.PARAMETERS, "parameters, counting each stage", "parameters")
    for parameter in holder.get("parameters", ()):
        name, stages = parameter.get("name", ""), parameter.get("stages", 0)
        named |= {f"{name}_{number}": parameter for number in range(1, stages + 1)} or {name: parameter}
    return named
