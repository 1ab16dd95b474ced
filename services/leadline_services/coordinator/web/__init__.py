"""The web pages: static files, and the JSON that they read and write."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Site:
    """Where the pages are served."""

    port: int | None = None  # None means the port after gRPC's or, if that is taken, a free one
    names: tuple[str, ...] = ()  # by which browsers may know this server, besides localhost and its IP addresses
