import pytest

from leadline_services import workers
from tests.simulation.service import Caller


@pytest.fixture(scope="session")
def simulation(tmp_path_factory):
    """The service as it ships."""
    server = workers.start(["simulation"], tmp_path_factory.mktemp("simulation"))
    yield Caller().connect(server.address)
    server.stop(0)
