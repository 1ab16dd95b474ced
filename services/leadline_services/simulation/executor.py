"""Where runs execute. An executor owns each run's state, and keeps it across restarts of the service."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from leadline_services.simulation.outcome import Outcome


@dataclass(frozen=True)
class Program:
    """A command, and the document that it reads on standard input: text as it is, and a mapping as JSON."""

    command: Sequence[str]
    document: Mapping[str, object] | str

    @property
    def text(self) -> str:
        return self.document if isinstance(self.document, str) else json.dumps(self.document) + "\n"


@dataclass(frozen=True)
class Status:
    id: str
    fingerprint: str  # of the inputs that it was started with
    progress: float
    outcome: Outcome | None  # None while it runs


class Executor(Protocol):
    def start(self, run_id: str, fingerprint: str, program: Program, time_limit: float) -> Status:
        """Starts the run unless the id is in use. Returns whichever run has the id."""

    def status(self, run_id: str) -> Status | None: ...

    def log(self, run_id: str) -> bytes:
        """The tail of what the run printed."""

    def final_line(self, run_id: str) -> bytes:
        """Of a run that has ended."""

    def statuses(self, prefix: str, wait: float) -> list[Status]:
        """The runs whose id has the prefix, in order of id, once one has ended or `wait` seconds have passed."""

    def cancel(self, run_id: str) -> Status | None:
        """Returns once the run has ended."""

    def release(self, run_id: str) -> None:
        """Stops the run if need be, and forgets it."""
