"""What only a shared database can get wrong."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import quote

import psycopg
import pytest

from leadline import errors
from leadline.v1 import campaign_pb2
from leadline_services.coordinator.records import campaigns
from leadline_services.coordinator.spec import definition
from leadline_services.coordinator.store.books import Store
from leadline_services.coordinator.store.postgres import CONNECTIONS
from tests.support import faults
from tests.support.calls import spec, until
from tests.support.history import violations
from tests.support.postgres import PASSWORD
from tests.support.relay import Relay


@pytest.fixture
def url(postgres):
    time_outs = "-c lock_timeout=200ms -c idle_in_transaction_session_timeout=1500ms"
    return f"{postgres.new_database()}?options={quote(time_outs)}"


def create(store, name):
    with store.write() as books:
        campaigns.create(books, definition.parse(campaign_pb2.CampaignSpec(**spec(name))), None)


def pauses(store, name):
    try:
        with store.write() as books:
            campaigns.pause(books.open(name), "")
    except errors.Unavailable:
        return False
    return True


def test_coordinators_that_start_together_make_the_tables_and_a_campaign_once(tmp_path, postgres):
    url = postgres.new_database()

    def start(_):
        with closing(Store(tmp_path, url)) as store:
            create(store, "same")
            with store.read() as books:
                return books.open("same").campaign.uid

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(start, range(4)))) == 1


def test_a_stalled_writer_holds_up_its_own_campaign_only_and_not_for_long(store):
    create(store, "held")
    create(store, "free")

    def stall():
        with store.write() as books:
            campaigns.pause(books.open("held"), "stalled")
            assert not pauses(store, "held")
            assert pauses(store, "free")
            until(lambda: pauses(store, "held"))

    with pytest.raises(errors.Unavailable):
        stall()
    with store.read() as books:
        assert [event.reason for event in books.open("held").events(1, 9)] == [""]


def test_a_writer_that_stalls_within_a_batch_is_ended_too(store, url):
    create(store, "held")
    with closing(psycopg.connect(url, application_name="leadline")) as stalled:
        stalled.pgconn.enter_pipeline_mode()
        stalled.pgconn.send_query_params(b"SELECT * FROM campaigns FOR UPDATE", None)
        stalled.pgconn.send_flush_request()
        stalled.pgconn.flush()
        stalled.pgconn.get_result()
        assert not pauses(store, "held")
        until(lambda: pauses(store, "held"), 20)


def test_a_cut_connection_is_replaced_and_a_commit_without_an_answer_is_unavailable(tmp_path, postgres, url):
    with closing(Relay(postgres.port)) as relay:
        store = Store(tmp_path, url.replace(f":{postgres.port}/", f":{relay.port}/"))
        relay.cut()
        create(store, "one")
        relay.cut_at = b"COMMIT\0"
        assert not pauses(store, "one")
        with store.read() as books:
            assert books.open("one").campaign.pause_reason == ""
        store.close()


def test_connections_are_bounded(tmp_path, postgres):
    def count(_):
        with store.reading() as connection:
            return connection.exec_driver_sql("SELECT pg_backend_pid(), pg_sleep(0.2)").scalar()

    with closing(Store(tmp_path, postgres.new_database())) as store, ThreadPoolExecutor(40) as pool:
        assert 1 < len(set(pool.map(count, range(40)))) <= CONNECTIONS


@pytest.mark.parametrize("password", ["secret", "se@secret", "se/secret", "secret%zz", "se#secret", "se cret secret["])
def test_no_error_holds_the_password(tmp_path, postgres, password):
    with pytest.raises(errors.Error) as caught:
        Store(tmp_path, postgres.url().replace(PASSWORD, password))
    assert "secret" not in str(caught.value)
    assert caught.value.__cause__ is None


def test_the_promises_hold_through_each_kind_of_fault(tmp_path, postgres, candidate):
    outcome = faults.run(tmp_path, postgres, candidate, faults=len(faults.FAULTS), clients=4)
    assert (outcome.violations(), outcome.runs_left) == ([], 0)
    assert outcome.retries > 0
    assert outcome.histories["wide-loop"].campaign.completed == 21
    assert not any(PASSWORD in log.read_text() for log in tmp_path.rglob("*.log"))


def test_the_checker_sees_what_a_database_that_does_not_flush_loses(tmp_path, postgres, candidate):
    assert 1 in dict(violations(faults.run_without_flushing(tmp_path, postgres, candidate)))
