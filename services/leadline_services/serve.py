"""`leadline serve`: runs the coordinator with what it needs, or one other service, until told to stop."""

import logging
import os
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from leadline import garbage
from leadline.errors import InvalidArgument, unknown
from leadline_services import hosting, workers
from leadline_services.coordinator.web import Site
from leadline_services.runtime import DRAIN_SECONDS, process, signals
from leadline_services.runtime.access import Access
from leadline_services.runtime.backends import ONE_THREAD, SHARED_MEMORY_POOLS

SERVICES = ("coordinator", *workers.NAMES)

log = logging.getLogger(__name__)


def serve(
    service: str,
    *,
    host: str,
    port: int,
    metrics_port: int,
    data: Path,
    database: str,
    remotes: Mapping[str, str],
    site: Site,
    access: Access,
    config: Path | None,
) -> None:
    """Logs "listening" with `address`, `metrics_port` and a coordinator's `web` when ready. Port 0 takes a free one."""
    if service not in SERVICES:
        raise InvalidArgument(unknown("service", service, SERVICES), field="service")
    if config and "simulation" in remotes:
        raise InvalidArgument("is not sent to --simulation; give it to that service instead", field="config")
    access.require_safe(host)
    process.log_as_json()
    stop, serving = signals.listen(), threading.Event()
    metrics_port = process.serve_plain(host, metrics_port, lambda: serving.is_set() and not stop.is_set())
    with ExitStack() as stack:
        if service == "coordinator":
            folder = hosting.Folder(
                data,
                drive_loops=True,
                host=host,
                port=port,
                remotes=remotes,
                site=site,
                database=database,
                access=access,
                config=config,
            )
            stack.callback(folder.close)
            folder.hold()
            where = {"address": folder.address, "web": folder.url}
        else:
            for secret in os.environ.keys() - process.without_secrets().keys():
                del os.environ[secret]
            os.environ.update(ONE_THREAD | SHARED_MEMORY_POOLS)  # too late for malloc, so the images set that too
            if config and service == "simulation":
                from leadline_services.simulation.config import read

                read(config, find_programs=True)
            server = workers.start([service], data, host=host, port=port, access=access, replica=True, config=config)
            stack.callback(server.stop, DRAIN_SECONDS)
            where = {"address": server.address}
        garbage.settle()
        serving.set()
        log.info("listening", extra={"service": service, **where, "metrics_port": metrics_port})
        signals.wait(stop)
        log.info("draining")
