from contextlib import closing

import pytest

from leadline_services.coordinator.store.books import Store


@pytest.fixture(params=["sqlite", "postgres"])
def url(request):
    """Of an empty database, or none for SQLite."""
    return request.getfixturevalue("postgres").new_database() if request.param == "postgres" else ""


@pytest.fixture
def store(tmp_path, url):
    with closing(Store(tmp_path, url)) as opened:
        yield opened
