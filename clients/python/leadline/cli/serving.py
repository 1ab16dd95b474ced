"""`leadline serve`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from leadline.defaults import FOLDER, FOLDER_VARIABLE, PORT
from leadline.extras import needs_server_extra

Remote = Annotated[str | None, Option(metavar="HOST:PORT", help="Call this service there instead of starting it.")]


def serve(
    service: Annotated[
        str, Argument(help="coordinator, surrogate, candidate, geometry or simulation.")
    ] = "coordinator",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free port.")] = PORT,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    metrics_port: Annotated[int, Option(min=0, max=65535, help="For Prometheus. 0 takes a free port.")] = 0,
    web_port: Annotated[
        int | None, Option(min=0, max=65535, help="For the web pages; by default --port + 1. 0 takes a free port.")
    ] = None,
    web_name: Annotated[
        list[str] | None, Option(metavar="NAME", help="A host name by which browsers reach the pages. May be repeated.")
    ] = None,
    data: Annotated[Path, Option(metavar="FOLDER", envvar=FOLDER_VARIABLE, help="Where to keep data.")] = Path(FOLDER),
    surrogate: Remote = None,
    candidate: Remote = None,
    geometry: Remote = None,
    simulation: Remote = None,
) -> None:
    """Run the coordinator with all it needs, or one other service."""
    given = {"surrogate": surrogate, "candidate": candidate, "geometry": geometry, "simulation": simulation}
    remotes = {name: address for name, address in given.items() if address}
    with needs_server_extra():
        from leadline_services import serve as services
        from leadline_services.coordinator.web import Site

        site = Site(web_port, tuple(web_name or ()))
        services.serve(service, host=host, port=port, metrics_port=metrics_port, data=data, remotes=remotes, site=site)
