import uuid

import pytest
from hypothesis import settings

from tests.support.servers import ServerProcess

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for every test that leaves it running. Give each campaign its own `name`."""
    with ServerProcess(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def name():
    return f"campaign-{uuid.uuid4().hex[:8]}"
