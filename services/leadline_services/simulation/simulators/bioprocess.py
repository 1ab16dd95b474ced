"""Offers a bioprocess model as a simulator, with one parameter for each control in each stage."""

import sys

from leadline import limits
from leadline.v1 import space_pb2
from leadline_services.parameters import Array
from leadline_services.simulation.bioprocesses.model import Bioprocess
from leadline_services.simulation.executor import Needs, Program
from leadline_services.simulation.simulators.interface import Configured, Simulator
from leadline_services.simulation.simulators.settings import Settings
from leadline_services.space import Setting


class BioprocessSimulator(Simulator):
    def __init__(self, model: type[Bioprocess]) -> None:
        self._model = model
        self.summary = model.summary
        variant = {"variant": model.variants[0]} if model.variants else {}
        self.defaults = {"stages": model.default_stages, "noise": 0, **variant}

    def configure(self, settings: Settings, table: space_pb2.Table) -> Configured:
        variant = settings.choice("variant", self._model.variants) if self._model.variants else ""
        process = self._model(variant)
        stages = settings.whole_number("stages", 1, limits.PARAMETERS // len(process.controls))
        checked = {"stages": stages, "noise": settings.number("noise", 0, 1), "variant": variant}
        description = space_pb2.SimulatorDescription(
            parameters=[
                space_pb2.Parameter(name=f"{name}_{stage}", min=low, max=high, unit=unit, profile=name)
                for name, (low, high, unit) in process.controls.items()
                for stage in range(1, stages + 1)
            ],
            objectives=[space_pb2.Objective(name=process.results[0], goal="maximize")],
            results=process.results[1:],
            exact=not checked["noise"],
        )

        def program(setting: Setting, seed: int, outline: Array | None) -> Program:
            command = [sys.executable, "-P", "-m", self._model.__module__]
            document = {"parameters": setting, "settings": checked, "seed": seed}
            return Program(command, document, Needs(cpu="250m", memory="256Mi"))

        return Configured(description, program)
