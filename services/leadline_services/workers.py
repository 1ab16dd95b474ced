"""Builds the services that the coordinator calls. Each is imported only in the process that serves it."""

import importlib
from collections.abc import Sequence
from pathlib import Path

from leadline_services.runtime import INTERNAL_MESSAGE_BYTES, LOOPBACK
from leadline_services.runtime.access import OPEN, Access
from leadline_services.runtime.server import Server

NAMES = ("surrogate", "candidate", "geometry", "simulation")


def start(
    names: Sequence[str],
    data: Path,
    *,
    host: str = LOOPBACK,
    port: int = 0,
    access: Access = OPEN,
    replica: bool = False,
    config: Path | None = None,
) -> Server:
    """Each service's `servicer` module has its descriptor, SERVICE, and a factory, `create`."""
    servicers = {}
    for name in names:
        module = importlib.import_module(f"leadline_services.{name}.servicer")
        servicers[module.SERVICE] = module.create(data, config) if name == "simulation" else module.create(data)
    return Server(servicers, host=host, port=port, message_bytes=INTERNAL_MESSAGE_BYTES, access=access, replica=replica)
