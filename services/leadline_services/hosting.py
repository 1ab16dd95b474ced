"""A coordinator on a data folder, and how other processes find it. One process at a time holds a folder."""

import json
import os
import threading
import time
import uuid
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from filelock import FileLock, Timeout

from leadline.credentials import Metadata, bearer
from leadline.defaults import CONFIG_VARIABLE, HOLDER
from leadline.errors import FailedPrecondition, Unavailable
from leadline_services.coordinator.web import Site
from leadline_services.runtime import INSTANCE_HEADER, LOOPBACK
from leadline_services.runtime.access import OPEN, Access

_LOCK_FILE = "holder.lock"
_POLL_SECONDS = 0.02
_HANDOVER_SECONDS = 30.0
_SHORT_COMMAND_SECONDS = 5.0  # long enough for one that holds the folder to end


class Folder:
    """A data folder's coordinator: the one that another process runs, or else one started in this process.

    `remotes` gives the addresses of services that run elsewhere. The rest are child processes.
    With a `site`, a coordinator that starts in this process serves the web pages too, and `url` says where.
    Whoever may read the folder may use its coordinator: the file that says where it is also holds a token.
    """

    def __init__(
        self,
        path: Path,
        *,
        drive_loops: bool,
        host: str = LOOPBACK,
        port: int = 0,
        remotes: Mapping[str, str] | None = None,
        site: Site | None = None,
        database: str = "",
        access: Access = OPEN,
        config: Path | None = None,
    ) -> None:
        self.address = self.url = ""
        self._site, self._database, self._access = site, database, access
        self._path = path.absolute()
        named = config or os.environ.get(CONFIG_VARIABLE)
        self._config = Path(named).expanduser().absolute() if named else None
        self._insists = config is not None  # on these simulators, whoever holds the folder
        self._drive_loops, self._host, self._port, self._remotes = drive_loops, host, port, remotes or {}
        self._file_lock = FileLock(self._path / _LOCK_FILE, thread_local=False)
        self._thread_lock = threading.Lock()
        self._running = ExitStack()
        self._closed = False

    @property
    def held(self) -> bool:
        """Whether the coordinator runs in this process."""
        return self._file_lock.is_locked

    def locate(self) -> tuple[str, Metadata]:
        """The coordinator's address, and the metadata to call it with. Ask again whenever it is unavailable."""
        holder = self._holder()
        if self._insists and holder["config"] != _identity(self._config):
            problem = f"another process serves {self._path} without this file; stop it, or leave this out"
            raise FailedPrecondition(problem, field="config")
        return holder["address"], ((INSTANCE_HEADER, holder["instance"]), *bearer(holder["token"]))

    def hold(self) -> None:
        """Starts the coordinator in this process, or raises if another keeps the folder."""
        give_up = time.monotonic() + _SHORT_COMMAND_SECONDS
        while (holder := self._holder()) and not self.held:
            if time.monotonic() > give_up:
                problem = f"{self._path} is already served at {holder['address']}"
                raise FailedPrecondition(f"{problem}; use that server, or choose another folder", field="data")
            time.sleep(_POLL_SECONDS)

    def close(self) -> None:
        with self._thread_lock:
            self._closed = True
            self._running.close()

    def _holder(self) -> dict[str, str]:
        give_up = time.monotonic() + _HANDOVER_SECONDS
        with self._thread_lock:
            while not self._closed and time.monotonic() < give_up:
                self._try_to_hold()
                try:
                    return dict(json.loads((self._path / HOLDER).read_text()))
                except FileNotFoundError:  # the holder is starting or stopping
                    time.sleep(_POLL_SECONDS)
                except PermissionError:
                    problem = f"{self._path} is served by another user; connect to that server's address"
                    raise FailedPrecondition(problem, field="data") from None
        raise Unavailable(f"{self._path} is closed, or held by a process that does not answer")

    def _try_to_hold(self) -> None:
        if self.held:
            return
        with ExitStack() as stack:
            try:
                self._path.mkdir(mode=0o700, parents=True, exist_ok=True)
                stack.enter_context(self._file_lock.acquire(blocking=False))
            except Timeout:
                return
            except OSError as failure:
                problem = f"cannot use {self._path} ({failure.strerror}); choose a folder that you can write to"
                raise FailedPrecondition(problem, field="data") from None
            self._start(stack)
            self._running = stack.pop_all()

    def _start(self, stack: ExitStack) -> None:
        # Imported here so that a process that only connects does not pay for it.
        from leadline_services.coordinator.assembly import coordinator

        if self._config and not self._remotes.get("simulation"):
            from leadline_services.simulation import config

            # Its reader starts only on first need, and a mistake should show now. But a report, say, needs no program.
            config.read(self._config, find_programs=self._insists or self._drive_loops)
        address_file = self._path / HOLDER
        address_file.unlink(missing_ok=True)
        instance = uuid.uuid4().hex
        server, self.url = stack.enter_context(
            coordinator(
                self._path,
                self._host,
                self._port,
                instance,
                self._remotes,
                drive_loops=self._drive_loops,
                site=self._site,
                database=self._database,
                access=self._access,
                config=self._config,
            )
        )
        draft = address_file.with_suffix(".draft")
        self.address, token = server.address, self._access.tokens.own if self._access.tokens else ""
        draft.unlink(missing_ok=True)
        draft.touch(mode=0o600 if token else 0o666)
        holder = {"address": server.local_address, "instance": instance, "token": token}
        draft.write_text(json.dumps(holder | {"config": _identity(self._config)}))
        draft.replace(address_file)
        stack.callback(address_file.unlink, missing_ok=True)


def _identity(config: Path | None) -> str:
    return str(config.resolve()) if config else ""
