"""Runs as local processes. Each has a folder, and a supervisor process that outlives the service.

The service signals no process. A file lock tells it that a supervisor has gone, and it cancels through a named pipe.
"""

import contextlib
import fcntl
import json
import os
import resource
import shutil
import subprocess
import sys
import threading
import uuid
from dataclasses import dataclass, replace
from pathlib import Path

from leadline.errors import ResourceExhausted, Unavailable
from leadline.v1.simulation_pb2 import RUN_STATE_LOST
from leadline_services import deadline
from leadline_services.runtime.backends import ONE_THREAD
from leadline_services.simulation import outcome, run_folder, solver
from leadline_services.simulation.executor import CHECKPOINT_VARIABLE, Program, Status
from leadline_services.simulation.outcome import Outcome

MOST_RUNNING = 2_000
_OPEN_FILES = 4 * MOST_RUNNING  # each running run keeps one open, and the usual limit is 1,024
_SECONDS_TO_STOP = 10.0
_SCRATCH = ".scratch-"  # a folder that is being made or removed; no run's id starts so
_SUPERVISOR = [sys.executable, "-P", "-m", "leadline_services.simulation.supervisor"]
# All that a run sees of the server's environment, since any other variable may be a secret.
_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR", "PYTHONPATH", "LD_LIBRARY_PATH")
_WORKER_DIED = "the run's worker process was killed, or the machine restarted"


@dataclass
class _Run:
    folder: Path
    fingerprint: str
    outcome: Outcome | None = None
    checkpoint: str = ""

    def read(self, name: str) -> bytes:
        return run_folder.read(str(self.folder), name)

    def status(self) -> Status:
        ended, progress = self.outcome, 0.0
        if ended is not None and ended.results:
            progress = 1.0
        else:
            with contextlib.suppress(ValueError):  # not written yet
                progress = float(self.read(run_folder.PROGRESS))
        return Status(self.folder.name, self.fingerprint, progress, ended)


