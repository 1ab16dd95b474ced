import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """As in the services' own processes. On a busy machine, more threads make small matrices many times slower."""
    with threadpool_limits(1):
        yield
