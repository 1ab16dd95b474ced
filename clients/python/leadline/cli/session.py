"""The options that commands share, and the client that they lead to."""

import functools
import inspect
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any
lazy import tempfile

from typer import Option

from leadline.cli import terminal
from leadline.defaults import CONFIG_VARIABLE, DATABASE, FOLDER, FOLDER_VARIABLE, HOLDER, SERVER_VARIABLE
from leadline.errors import Error, InvalidArgument, NotFound
lazy from leadline.client import Campaign, Client
lazy from leadline.locations import Address, DataFolder

Command = Callable[..., None]

_LEARNING_POLL_SECONDS = 1.0


@dataclass(frozen=True)
class Session:
    """A command may hold the data folder while its client is open, so it prints and asks only outside that time."""

    server: str | None
    folder: Path
    json: bool
    timeout: float | None
    request_id: str | None
    config: Path | None

    @property
    def is_blank(self) -> bool:
        """Whether there is neither a server nor any data yet."""
        return self.server is None and not any((self.folder / name).exists() for name in (DATABASE, HOLDER))

    def location(self, *, running: bool = False) -> Address | DataFolder:
        """A command that is `running` a loop drives it, and serves the web pages meanwhile."""
        if self.server is None:
            return DataFolder(self.folder, drive_loops=running, pages=running, config=self.config)
        return Address(self.server)

    def client(self, location: Address | DataFolder | None = None) -> Client:
        """Makes the data folder if there is none."""
        return Client(location or self.location(), self.timeout)

    @contextmanager
    def scratch_client(self) -> Iterator[Client]:
        """Without a server, works in a folder of its own, so that a long run keeps nobody from the real one."""
        with (
            tempfile.TemporaryDirectory(prefix="leadline-", ignore_cleanup_errors=True) as scratch,
            replace(self, folder=Path(scratch)).client() as client,
        ):
            yield client

    def require_data(self) -> None:
        if self.is_blank:
            raise NotFound(f"there are no campaigns in {self.folder}; create one first, or give --data or --server")

    @contextmanager
    def campaign(self, name: str) -> Iterator[Campaign]:
        self.require_data()
        with self.client() as client:
            yield client.campaign(name)

    def answer(self, value: object, readable: Callable[[], None]) -> None:
        if self.json:
            terminal.say_json(value)
        else:
            readable()


@contextmanager
def learning(campaign: Campaign) -> Iterator[None]:
    """While a call waits for a campaign to learn from its sources, says how far that has got."""
    done = threading.Event()

    def tell() -> None:
        told = ""
        with suppress(Error):  # the call itself reports it
            while not done.wait(_LEARNING_POLL_SECONDS):
                if (status := campaign.status()).state == "active" and status.reason not in ("", told):
                    terminal.note(told := status.reason)

    teller = threading.Thread(target=tell, daemon=True)
    if campaign.spec.get("transfer_from"):
        teller.start()
    try:
        yield
    finally:
        done.set()
    if teller.is_alive():
        teller.join()


def _session(
    server: Annotated[
        str | None, Option(metavar="HOST:PORT", help=f"The server to use. Also {SERVER_VARIABLE}.")
    ] = None,
    data: Annotated[
        Path | None, Option(metavar="FOLDER", help=f"The folder to use, or else {FOLDER_VARIABLE} or {FOLDER}.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print JSON, for scripts.")] = False,
    timeout: Annotated[float | None, Option(metavar="SECONDS", help="The longest that a call may take.")] = None,
    request_id: Annotated[
        str | None, Option(metavar="ID", help="The same command with the same id has no second effect.")
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", help=f"Your own simulators, without a server. Also {CONFIG_VARIABLE}.")
    ] = None,
) -> Session:
    if server is not None and data is not None:
        raise InvalidArgument("give --server or --data, not both")
    if server is None and data is None:
        server = os.environ.get(SERVER_VARIABLE) or None
    if server is not None and config is not None:
        raise InvalidArgument("is not sent to a server; give it to `leadline serve`, or use --data", field="--config")
    folder = data or Path(os.environ.get(FOLDER_VARIABLE) or FOLDER)
    return Session(server, folder.expanduser(), json, timeout, request_id, config)


def writes(command: Command, *, simulators: bool = False) -> Command:
    """A command that may call on `simulators` takes --config too."""
    return _with_session(command, {"request_id": True, "config": simulators})


def reads(command: Command, *, simulators: bool = False) -> Command:
    return _with_session(command, {"request_id": False, "config": simulators})


def _with_session(command: Command, takes: Mapping[str, bool]) -> Command:
    """Shows Typer the shared options in place of the command's first parameter, which is its Session."""
    shared = [option for option in inspect.signature(_session).parameters.values() if takes.get(option.name, True)]
    parameters = [*list(inspect.signature(command).parameters.values())[1:], *shared]

    @functools.wraps(command)
    def wrapper(**given: Any) -> None:
        command(_session(**{option.name: given.pop(option.name) for option in shared}), **given)

    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
