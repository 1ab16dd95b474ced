"""Phycocyanin from cyanobacteria under controlled light and nitrate feed (Bradford et al., 2020)."""

from collections.abc import Sequence

from leadline_services.simulation.bioprocesses.integrate import State, runge_kutta
from leadline_services.simulation.bioprocesses.model import Bioprocess, Controls

_STEP = 0.25  # hours, at most; the peaks are taken over the steps


class LightNitrate(Bioprocess):
    summary = "Product of a photobioreactor, set by light and nitrate feed profiles"
    default_stages = 4
    variants = ("constrained", "unconstrained")
    start = (1.0, 150.0, 0.0)
    results = ("product", "biomass", "nitrate", "peak_nitrate", "peak_product_ratio")

    def __init__(self, variant: str) -> None:
        self.hours, least_light = (240.0, 120) if variant == "constrained" else (200.0, 0)
        self.controls = {"light": (least_light, 400, "µmol/m²/s"), "feed": (0, 40, "mg/L/h")}

    def advance(self, state: State, hours: float, controls: Controls) -> list[State]:
        light, feed = controls["light"], controls["feed"]
        # Both rates saturate with light, and then are inhibited by it.
        most_growth = 0.0572 * light / (light + 178.9 + light**2 / 447.1)
        production = 1.6e-4 * light / (light + 23.51 + light**2 / 800)

        def rates(state: State) -> State:
            biomass, nitrate, product = state
            growth = most_growth * biomass * nitrate / (nitrate + 393.1)
            return growth, feed - 504.5 * growth, production * biomass - 0.281 * product / (nitrate + 16.89)

        return runge_kutta(rates, state, hours, _STEP)

    def measure(self, path: Sequence[State], recipe: Sequence[Controls]) -> Sequence[float]:
        biomass, nitrate, product = path[-1]
        return product, biomass, nitrate, max(n for _, n, _ in path), max(q / x for x, _, q in path)


if __name__ == "__main__":
    LightNitrate.main()
