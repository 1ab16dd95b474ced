"""Where a client finds its coordinator: at a fixed address, or through a data folder."""

from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit

from leadline.credentials import Credentials, Metadata
from leadline.defaults import PORT
from leadline.errors import InvalidArgument, quoted
from leadline.extras import needs_server_extra


class Location(Protocol):
    may_be_mistyped: bool  # if so, silence at first contact is not worth waiting out
    credentials: Credentials

    def locate(self) -> tuple[str, Metadata]:
        """HOST:PORT, and the metadata to call it with. Asked at first, and again after every outage."""

    def close(self) -> None: ...


class Address:
    """A server that someone else runs."""

    may_be_mistyped = True
    url = ""  # where its pages are is not known

    def __init__(self, address: str, credentials: Credentials | None = None) -> None:
        self.credentials = credentials or Credentials()
        try:
            parts = urlsplit(f"//{address}")
            port = parts.port
        except ValueError:
            parts = urlsplit("")
        if not parts.hostname or parts.netloc != address:
            raise InvalidArgument(f"is {quoted(str(address))}; give HOST:PORT, as in localhost:{PORT}", field="server")
        self._address = address if port is not None else f"{address.removesuffix(':')}:{PORT}"

    def locate(self) -> tuple[str, Metadata]:
        return self._address, self.credentials.metadata()

    def close(self) -> None:
        """It holds nothing."""


class DataFolder:
    """The coordinator of whichever process holds a folder, which may come to be this one."""

    may_be_mistyped = False
    credentials = Credentials("", "")  # the folder gives a loopback address, and the token for it

    def __init__(self, path: Path, *, drive_loops: bool, pages: bool = False, config: Path | None = None) -> None:
        with needs_server_extra():
            from leadline_services.coordinator.web import Site
            from leadline_services.hosting import Folder
        self._folder = Folder(path, drive_loops=drive_loops, site=Site() if pages else None, config=config)

    @property
    def url(self) -> str:
        """Of the web pages, once this process serves them."""
        return self._folder.url

    def locate(self) -> tuple[str, Metadata]:
        with needs_server_extra():
            return self._folder.locate()

    def close(self) -> None:
        self._folder.close()
