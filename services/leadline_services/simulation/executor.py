"""Where runs execute. An executor owns each run's state, and keeps it across restarts of the service."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from leadline_services.simulation.outcome import Outcome

CHECKPOINT_VARIABLE = "CHECKPOINT_DIR"
LONGEST_TIME_LIMIT = 365 * 24 * 3600


@dataclass(frozen=True)
class Needs:
    """What a program needs around it. None of this comes from a caller."""

    solver: bool = False  # the command is the Fortran solver: built on first use, or in an image of its own
    environment: Mapping[str, str] = field(default_factory=dict)
    checkpoint: bool = False
    folder: str = ""  # comes first on a local run's PATH
    # The rest is for Jobs.
    cpu: str = "1"
    memory: str = "512Mi"
    resources: Mapping[str, Any] = field(default_factory=dict)  # in place of those two
    image: str = ""
    claim: str = ""  # of the checkpoints' volume
    pod: Mapping[str, Any] = field(default_factory=dict)

    def search_path(self) -> str:
        """The PATH of a local run that has a `folder`."""
        return os.pathsep.join([self.folder, *os.get_exec_path({**os.environ, **self.environment})])


@dataclass(frozen=True)
class Program:
    """A command, and the document that it reads on standard input: text as it is, and a mapping as JSON."""

    command: Sequence[str]
    document: Mapping[str, object] | str
    needs: Needs = field(default_factory=Needs)
    # The service fills these in.
    simulator: str = ""
    trial: str = ""  # names the checkpoint: the same for every attempt at one trial with the same inputs

    @property
    def text(self) -> str:
        return self.document if isinstance(self.document, str) else json.dumps(self.document) + "\n"


@dataclass(frozen=True)
class Status:
    id: str
    fingerprint: str  # of the inputs that it was started with
    progress: float
    outcome: Outcome | None  # None while it runs
    waiting_for: str = ""  # why it has not started


class Executor(Protocol):
    def start(self, run_id: str, fingerprint: str, program: Program, time_limit: float) -> Status:
        """Starts the run unless the id is in use. Returns whichever run has the id."""

    def status(self, run_id: str) -> Status | None: ...

    def unfinished(self, prefix: str) -> set[str]:
        """The ids with the prefix whose runs have not ended. It answers from memory."""

    def log(self, run_id: str) -> bytes:
        """The tail of what the run printed, no older than its last `status`."""

    def final_line(self, run_id: str) -> bytes:
        """Of a run that has ended."""

    def statuses(self, prefix: str, wait: float) -> list[Status]:
        """The runs whose id has the prefix, in order of id, once one has ended or `wait` seconds have passed."""

    def cancel(self, run_id: str) -> Status | None:
        """Returns once the run has ended."""

    def release(self, run_id: str) -> None:
        """Stops the run if need be, and forgets it."""
