"""`leadline sila`."""

from pathlib import Path
from typing import Annotated
from uuid import UUID

from typer import Option

from leadline.cli import terminal
from leadline.defaults import CA_VARIABLE, PORT, SERVER_VARIABLE
from leadline.extras import needs_extra


def sila(
    server: Annotated[
        str, Option(metavar="HOST:PORT", envvar=SERVER_VARIABLE, help="The coordinator, which must be running.")
    ] = f"localhost:{PORT}",
    host: Annotated[
        str, Option(help="The address to listen on. Beyond loopback it needs TLS, and a coordinator with tokens.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free port.")] = 50052,
    tls_cert: Annotated[Path | None, Option(metavar="FILE", help="This server's certificate chain, as PEM.")] = None,
    tls_key: Annotated[Path | None, Option(metavar="FILE", help="The certificate's private key, as PEM.")] = None,
    tls_ca: Annotated[
        Path | None, Option(metavar="FILE", envvar=CA_VARIABLE, help="The authority of the coordinator's certificate.")
    ] = None,
    uuid: Annotated[
        UUID | None, Option(help="The server's UUID. By default it follows from the machine, --port and --server.")
    ] = None,
) -> None:
    """Serve a coordinator's campaigns over SiLA 2."""
    with needs_extra("sila", "serving SiLA 2"):
        from leadline.sila.server import serving
    from leadline_services.runtime import signals
    from leadline_services.runtime.access import Access

    with serving(server, tls_ca, host, port, Access.load(tls_cert, tls_key, None, None), uuid) as (address, identity):
        stop = signals.listen()
        terminal.note(f"SiLA server {identity} is listening on {address}")
        signals.wait(stop)
