"""What each release stored opens whole. If a test here fails, convert the old format: never change a sample."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from google.protobuf.json_format import MessageToDict, ParseDict

import leadline
from leadline import errors
from leadline.defaults import DATABASE
from leadline.v1 import coordinator_pb2 as pb
from leadline_services.coordinator.store import archive, schema
from leadline_services.coordinator.store.books import Store
from tests.store.test_backups import contents, restore
from tests.support.calls import Api, refused, spec
from tests.support.servers import ServerProcess

SAMPLES = Path(__file__).with_name("samples")


@pytest.fixture(params=sorted(SAMPLES.iterdir()), ids=lambda path: path.name)
def sample(request):
    return request.param


@pytest.fixture
def folder(sample, tmp_path):
    """A data folder as that release left it."""
    (made := tmp_path / "left").mkdir()
    with closing(sqlite3.connect(made / DATABASE)) as database:
        database.executescript((sample / "store.sql").read_text("utf-8"))
    return made


def as_far_as(known, answer):
    """The answer without the fields that later releases added."""
    if isinstance(answer, dict):
        return {key: as_far_as(known[key], value) for key, value in answer.items() if key in known}
    return [as_far_as(*pair) for pair in zip(known, answer, strict=True)] if isinstance(answer, list) else answer


def test_todays_formats_have_a_sample():
    newest = SAMPLES / str(archive.VERSION)
    assert f"""INSERT INTO "alembic_version" VALUES('{schema.REVISION}');""" in (newest / "store.sql").read_text(
        "utf-8"
    )


def test_an_earlier_store_gets_todays_tables_and_holds_the_same_as_its_backup(sample, folder, store):
    restore(store, (sample / "store.backup").read_bytes())
    with closing(Store(folder)) as upgraded:
        assert contents(upgraded) == contents(store)
        with upgraded.reading() as connection:
            assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_an_earlier_store_gives_the_same_answers_and_goes_on(sample, folder):
    with ServerProcess(folder) as server, leadline.connect(server.address) as client:
        api = Api(server)
        for method, request, answer in map(json.loads, (sample / "calls.jsonl").read_text().splitlines()):
            again = api.send(method, ParseDict(request, getattr(pb, f"{method}Request")()))
            assert as_far_as(answer, MessageToDict(again)) == answer, (method, request)
        with refused(errors.NotFound, "request_id", "then deleted"):
            api.CreateCampaign(spec=spec("gone"), request_id="gone")

        routes, lab, old = map(client.campaign, ("routes", "lab", "old"))
        with refused(errors.FailedPrecondition, "parameters", "already has this setting"):
            api.ChooseAlternative(campaign="routes", offer_id=2, parameters=api.snapshot("routes")[1][0].parameters)
        assert routes.best().id == 1  # 2 is excluded, 3 has a retired choice, and 4 lacks a constrained result
        assert (routes.choose(2, 0).id, routes.suggest()[0].id) == (10, 11)
        old.resume()
        assert [trial.parameters for trial in old.suggest(2)] == [{"x": 0.5}]  # its one candidate that is left
        assert lab.suggest()[0].id == 2
        lab.update(parameters=[{"name": "x", "min": 0, "max": 0.45}])  # which maps its copy of the source again
        assert lab.findings().transfer["y"].sources["old"].rows == 5
