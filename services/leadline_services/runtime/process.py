"""What a server's process does around its server: logs, metrics, and waiting to be told to stop."""

import logging
import os
import signal
import sys
import threading

from prometheus_client import start_http_server
from pythonjsonlogger.json import JsonFormatter

from leadline.errors import FailedPrecondition


def log_as_json() -> None:
    """One JSON object a line on standard error. LEADLINE_LOG=debug adds a line for every call that succeeds."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter("{levelname}{name}{message}", style="{", timestamp=True))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("leadline_services").setLevel(os.environ.get("LEADLINE_LOG", "info").upper())
    logging.captureWarnings(True)


def serve_metrics(host: str, port: int) -> int:
    """Serves Prometheus metrics over HTTP. Port 0 takes a free one; returns the port in use."""
    try:
        server, _ = start_http_server(port, host)
    except OSError as failure:
        problem = f"cannot listen on {host}:{port} ({failure.strerror}); choose another port"
        raise FailedPrecondition(problem, field="metrics-port") from None
    return server.server_port


def stop_signal() -> threading.Event:
    """An event that SIGTERM and SIGINT set."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    return stop


def wait_for_parent() -> None:
    """Returns when the parent closes this process's standard input, as it does however it dies."""
    sys.stdin.buffer.read()
