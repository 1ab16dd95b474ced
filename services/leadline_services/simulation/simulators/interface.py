"""What the service needs of a simulator. These methods run in the service; the simulation itself is a program."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from leadline.v1 import space_pb2
from leadline_services.parameters import Array
from leadline_services.simulation.executor import Program
from leadline_services.simulation.simulators.settings import Settings
from leadline_services.space import Setting


@dataclass(frozen=True)
class Configured:
    description: space_pb2.SimulatorDescription
    # Takes a setting that the description allows, the run's seed, and its outline [n, 2] if the caller gave one.
    program: Callable[[Setting, int, Array | None], Program]
    defaults: Setting = field(default_factory=dict)  # of the parameters that a run may leave out


class Simulator(ABC):
    summary: str
    defaults: Mapping[str, float | str]  # every setting that it takes
    time_limit: float = 600.0  # seconds, unless the caller gives its own
    takes_table: bool = False

    @abstractmethod
    def configure(self, settings: Settings, table: space_pb2.Table) -> Configured:
        """Raises InvalidArgument for settings or a table that it cannot use."""
