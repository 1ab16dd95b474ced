import pytest

from tests.support.calls import Api, spec
from tests.support.simulations import MockSimulations


@pytest.fixture(scope="session")
def api(server):
    return Api(server)


@pytest.fixture
def campaign(client, name):
    return client.create(spec(name))


@pytest.fixture(scope="module")
def simulations():
    mock = MockSimulations()
    yield mock
    mock.stop()
