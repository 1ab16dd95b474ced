"""A simulator that the operator has declared: JSON in, JSON out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from leadline import limits
from leadline.errors import InvalidArgument
from leadline.v1 import space_pb2
from leadline_services.parameters import Array
from leadline_services.simulation.executor import Needs, Program
from leadline_services.simulation.simulators.interface import Configured, Simulator
from leadline_services.simulation.simulators.settings import Settings
from leadline_services.space import Setting


@dataclass(kw_only=True)
class OwnSimulator(Simulator):
    summary: str
    description: space_pb2.SimulatorDescription
    defaults: Mapping[str, float | str]
    time_limit: float
    command: Sequence[str]
    needs: Needs

    def configure(self, settings: Settings, table: space_pb2.Table) -> Configured:
        most = limits.MAGNITUDE
        checked = {
            name: settings.text(name) if isinstance(default, str) else settings.number(name, -most, most)
            for name, default in self.defaults.items()
        }

        def program(setting: Setting, seed: int, outline: Array | None) -> Program:
            document: dict[str, object] = {"parameters": setting, "settings": checked, "seed": seed}
            if self.description.takes_outline:
                document["outline"] = None if outline is None else dict(zip("xy", outline.T.tolist(), strict=True))
            elif outline is not None:
                problem = "this simulator takes none; remove the shape, or have the operator set `takes_outline`"
                raise InvalidArgument(problem, field="outline")
            return Program(self.command, document, self.needs)

        return Configured(self.description, program)
