"""Fed-batch penicillin (Birol et al., 2002), at pH 5 and with no oxygen limitation."""

import math
from collections.abc import Sequence

from leadline_services.simulation.bioprocesses.integrate import State, stiff
from leadline_services.simulation.bioprocesses.model import Bioprocess, Controls

_GAS_CONSTANT = 1.987  # cal/(mol K)
_HYDROGEN = 1e-5  # mol/L
_FEED_GLUCOSE = 600  # g/L
_GLUCOSE_COST = 0.01  # grams of penicillin for a gram of glucose


class Penicillin(Bioprocess):
    summary = "Penicillin from a fed-batch fermenter, set by feed and temperature profiles"
    default_stages = 4
    variants = ("standard", "glucose-cost")
    start = (0.1, 15.0, 0.0, 100.0)
    hours = 400.0

    def __init__(self, variant: str) -> None:
        self._costed = variant == "glucose-cost"
        self.controls = {"feed": (0, 0.2 if self._costed else 0.1, "L/h"), "temperature": (293, 303, "K")}
        self.results = ("penicillin", "biomass", "glucose", "titre", "volume")
        if self._costed:
            self.results = ("profit", *self.results)

    def advance(self, state: State, hours: float, controls: Controls) -> list[State]:
        feed, temperature = controls["feed"], controls["temperature"]
        thermal = _GAS_CONSTANT * temperature
        arrhenius = 7000 * math.exp(-5100 / thermal) - 1e33 * math.exp(-50000 / thermal)
        most_growth = 0.092 / (1 + 1e-10 / _HYDROGEN + _HYDROGEN / 7e-5) * arrhenius
        evaporation = 2.5e-4 * math.expm1(5 * (temperature - 273) / 100)

        def rates(state: State) -> State:
            biomass, glucose, titre, volume = state
            glucose = max(glucose, 0.0)
            growth = most_growth * glucose / (0.15 * biomass + glucose)
            production = 0.005 * glucose / (0.0002 + glucose + glucose**2 / 0.1)
            maintenance = 0.014 * glucose / (glucose + 1e-4)  # fades out, so that glucose cannot go negative
            uptake = (growth / 0.45 + production / 0.9 + maintenance) * biomass
            dilution = feed / volume - evaporation
            return (
                (growth - dilution) * biomass,
                _FEED_GLUCOSE * feed / volume - uptake - dilution * glucose,
                production * biomass - (0.04 + dilution) * titre,
                dilution * volume,
            )

        return stiff(rates, state, hours)

    def measure(self, path: Sequence[State], recipe: Sequence[Controls]) -> Sequence[float]:
        biomass, glucose, titre, volume = (max(value, 0.0) for value in path[-1])
        measured = (titre * volume, biomass, glucose, titre, volume)
        fed = _FEED_GLUCOSE * self.hours * sum(controls["feed"] for controls in recipe) / len(recipe)
        return (titre * volume - _GLUCOSE_COST * fed, *measured) if self._costed else measured


if __name__ == "__main__":
    Penicillin.main()
