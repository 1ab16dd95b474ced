"""Puts a coordinator together, and takes it apart in the right order."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from leadline.v1.candidate_pb2_grpc import CandidateServiceStub
from leadline.v1.geometry_pb2_grpc import GeometryServiceStub
from leadline.v1.simulation_pb2_grpc import SimulationServiceStub
from leadline.v1.surrogate_pb2_grpc import SurrogateServiceStub
from leadline_services.coordinator.servicer import SERVICE, Coordinator
from leadline_services.coordinator.services import Services
from leadline_services.coordinator.store.books import Store
from leadline_services.coordinator.web import Site
from leadline_services.runtime import DRAIN_SECONDS
from leadline_services.runtime.access import Access
from leadline_services.runtime.backends import Backend, Child, Location, Remote
from leadline_services.runtime.server import Server

# The services that share a child process. The first two do, so that torch is loaded once.
_PROCESSES = (("surrogate", "candidate"), ("simulation", "geometry"))
_LONGEST_SIMULATION_CALL = 120.0  # seconds; none of its calls computes for long, so a longer silence is an outage


@contextmanager
def coordinator(
    data: Path,
    host: str,
    port: int,
    instance: str,
    remotes: Mapping[str, str],
    *,
    drive_loops: bool,
    site: Site | None,
    database: str,
    access: Access,
    config: Path | None,
) -> Iterator[tuple[Server, str]]:
    """Serves until the block ends. Gives the server and, with a `site`, the pages' URL.

    Services that are not in `remotes` start on first need.
    """
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store(data, database)))
        where: dict[str, Location] = {}
        for names in _PROCESSES:
            where |= dict.fromkeys(names, stack.enter_context(closing(Child(names, data, config))))
        where |= {
            name: stack.enter_context(closing(Remote(address, access.outgoing))) for name, address in remotes.items()
        }
        services = Services(
            Backend("surrogate", SurrogateServiceStub, where["surrogate"]),
            Backend("candidate", CandidateServiceStub, where["candidate"]),
            Backend("geometry", GeometryServiceStub, where["geometry"], _LONGEST_SIMULATION_CALL),
            Backend("simulation", SimulationServiceStub, where["simulation"], _LONGEST_SIMULATION_CALL),
        )
        servicer = Coordinator(store, services)
        server = Server(
            {SERVICE: servicer}, host=host, port=port, instance=instance, access=access, replica=bool(database)
        )
        stack.callback(server.stop, DRAIN_SECONDS)
        stack.callback(servicer.priors.stop)
        url = ""
        if site:
            # Imported here so that a command with embedded services does not pay for it.
            from leadline_services.coordinator.web.server import pages

            url = stack.enter_context(pages(site, store, host, port, server.local_address, access))
        if drive_loops:
            servicer.priors.start()
            servicer.driver.start()
            stack.callback(servicer.driver.stop)
        yield server, url
