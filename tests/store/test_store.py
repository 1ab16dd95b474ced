import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from leadline import errors
from leadline.v1 import campaign_pb2
from leadline.v1 import coordinator_pb2 as pb
from leadline_services.coordinator import queues
from leadline_services.coordinator.reading import ranking
from leadline_services.coordinator.records import campaigns, evidence, trials
from leadline_services.coordinator.records.lifecycle import State
from leadline_services.coordinator.spec import definition
from leadline_services.coordinator.store import schema
from leadline_services.coordinator.store.books import Store
from leadline_services.coordinator.store.database import MIGRATIONS
from tests.support.calls import named, spec, until, values


def test_the_migrations_build_the_schema_of_a_new_store(store, tmp_path, url):
    with store.writing() as connection:
        schema.metadata.drop_all(connection)
        connection.exec_driver_sql("DELETE FROM alembic_version")
    Store(tmp_path, url).close()
    with store.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
    assert ScriptDirectory(str(MIGRATIONS)).get_current_head() == schema.REVISION


def test_every_commit_is_flushed_to_disk(store, url):
    question, flushed = ("SHOW synchronous_commit", "on") if url else ("PRAGMA synchronous", 2)  # 2 is FULL
    with store.writing() as connection:
        assert connection.exec_driver_sql(question).scalar() == flushed


def test_a_store_from_a_newer_release_is_refused_and_left_alone(store, tmp_path, url):
    with store.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(errors.FailedPrecondition, match="newer Leadline"):
        Store(tmp_path, url)
    with store.reading() as connection:
        assert connection.exec_driver_sql("SELECT * FROM alembic_version").fetchall() == [("9999",)]


def test_a_file_that_is_no_database_is_refused(tmp_path):
    (tmp_path / "leadline.db").write_text("x,y\n" * 1000)
    with pytest.raises(errors.FailedPrecondition, match="restore it from a backup"):
        Store(tmp_path)


def test_a_write_wakes_the_watchers_of_its_campaign_only(store):
    names = create(store, 1), create(store, 2)
    with store.read() as books:
        awaited = [store.next_write(books.open(name).campaign.uid) for name in names]
    with store.write() as books:
        campaigns.pause(books.open(names[0]), "")
        assert not awaited[0].is_set()
    assert [each.is_set() for each in awaited] == [True, False]


def create(store, count):
    with store.write() as books:
        ledger = books.create(definition.parse(campaign_pb2.CampaignSpec(**spec(f"of-{count}", budget=9))))
        trials.add(ledger, [pb.NewTrial(parameters=values(x=0.5), results=named(y=1))] * count, "trials")
    return ledger.campaign.name


def test_an_older_view_is_not_served_newer_evidence(store):
    name = create(store, 1)
    with store.read() as older:
        ledger = older.open(name)
        with store.write() as books:
            trials.add(books.open(name), [pb.NewTrial(parameters=values(x=0.1), results=named(y=2))], "trials")
        with store.read() as newer:
            assert ranking.measured(evidence.gather(newer.open(name))).ranked().leaders == [2]
        assert ranking.measured(evidence.gather(ledger)).ranked().leaders == [1]


@pytest.mark.parametrize("url", [""])
def test_the_stores_work_for_a_trial_does_not_grow_with_the_campaign(store):
    def instructions(name):
        """Counts the steps of SQLite's virtual machine."""
        steps = []
        with store.read() as books:
            known = evidence.gather(books.open(name))
        with store.write() as books:
            sqlite = books.connection.connection.driver_connection
            sqlite.set_progress_handler(lambda: steps.append(1), 1)
            ledger = books.open(name)
            assert not ledger.has_any([("", {"x": 0.1}), ("", {"x": 0.2})])
            (trial,) = trials.add(ledger, [pb.NewTrial(parameters=values(x=0.1), labels=named(a="b"))], "trials")
            assert ledger.trials(State.PENDING) == [trial]
            trials.report(ledger, [pb.Report(trial_id=trial.id, results=named(y=2))])
            assert len(ledger.history(trial.id)) == 2
            assert ranking.measured(known.caught_up(ledger)).ranked().leaders == [trial.id]
            sqlite.set_progress_handler(None, 0)
        return len(steps)

    assert instructions(create(store, 2000)) <= 1.2 * instructions(create(store, 10))


def test_scattered_ids_fetch_those_trials_and_no_others(store):
    name = create(store, 10)
    with store.read() as books:
        found = books.open(name).trials_by_id([9, 2, 3, 3, 10, 6, 1, 11, -4, 2**63 - 1])
    assert sorted(found) == [1, 2, 3, 6, 9, 10]


def test_a_position_past_any_id_finds_nothing(store):
    name, far = create(store, 1), 2**63 - 1
    with store.read() as books:
        ledger = books.open(name)
        assert ledger.trials(None, after=far) == ledger.offers(far, 1) == ledger.events(far, 1) == []
        assert list(books.ledgers(far, 1)) == []


def test_numbers_and_text_come_back_exactly(store):
    name, numbers = create(store, 1), [5e-324, 0.1 + 0.2, 1e100, 3.0]
    with store.write() as books:
        new = [pb.NewTrial(parameters=values(x=0.1), results=named(y=y), labels=named(a="%s '😀")) for y in numbers]
        trials.add(books.open(name), new, "trials")
        campaigns.pause(books.open(name), "a simulator said \0")
    with store.read() as books:
        found = books.open(name).trials(None, {"a": "%s '😀"})
        assert [repr(trial.results["y"]) for trial in found] == list(map(repr, numbers))
        assert books.open(name).campaign.pause_reason == "a simulator said "


def test_writers_at_once_lose_nothing_and_one_request_id_has_one_effect(store):
    name = create(store, 1)

    def add(number):
        new = [pb.NewTrial(parameters=values(x=0.1), results=named(y=number))]
        request = pb.AddTrialsRequest(campaign=name, trials=new, request_id=str(number))
        with store.write() as books:
            if not isinstance(found := books.open_or_answer(request, pb.AddTrialsResponse), pb.AddTrialsResponse):
                found = pb.AddTrialsResponse(trials=[{"id": trials.add(found, new, "trials")[0].id}])
                books.remember(request, name, found)
        return found.trials[0].id

    with ThreadPoolExecutor(8) as pool:
        ids = list(pool.map(add, [number // 4 for number in range(40)]))
    assert ids[::4] == ids[1::4] == ids[2::4] == ids[3::4]
    assert sorted(ids[::4]) == list(range(2, 12))


def test_a_lease_has_one_holder_until_it_runs_out(store):
    with store.write() as books:
        assert books.lease("a", {"one": ""}, 60) == {"one"}
        assert books.lease("b", {"one": "", "two": ""}, -1) == {"two"}
        assert books.lease("a", {"one": "", "two": ""}, 60) == {"one", "two"}


def test_a_full_queue_refuses_its_own_campaign_alone(monkeypatch):
    monkeypatch.setattr(queues, "LONGEST", 2)
    line, served = queues.Queues("writes"), threading.Event()

    def wait():
        with line.turn("heavy"):
            served.set()

    with line.turn("heavy"):
        threading.Thread(target=wait).start()
        until(lambda: line._lengths["heavy"] == 2)
        with line.turn("light"), pytest.raises(errors.Overloaded, match="2 writes for 'heavy'"):
            wait()
    assert served.wait(10)
