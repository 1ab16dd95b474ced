"""The files of one local run, shared by the service and the run's supervisor.

Paths are plain strings because importing pathlib would add to the cost of a short run.
"""
# ruff: noqa: PTH105, PTH118, PTH123

import json
import os

JOB = "job.json"  # command, its own variables, time limit, fingerprint and checkpoint
INPUT = "input"
LOCK = "lock"  # held for as long as the supervisor lives
WORK = "work"  # the simulator's working folder; exists once a supervisor has taken the run
CANCEL = "cancel"  # exists once the run is cancelled
BELL = "bell"  # a named pipe that wakes the supervisor to look for CANCEL
PROGRESS = "progress"
LOG = "log"
SUPERVISOR_LOG = "supervisor.log"
END = "end"  # a JSON line with the exit status or why the run was lost, then the simulator's final line


def read(folder: str, name: str) -> bytes:
    """Empty if the file is not written yet, or the run has just been released."""
    try:
        with open(os.path.join(folder, name), "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""


def write(folder: str, name: str, content: bytes, *, durable: bool = False) -> None:
    """A reader sees the whole file or none of it."""
    path = os.path.join(folder, name)
    with open(f"{path}.new", "wb") as file:
        file.write(content)
        if durable:
            file.flush()
            os.fsync(file.fileno())
    os.replace(f"{path}.new", path)


def write_end(folder: str, *, lost: str = "", status: int = 0, final_line: bytes = b"") -> None:
    write(folder, END, json.dumps({"lost": lost, "status": status}).encode() + b"\n" + final_line, durable=True)
