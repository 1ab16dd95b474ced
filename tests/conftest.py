import uuid

import pytest
from hypothesis import settings

import leadline
from tests.support.postgres import PostgresProcess
from tests.support.servers import ServerProcess

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for every test that leaves it running. Give each campaign its own `name`."""
    with ServerProcess(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    with leadline.connect(server.address) as connected:
        yield connected


@pytest.fixture
def name():
    return f"campaign-{uuid.uuid4().hex[:8]}"


@pytest.fixture(scope="session")
def candidate(tmp_path_factory):
    """A candidate service on its own. Coordinators that are given it start no child, and so restart quickly."""
    with ServerProcess(tmp_path_factory.mktemp("candidate"), "candidate") as running:
        yield running


@pytest.fixture(scope="session")
def postgres():
    with PostgresProcess() as running:
        yield running
