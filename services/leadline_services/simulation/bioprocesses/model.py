"""What the bioprocesses share: equal stages of constant controls, noise, and the simulator protocol."""

import json
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from leadline_services.simulation.bioprocesses.integrate import State

Controls = Mapping[str, float]


class Bioprocess(ABC):
    summary: str
    default_stages: int
    variants: Sequence[str] = ()  # the first is the default
    start: State
    hours: float
    controls: Mapping[str, tuple[float, float, str]]  # lowest, highest, unit
    results: Sequence[str]  # the first is the objective, to maximise

    @abstractmethod
    def __init__(self, variant: str) -> None:
        """Sets whichever of the above depend on the variant."""

    @abstractmethod
    def advance(self, state: State, hours: float, controls: Controls) -> list[State]:
        """The states that one stage passes through."""

    @abstractmethod
    def measure(self, path: Sequence[State], recipe: Sequence[Controls]) -> Sequence[float]:
        """A value for each of `results`."""

    def simulate(self, recipe: Sequence[Controls]) -> dict[str, float]:
        path = [self.start]
        for done, controls in enumerate(recipe, 1):
            path += self.advance(path[-1], self.hours / len(recipe), controls)
            print(json.dumps({"progress": done / len(recipe)}), flush=True)
        return dict(zip(self.results, self.measure(path, recipe), strict=True))

    @classmethod
    def main(cls) -> None:
        document = json.load(sys.stdin)
        settings, parameters = document["settings"], document["parameters"]
        process = cls(settings["variant"])
        stages = range(1, settings["stages"] + 1)
        results = process.simulate([{name: parameters[f"{name}_{n}"] for name in process.controls} for n in stages])
        if settings["noise"]:
            import random

            # The parameters are mixed in, so that runs which share a seed do not share their errors.
            generator = random.Random(json.dumps([document["seed"], parameters]))
            results = {name: value * generator.gauss(1, settings["noise"]) for name, value in results.items()}
        print(json.dumps({"results": results}))
