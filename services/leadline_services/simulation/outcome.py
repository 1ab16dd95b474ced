"""How a run ended, judged from its exit status and its final line in the same way for every executor."""

import json
import signal
from collections.abc import Mapping
from dataclasses import dataclass, field

from leadline import limits
from leadline.errors import InvalidArgument, quoted
from leadline.v1 import simulation_pb2
from leadline_services import checks
from leadline_services.simulation import losses
from leadline_services.simulation.transcript import FINAL_LINE_BYTES

# What a shell means by these exit statuses. A Job's command is started by one.
_SHELL_HINTS = {126: ", as when a command may not be executed", 127: ", as when a command is not found"}


@dataclass(frozen=True)
class Outcome:
    state: simulation_pb2.RunState.ValueType
    results: Mapping[str, float] = field(default_factory=dict)
    reason: str = ""
    has_details: bool = False  # whether the final line holds more; that may be megabytes, so it is not kept here


def lost(reason: str) -> Outcome:
    return Outcome(simulation_pb2.RUN_STATE_LOST, reason=reason)


def judge(status: int, final_line: bytes) -> Outcome:
    """A negative `status` is a signal. Results need status 0; a design may be declared failed with any status."""
    if status < 0:
        hint = ", perhaps for lack of memory" if -status == signal.SIGKILL else ""
        return lost(f"the simulator was killed by signal {-status}{hint}")
    outcome = _read(final_line)
    if status and outcome.state != simulation_pb2.RUN_STATE_FAILED:
        return lost(f"the simulator crashed with exit status {status}{_SHELL_HINTS.get(status, '')}; see its log")
    return outcome


def _read(line: bytes) -> Outcome:
    if not line:
        return lost("the simulator exited with status 0 but printed no result")
    if len(line) > FINAL_LINE_BYTES:
        return lost(losses.TOO_LARGE)
    try:
        document = json.loads(line, parse_int=float)
    except (ValueError, RecursionError) as failure:
        return lost(f"the simulator's result is not valid JSON on one line: {failure}")
    match document:
        case {"failed": str(reason)}:
            reason = printable(reason[: limits.REASON_LENGTH]) or "the simulator gave no reason"
            return Outcome(simulation_pb2.RUN_STATE_FAILED, reason=reason, has_details=len(document) > 1)
        case {"results": dict(results)} if any(value is not None for value in results.values()):
            try:
                return Outcome(simulation_pb2.RUN_STATE_COMPLETED, _measured(results), has_details=len(document) > 1)
            except InvalidArgument as error:
                return lost(f"the simulator's result is unusable: {error}")
    return lost('the simulator printed no result: its last JSON line has no "results" with a number and no "failed"')


def _measured(results: Mapping[str, object]) -> dict[str, float]:
    limits.at_most(len(results), limits.RESULTS, "names", "results")
    measured = {}
    for key, value in results.items():
        name = checks.name(printable(key), "results")
        if isinstance(value, float):
            measured[name] = checks.number(value, f"results.{name}")
        elif value is not None:
            raise InvalidArgument(f"is {quoted(json.dumps(value))}; give a number or null", field=f"results.{name}")
    return measured


def printable(text: str) -> str:
    """Text that protobuf and a database both take: no lone surrogate and no NUL."""
    return text.encode(errors="replace").decode().replace("\0", "?")
