"""Starts and stops the SiLA server."""

import logging
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from unittest import mock

from sila2.features.authorizationservice import AuthorizationServiceFeature
from sila2.framework.abc.sila_error import SilaError
from sila2.server import SilaServer, sila_server

from leadline.credentials import is_loopback
from leadline.errors import FailedPrecondition
from leadline.sila.callers import Authorization, Callers
from leadline.sila.optimiser import FEATURE, Optimiser
from leadline_services.runtime import DRAIN_SECONDS
from leadline_services.runtime.access import Access


@contextmanager
def serving(
    coordinator: str, ca: Path | None, host: str, port: int, access: Access, identity: uuid.UUID | None
) -> Iterator[tuple[str, uuid.UUID]]:
    """Serves until the block ends, and gives the address and the server's UUID."""
    callers = Callers(coordinator, ca)
    if not is_loopback(host) and not (access.tls and callers.need_tokens):
        raise FailedPrecondition(
            f"{host} is beyond loopback, so it needs --tls-cert and --tls-key, and a coordinator that has --tokens; "
            "`leadline secrets FOLDER --name HOST` makes the files",
            field="host",
        )
    identity = identity or uuid.uuid5(uuid.NAMESPACE_URL, f"leadline://{socket.gethostname()}:{port}/{coordinator}")
    server = _server(identity)
    server.set_feature_implementation(FEATURE, Optimiser(server, callers.client_for))
    if callers.need_tokens:
        server.set_feature_implementation(AuthorizationServiceFeature, Authorization(server))
    logging.getLogger("Optimiser").addFilter(_is_fault)
    port, host = _free(host, port), f"[{host}]" if ":" in host else host
    if access.tls:
        chain, key = (file.read_bytes() for file in access.tls)
        server.start(host, port, private_key=key, cert_chain=chain, enable_discovery=False)
    else:
        server.start_insecure(host, port, enable_discovery=False)
    try:
        yield f"{host}:{port}", identity
    finally:
        server.stop(DRAIN_SECONDS)


def _server(identity: uuid.UUID) -> SilaServer:
    # Even with discovery off, sila2 opens mDNS sockets on every interface, and has no option against it.
    with mock.patch.object(sila_server, "SilaServiceBroadcaster", mock.MagicMock):
        return SilaServer(
            server_name="Leadline",
            server_type="Leadline",
            server_description="Bayesian optimisation, for things that are expensive to try",
            server_version=".".join(metadata.version("leadline").split(".")[:2]),
            server_vendor_url="https://leadline.invalid",  # SiLA requires one, and the project has none
            server_uuid=identity,
        )


def _free(host: str, port: int) -> int:
    """sila2 neither tells which port it took for 0, nor keeps a second server from sharing one."""
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        problem = f"cannot listen on {host}:{port}; stop what is using it, or choose another port"
        raise FailedPrecondition(problem, field="port") from None


def _is_fault(record: logging.LogRecord) -> bool:
    """sila2 logs a traceback for every refusal."""
    return not (record.exc_info and isinstance(record.exc_info[1], SilaError | None))