class LocalExecutor:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._checkpoints = self._folder.with_name("checkpoints")
        self._runs: dict[str, _Run] = {}
        self._ended: set[str] = set()
        self._changed = threading.Condition()  # guards both, and which run folders exist
        _allow_open_files()
        self._folder.mkdir(parents=True, exist_ok=True)
        with self._changed:
            for path in list(self._folder.iterdir()):
                if path.name.startswith(_SCRATCH):
                    shutil.rmtree(path, ignore_errors=True)
                elif (path / run_folder.JOB).exists():
                    self._adopt(path)

    def start(self, run_id: str, fingerprint: str, program: Program, time_limit: float) -> Status:
        folder = self._folder / run_id
        if program.needs.solver:
            program = replace(program, command=[str(solver.binary())])
        with self._changed:
            if run_id not in self._runs:
                if len(self._runs) - len(self._ended) >= MOST_RUNNING:
                    raise ResourceExhausted(f"{MOST_RUNNING:,} runs are running; wait for one to end")
                if not folder.exists():
                    self._create(folder, fingerprint, program, time_limit)
                self._adopt(folder)
            return self._runs[run_id].status()

    def status(self, run_id: str) -> Status | None:
        run = self._runs.get(run_id)
        return run.status() if run else None

    def unfinished(self, prefix: str) -> set[str]:
        with self._changed:
            return {run_id for run_id in self._runs if run_id.startswith(prefix)} - self._ended

    def log(self, run_id: str) -> bytes:
        run = self._runs.get(run_id)
        return run.read(run_folder.LOG) + run.read(run_folder.SUPERVISOR_LOG) if run else b""

    def final_line(self, run_id: str) -> bytes:
        run = self._runs.get(run_id)
        return run.read(run_folder.END).partition(b"\n")[2] if run else b""

    def statuses(self, prefix: str, wait: float) -> list[Status]:
        def worth_answering() -> bool:
            deadline.check()
            return any(run_id.startswith(prefix) for run_id in self._ended)

        deadline.on_end(self._wake)
        with self._changed:
            self._changed.wait_for(worth_answering, wait)
            runs = [self._runs[run_id] for run_id in sorted(self._runs) if run_id.startswith(prefix)]
        return [run.status() for run in runs]

    def cancel(self, run_id: str) -> Status | None:
        run = self._stop(run_id)
        return run.status() if run else None

    def release(self, run_id: str) -> None:
        run, scratch = self._stop(run_id), self._scratch()
        with self._changed:
            if run is None or self._runs.get(run_id) is not run:
                return
            with contextlib.suppress(FileNotFoundError):
                run.folder.rename(scratch)
            del self._runs[run_id]
            self._ended.remove(run_id)
        shutil.rmtree(scratch, ignore_errors=True)
        if run.checkpoint and run.outcome is not None and run.outcome.state != RUN_STATE_LOST:
            shutil.rmtree(self._checkpoints / run.checkpoint, ignore_errors=True)

    def _wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def _scratch(self) -> Path:
        return self._folder / f"{_SCRATCH}{uuid.uuid4().hex}"

    def _create(self, folder: Path, fingerprint: str, program: Program, time_limit: float) -> None:
        """The folder appears whole or not at all."""
        scratch, needs = self._scratch(), program.needs
        variables, checkpoint = dict(needs.environment), program.trial if needs.checkpoint else ""
        if needs.folder:
            variables["PATH"] = needs.search_path()
        job = {"fingerprint": fingerprint, "command": program.command, "time_limit": time_limit}
        try:
            if checkpoint:
                (self._checkpoints / checkpoint).mkdir(parents=True, exist_ok=True)
                variables[CHECKPOINT_VARIABLE] = str(self._checkpoints / checkpoint)
            scratch.mkdir(parents=True)
            (scratch / run_folder.JOB).write_text(
                json.dumps(job | {"environment": variables, "checkpoint": checkpoint})
            )
            (scratch / run_folder.INPUT).write_text(program.text)
            os.mkfifo(scratch / run_folder.BELL)
            scratch.rename(folder)
        except OSError as failure:
            shutil.rmtree(scratch, ignore_errors=True)
            raise ResourceExhausted(f"cannot store the run in the data folder: {failure.strerror}") from None

    def _adopt(self, folder: Path) -> None:
        """Takes charge of a run at any point of its life, whichever service process made its folder."""
        run = _Run(folder, "")
        with contextlib.suppress(ValueError):  # a power cut can leave the file empty; such a run ends as lost
            job = json.loads(run.read(run_folder.JOB))
            run.fingerprint, run.checkpoint = job["fingerprint"], job["checkpoint"]
        if (folder / run_folder.END).exists():
            self._settle(run, _read_end(run))
        else:
            threading.Thread(target=self._watch, args=(run,), name=f"run-{folder.name}", daemon=True).start()
        self._runs[folder.name] = run

    def _watch(self, run: _Run) -> None:
        ended = outcome.lost("the run's end could not be read; see the server's log")
        try:
            _await_supervisor(run.folder)
            ended = _read_end(run)
        except OSError as failure:
            ended = outcome.lost(f"the run could not be started or recorded: {failure.strerror}")
        finally:
            self._settle(run, ended)

    def _settle(self, run: _Run, ended: Outcome) -> None:
        with self._changed:
            run.outcome = ended
            self._ended.add(run.folder.name)
            self._changed.notify_all()

    def _stop(self, run_id: str) -> _Run | None:
        with self._changed:
            run = self._runs.get(run_id)
            if run is not None and run.outcome is None:
                _ask_to_stop(run.folder)
                if not self._changed.wait_for(lambda: run.outcome, _SECONDS_TO_STOP):
                    raise Unavailable("the run has been told to stop but has not yet; try again")
            return run


def _await_supervisor(folder: Path) -> None:
    """Waits for the run's supervisor to go, and first starts it if the run never had one."""
    with (folder / run_folder.LOCK).open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not any((folder / name).exists() for name in (run_folder.WORK, run_folder.END)):
            with (folder / run_folder.SUPERVISOR_LOG).open("wb") as log:
                supervisor = subprocess.Popen(
                    _SUPERVISOR,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=folder,
                    env={name: os.environ[name] for name in _INHERITED if name in os.environ} | ONE_THREAD,
                    pass_fds=[lock.fileno()],  # so the lock stays held if this process dies
                    start_new_session=True,
                )
            supervisor.wait()
        if not (folder / run_folder.END).exists():
            run_folder.write_end(str(folder), lost=_WORKER_DIED)


def _read_end(run: _Run) -> Outcome:
    header, _, final_line = run.read(run_folder.END).partition(b"\n")
    try:
        end = json.loads(header)
    except ValueError:
        return outcome.lost("the record of the run's end is damaged")
    return outcome.lost(end["lost"]) if end["lost"] else outcome.judge(end["status"], final_line)


def _ask_to_stop(folder: Path) -> None:
    """A supervisor that is not listening yet finds the file when it starts."""
    with contextlib.suppress(OSError):
        (folder / run_folder.CANCEL).touch()
        with os.fdopen(os.open(folder / run_folder.BELL, os.O_RDWR | os.O_NONBLOCK), "wb", buffering=0) as bell:
            bell.write(b"\n")


def _allow_open_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
