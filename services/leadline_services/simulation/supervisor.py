"""The process that sees one local run through, with or without the service. It starts in the run's folder.

It holds the time limit, bounds the log and records the end. Every run pays for its start, so it imports little.
"""
# ruff: noqa: PTH102, PTH110, PTH123, PTH208

import contextlib
import json
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Mapping

from leadline_services.simulation import losses, run_folder
from leadline_services.simulation.transcript import Transcript

_HERE = "."
_PUBLISH_SECONDS = 0.2
_LONGEST_SLEEP = 3600.0  # poll() cannot wait for weeks
_PIPE_BYTES = 2**20  # the most that a pipe can hold, so one read empties it
# Leads the simulator's process group, and kills the group if the supervisor dies and so closes its input.
_GUARD = ["/bin/sh", "-c", "read _; kill -s KILL 0"]


def supervise() -> None:
    os.mkdir(run_folder.WORK)
    job = json.loads(run_folder.read(_HERE, run_folder.JOB))
    bell = os.open(run_folder.BELL, os.O_RDWR | os.O_NONBLOCK)
    signal.set_wakeup_fd(bell, warn_on_full_buffer=False)  # the simulator's exit rings the bell too
    signal.signal(signal.SIGCHLD, lambda *_: None)
    with subprocess.Popen(_GUARD, stdin=subprocess.PIPE, process_group=0) as guard:
        try:
            simulator = _launch(job["command"], job["environment"], guard.pid)
        except OSError as failure:
            run_folder.write_end(_HERE, lost=losses.not_started(job["command"][0], failure))
            return
        assert simulator.stdout is not None
        assert simulator.stderr is not None
        transcript = Transcript()
        pipes = {simulator.stdout.fileno(): transcript.add_output, simulator.stderr.fileno(): transcript.add_log}
        lost = _follow(simulator, pipes, bell, transcript, job["time_limit"])
        # The guard is not reaped yet, so the group's id cannot have been reused.
        os.killpg(guard.pid, signal.SIGKILL)
        simulator.kill()  # in case it left the group
        _kill_other_groups()
        status = simulator.wait()
    for pipe, take in pipes.items():
        os.set_blocking(pipe, False)
        with contextlib.suppress(BlockingIOError):
            take(os.read(pipe, _PIPE_BYTES))
    transcript.close()
    _publish(transcript)
    run_folder.write_end(_HERE, lost=lost, status=status, final_line=transcript.final_line)


def _launch(command: list[str], variables: dict[str, str], group: int) -> subprocess.Popen[bytes]:
    with open(run_folder.INPUT, "rb") as document:
        pipe = subprocess.PIPE
        return subprocess.Popen(
            command,
            env=os.environ | variables,
            stdin=document,
            stdout=pipe,
            stderr=pipe,
            cwd=run_folder.WORK,
            process_group=group,
        )


def _kill_other_groups() -> None:
    """`timeout` and `mpirun` put a solver in a group of its own, but it stays in the session that we lead."""
    me = os.getpid()
    with contextlib.suppress(FileNotFoundError):  # macOS has no /proc
        for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))):
            with contextlib.suppress(OSError):  # it has just ended, or is another user's
                if os.getsid(pid) == me and (group := os.getpgid(pid)) != me:
                    os.killpg(group, signal.SIGKILL)


def _follow(
    simulator: subprocess.Popen[bytes],
    pipes: Mapping[int, Callable[[bytes], None]],
    bell: int,
    transcript: Transcript,
    time_limit: float,
) -> str:
    """Reads until the simulator exits, and returns ""; or until it must be stopped, and returns why."""
    selector = selectors.PollSelector()
    selector.register(bell, selectors.EVENT_READ, lambda _: None)
    for pipe, take in pipes.items():
        selector.register(pipe, selectors.EVENT_READ, take)
    stop_at = time.monotonic() + time_limit
    publish_at = never = float("inf")
    while simulator.poll() is None:
        now = time.monotonic()
        if os.path.exists(run_folder.CANCEL):
            return losses.CANCELLED
        if now >= stop_at:
            return losses.late(f"{time_limit:g}")
        if now >= publish_at:
            _publish(transcript)
            publish_at = never
        for key, _ in selector.select(min(stop_at - now, publish_at - now, _LONGEST_SLEEP)):
            if chunk := os.read(key.fd, _PIPE_BYTES):
                key.data(chunk)
                publish_at = min(publish_at, time.monotonic() + _PUBLISH_SECONDS)
            else:
                selector.unregister(key.fd)
    return ""


def _publish(transcript: Transcript) -> None:
    with contextlib.suppress(OSError):  # a disk that is full for a while need not cost a long run
        run_folder.write(_HERE, run_folder.LOG, transcript.log)
        run_folder.write(_HERE, run_folder.PROGRESS, repr(transcript.progress).encode())


if __name__ == "__main__":
    supervise()
    os._exit(0)  # the service hears of the end when this process exits, so skip the interpreter's clean-up
