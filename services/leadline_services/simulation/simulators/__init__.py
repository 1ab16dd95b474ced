"""The simulators that a server offers. To add one, write a `Simulator` and give it a line here."""

from leadline_services.simulation.bioprocesses import light_nitrate, park_ramirez, penicillin
from leadline_services.simulation.simulators.bioprocess import BioprocessSimulator
from leadline_services.simulation.simulators.coiled_reactor import CoiledReactor
from leadline_services.simulation.simulators.deposition import Deposition
from leadline_services.simulation.simulators.interface import Simulator
from leadline_services.simulation.simulators.replay import Replay

CATALOGUE: dict[str, Simulator] = {
    "coiled-reactor": CoiledReactor(),
    "deposition": Deposition(),
    "light-nitrate": BioprocessSimulator(light_nitrate.LightNitrate),
    "park-ramirez": BioprocessSimulator(park_ramirez.ParkRamirez),
    "penicillin": BioprocessSimulator(penicillin.Penicillin),
    "replay": Replay(),
}
