"""The names that a campaign declares, and what kind of value each takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Vocabulary:
    parameters: dict[str, Mapping[str, Any]]  # each as in the campaign file
    choices: dict[str, frozenset[str]]  # of the categorical parameters, with the retired ones
    objectives: tuple[str, ...]
    results: tuple[str, ...]  # the objectives first

    @staticmethod
    def of(spec: Mapping[str, Any]) -> "Vocabulary":
        parameters = {parameter.get("name", ""): parameter for parameter in spec.get("parameters", ())}
        choices = {
            name: frozenset([*each["choices"], *each.get("retired", ())])
            for name, each in parameters.items()
            if "choices" in each
        }
        objectives = tuple(objective.get("name", "") for objective in spec.get("objectives", ()))
        return Vocabulary(parameters, choices, objectives, (*objectives, *spec.get("results", ())))

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.parameters, *self.results)
