"""Why a run was lost, in words that the executors share. Every supervisor imports this, so it imports little."""

import errno

from leadline_services.simulation.transcript import FINAL_LINE_BYTES

CANCELLED = "the run was cancelled"
TOO_LARGE = f"the simulator's result is larger than {FINAL_LINE_BYTES // 2**20} MB"
_REMEDIES = {
    errno.ENOENT: (
        "it, or the interpreter on its first line, was not found. In `command`, give each word as an item of its own,"
        " and the program by its absolute path, or by its bare name if it is on PATH or beside the configuration file"
    ),
    errno.EACCES: "it may not be executed; run `chmod +x` on it",
    errno.ENOEXEC: "it is no program for this machine; give a script a first line such as #!/usr/bin/env python3",
}


def late(seconds: str) -> str:
    return f"the run passed its time limit of {seconds} s; raise simulator.time_limit if it needs longer"


def not_started(program: str, failure: OSError) -> str:
    return f"the simulator's program {program!r} could not start: {_REMEDIES.get(failure.errno or 0, failure.strerror)}"
