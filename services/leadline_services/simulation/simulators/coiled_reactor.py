"""Offers the pulsed coiled tube as a simulator."""

import math
import sys

from leadline.v1 import space_pb2
from leadline_services.parameters import Array
from leadline_services.simulation.executor import Program
from leadline_services.simulation.simulators.interface import Configured, Simulator
from leadline_services.simulation.simulators.settings import AUTO, Range, Settings, defaults_of, parameters_of
from leadline_services.space import Setting

PARAMETERS = {
    "reynolds": Range(4, 50, 50),
    "amplitude": Range(0, 2, 8, "mm"),
    "frequency": Range(0.5, 5, 8, "Hz"),
    "coil_radius": Range(10, 12.5, 35, "mm"),
    "pitch": Range(7.5, 10, 20, "mm"),
}
SETTINGS = {
    "tube_diameter": Range(2.5, 5, 7.5),  # no more than the least pitch
    "length": Range(75, 840, 10_000),
    "schmidt": Range(1, 520, 10_000),
    # These three defaults are from `make bench-reactor ARGS=--fit`.
    "lost_stroke": Range(0, 0.6, 8),
    "eddy_mixing": Range(0, 0.001, 0.1),
    "end_spread": Range(0, 2.1, 100),
}
_MOST_SPREAD = 0.15  # of the tube's volume, under `auto`: the laboratory's fittings would swamp a small tube
_RESULTS = ("tube_tanks", "residence_time", "dispersion", "secondary_velocity", "flow_rate", "oscillatory_reynolds")


class CoiledReactor(Simulator):
    summary = "How near a pulsed flow through a coiled tube comes to plug flow"
    defaults = defaults_of(SETTINGS) | {"end_spread": AUTO}

    def configure(self, settings: Settings, table: space_pb2.Table) -> Configured:
        checked = _numbers(settings)
        description = space_pb2.SimulatorDescription(
            parameters=parameters_of(PARAMETERS),
            objectives=[space_pb2.Objective(name="tanks", goal="maximize")],
            results=_RESULTS,
            exact=True,
        )

        def program(setting: Setting, seed: int, outline: Array | None) -> Program:
            command = [sys.executable, "-P", "-m", "leadline_services.simulation.reactor.coil"]
            return Program(command, {**setting, **checked})

        return Configured(description, program, defaults_of(PARAMETERS))


def _numbers(settings: Settings) -> dict[str, float]:
    numbers = {
        name: settings.number(name, allowed.low, allowed.high)
        for name, allowed in SETTINGS.items()
        if (name, settings.values[name]) != ("end_spread", AUTO)
    }
    volume = math.pi * numbers["tube_diameter"] ** 2 * numbers["length"] / 4000  # mL
    return {"end_spread": min(SETTINGS["end_spread"].default, _MOST_SPREAD * volume)} | numbers
