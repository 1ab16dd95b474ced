"""Secreted protein from fed-batch yeast (Park and Ramirez, 1988)."""

import math
from collections.abc import Sequence

from leadline_services.simulation.bioprocesses.integrate import State, runge_kutta
from leadline_services.simulation.bioprocesses.model import Bioprocess, Controls

_STEP = 0.1  # hours, at most


class ParkRamirez(Bioprocess):
    summary = "Protein secreted by fed-batch yeast, set by a glucose feed profile"
    default_stages = 5
    start = (0.0, 0.0, 1.0, 5.0, 1.0)
    hours = 15.0
    results = ("protein",)

    def __init__(self, variant: str) -> None:
        self.controls = {"feed": (0, 2, "L/h")}

    def advance(self, state: State, hours: float, controls: Controls) -> list[State]:
        feed = controls["feed"]

        def rates(state: State) -> State:
            secreted, total, cells, glucose, volume = state
            growth = 21.87 * glucose / ((glucose + 0.4) * (glucose + 62.5))
            expression = glucose * math.exp(-5 * glucose) / (0.1 + glucose)
            secretion = 4.75 * growth / (0.12 + growth)
            dilution = feed / volume
            return (
                secretion * (total - secreted) - dilution * secreted,
                expression * cells - dilution * total,
                (growth - dilution) * cells,
                -7.3 * growth * cells + dilution * (20 - glucose),
                feed,
            )

        return runge_kutta(rates, state, hours, _STEP)

    def measure(self, path: Sequence[State], recipe: Sequence[Controls]) -> Sequence[float]:
        secreted, *_, volume = path[-1]
        return (secreted * volume,)


if __name__ == "__main__":
    ParkRamirez.main()
