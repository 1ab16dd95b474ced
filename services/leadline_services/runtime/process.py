"""What a server's process does around its server: logs, metrics, probes, and ending with its parent."""

import logging
import os
import socket
import sys
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import MetricsHandler
from pythonjsonlogger.json import JsonFormatter

from leadline.errors import FailedPrecondition

_SECRETS = ("LEADLINE_TOKEN", "LEADLINE_TLS_", "LEADLINE_DATABASE", "PGPASS", "PGSSL")  # how their names begin

log = logging.getLogger(__name__)


def without_secrets() -> dict[str, str]:
    """The environment, for a child process."""
    return {name: value for name, value in os.environ.items() if not name.startswith(_SECRETS)}


def log_as_json() -> None:
    """One JSON object a line on standard error. LEADLINE_LOG=debug adds a line for every call that succeeds."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter("{levelname}{name}{message}", style="{", timestamp=True))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("leadline_services").setLevel(os.environ.get("LEADLINE_LOG", "info").upper())
    logging.captureWarnings(True)


def serve_plain(host: str, port: int, is_ready: Callable[[], bool]) -> int:
    """Serves metrics and probes, with no TLS and no token. Port 0 takes a free one; returns the port in use."""

    class Handler(MetricsHandler):
        timeout = 10  # seconds that a silent caller may hold a thread

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                return super().do_GET()
            ready = HTTPStatus.OK if is_ready() else HTTPStatus.SERVICE_UNAVAILABLE
            self.send_response({"/healthz": HTTPStatus.OK, "/readyz": ready}.get(path, HTTPStatus.NOT_FOUND))
            return self.end_headers()

    class Plain(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, *_: object) -> None:
            log.debug("a probe or a scrape failed", exc_info=True)

    try:
        server = Plain((host, port), Handler)
    except OSError as failure:
        problem = f"cannot listen on {host}:{port} ({failure.strerror}); choose another port"
        raise FailedPrecondition(problem, field="metrics-port") from None
    threading.Thread(target=server.serve_forever, name="leadline-plain", daemon=True).start()
    return server.server_port


def wait_for_parent() -> None:
    """Returns when the parent closes this process's standard input, as it does however it dies."""
    sys.stdin.buffer.read()
