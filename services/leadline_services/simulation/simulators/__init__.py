"""The built-in simulators. To add one, see docs/extending/simulator.md."""

from pkgutil import resolve_name

from leadline_services.catalogue import SIMULATORS
from leadline_services.simulation.bioprocesses.model import Bioprocess
from leadline_services.simulation.simulators.bioprocess import BioprocessSimulator
from leadline_services.simulation.simulators.interface import Simulator


def _build(path: str) -> Simulator:
    found = resolve_name(f"leadline_services.simulation.{path}")
    simulator: Simulator = BioprocessSimulator(found) if issubclass(found, Bioprocess) else found()
    return simulator


CATALOGUE = {name: _build(path) for name, path in SIMULATORS.items()}
