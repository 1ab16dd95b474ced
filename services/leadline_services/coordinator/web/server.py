"""Serves the pages over HTTP, beside a coordinator's gRPC server."""

import logging
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from cheroot import wsgi
from cheroot.server import HTTPConnection
from cheroot.ssl.builtin import BuiltinSSLAdapter

from leadline import limits
from leadline.errors import FailedPrecondition
from leadline_services.coordinator.servicer import SERVICE
from leadline_services.coordinator.store.books import Store
from leadline_services.coordinator.web import Site
from leadline_services.coordinator.web.application import Application
from leadline_services.coordinator.web.gateway import LONG_CALLS, STREAMS, Gateway
from leadline_services.runtime.access import Access

_THREADS = STREAMS + LONG_CALLS + 8  # the rest are for reports and pages
_WAITING = 256  # connections; more get 503
_HEADER_BYTES = 2**16
_LAST_PORT = 65_535

log = logging.getLogger(__name__)


class _Tls(BuiltinSSLAdapter):
    """Cheroot shakes hands on its one accepting thread, where a silent caller would hold up everyone."""

    def wrap(self, sock: socket.socket) -> tuple[ssl.SSLSocket, dict[str, str]]:
        wrapped = self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
        return wrapped, {"wsgi.url_scheme": "https"}


class _Connection(HTTPConnection):
    def communicate(self) -> bool:
        if isinstance(self.socket, ssl.SSLSocket):
            try:
                self.socket.do_handshake()  # nothing, once it is done
            except OSError:
                return False
        return bool(super().communicate())  # type: ignore[no-untyped-call]


class _Server(wsgi.Server):
    ConnectionClass = _Connection
    expiration_interval = 0.1  # seconds; also how long it takes to notice that it should stop
    max_request_header_size = _HEADER_BYTES
    max_request_body_size = limits.MESSAGE_BYTES

    def error_log(self, msg: str = "", level: int = logging.INFO, traceback: bool = False) -> None:
        log.log(level, msg, exc_info=traceback)


@contextmanager
def pages(site: Site, store: Store, host: str, grpc_port: int, grpc_address: str, access: Access) -> Iterator[str]:
    """Serves until the block ends, and gives the URL. `grpc_port` is the one that was asked for, so it may be 0."""
    following = [grpc_port + 1] if 0 < grpc_port < _LAST_PORT else []
    ports = [*following, 0] if site.port is None else [site.port]
    with closing(Gateway(SERVICE, grpc_address)) as gateway:
        server = _listen(Application(gateway, store, (host, *site.names), access.tokens), host, ports, access)
        threading.Thread(target=server.serve, name="leadline-web", daemon=True).start()
        try:
            yield f"{'https' if access.tls else 'http'}://{f'[{host}]' if ':' in host else host}:{server.bind_addr[1]}/"
        finally:
            gateway.close()  # first, so that no thread is still waiting for an answer
            server.stop()


def _listen(application: Application, host: str, ports: list[int], access: Access) -> _Server:
    for port in ports:
        server = _Server(
            (host, port),
            application,
            numthreads=_THREADS,
            request_queue_size=128,
            accepted_queue_size=_WAITING,
            accepted_queue_timeout=0,
        )
        if access.tls:
            server.ssl_adapter = _Tls(*map(str, access.tls))
        try:
            server.prepare()
        except OSError:
            continue
        return server
    problem = f"cannot listen on {host}:{ports[0]}; stop what is using it, or choose another port"
    raise FailedPrecondition(problem, field="web-port")
