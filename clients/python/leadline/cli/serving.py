"""`leadline serve` and `leadline secrets`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from leadline.cli import terminal
from leadline.defaults import CA_VARIABLE, CONFIG_VARIABLE, FOLDER, FOLDER_VARIABLE, PORT
from leadline.extras import needs_server_extra

Remote = Annotated[str | None, Option(metavar="HOST:PORT", help="Call this service there instead of starting it.")]


def _file(variable: str, meaning: str) -> Any:
    return Option(metavar="FILE", envvar=variable, help=meaning)


def serve(
    service: Annotated[
        str, Argument(help="coordinator, surrogate, candidate, geometry or simulation.")
    ] = "coordinator",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free port.")] = PORT,
    host: Annotated[
        str, Option(help="The address to listen on. Beyond loopback it needs TLS and tokens.")
    ] = "127.0.0.1",
    metrics_port: Annotated[
        int,
        Option(
            min=0,
            max=65535,
            envvar="LEADLINE_METRICS_PORT",
            help="For /metrics, /healthz and /readyz. 0 takes a free port.",
        ),
    ] = 0,
    web_port: Annotated[
        int | None, Option(min=0, max=65535, help="For the web pages; by default --port + 1. 0 takes a free port.")
    ] = None,
    web_name: Annotated[
        list[str] | None, Option(metavar="NAME", help="A host name by which browsers reach the pages. May be repeated.")
    ] = None,
    data: Annotated[Path, Option(metavar="FOLDER", envvar=FOLDER_VARIABLE, help="Where to keep data.")] = Path(FOLDER),
    database: Annotated[
        str, Option(metavar="URL", envvar="LEADLINE_DATABASE", help="postgresql://USER@HOST/NAME, in place of SQLite.")
    ] = "",
    config: Annotated[Path | None, _file(CONFIG_VARIABLE, "Your own simulators, and the cluster to run on.")] = None,
    tls_cert: Annotated[Path | None, _file("LEADLINE_TLS_CERT", "This server's certificate chain, as PEM.")] = None,
    tls_key: Annotated[Path | None, _file("LEADLINE_TLS_KEY", "The certificate's private key, as PEM.")] = None,
    tls_ca: Annotated[Path | None, _file(CA_VARIABLE, "The authority that calls to other services trust.")] = None,
    tokens: Annotated[Path | None, _file("LEADLINE_TOKENS", "Lines of `read TOKEN` or `write TOKEN`.")] = None,
    surrogate: Remote = None,
    candidate: Remote = None,
    geometry: Remote = None,
    simulation: Remote = None,
) -> None:
    """Run the coordinator with all it needs, or one other service."""
    given = {"surrogate": surrogate, "candidate": candidate, "geometry": geometry, "simulation": simulation}
    remotes = {name: address for name, address in given.items() if address}
    with needs_server_extra():
        from leadline.credentials import Credentials
        from leadline_services import serve as services
        from leadline_services.coordinator.web import Site
        from leadline_services.runtime.access import Access

        services.serve(
            service,
            host=host,
            port=port,
            metrics_port=metrics_port,
            data=data,
            database=database.strip(),  # a secret made from a file ends in a newline
            remotes=remotes,
            site=Site(web_port, tuple(web_name or ())),
            access=Access.load(tls_cert, tls_key, tokens, Credentials(ca=tls_ca) if remotes else None),
            config=config.expanduser() if config else None,
        )


def secrets(
    folder: Annotated[Path, Argument(help="Where to write them.")],
    name: Annotated[
        list[str] | None, Option(metavar="HOST", help="A name or address for the certificate. May be repeated.")
    ] = None,
) -> None:
    """Make a certificate, tokens and a database password for a server. Nothing is overwritten."""
    with needs_server_extra():
        from leadline_services.runtime import secret_files

        written = secret_files.write(folder.expanduser(), name or ())
    terminal.say(f"Wrote {', '.join(written)} in {folder}." if written else f"Kept the secrets in {folder}.")
