import gzip
import os
import re
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

import leadline
from leadline import errors
from leadline.v1 import coordinator_pb2 as pb
from leadline_services.coordinator.backups import Backups
from leadline_services.coordinator.records import trials
from leadline_services.coordinator.store import archive, schema
from leadline_services.coordinator.store.books import Store
from tests.support.calls import Api, named, spec, values
from tests.support.servers import LEADLINE, ServerProcess

FIRST_VERSION = Path(__file__).with_name("samples").joinpath("1", "store.backup").read_bytes()


def restore(store, data):
    return list(Backups(store).restore(pb.RestoreCampaignsRequest(part=data)).campaigns)


def records(file):
    """Without the header, which has the time. A restore wakes every closed loop, so when one rested is left out too."""
    return re.sub(rb'"idle_at":\d+', b'"idle_at":0', gzip.decompress(file)).splitlines()[1:]


def contents(store):
    return records(b"".join(response.part for response in Backups(store).back_up(pb.BackUpCampaignsRequest())))


def changed(old, new):
    text = gzip.decompress(FIRST_VERSION)
    assert old in text
    return gzip.compress(text.replace(old, new))


def test_every_table_is_backed_up_or_known_to_be_passing():
    assert set(schema.metadata.tables) - set(archive._TABLES) == {"leases", "uploads"}


def test_a_file_of_the_first_version_comes_back_whole(store):
    assert restore(store, FIRST_VERSION) == ["old", "lab", "routes", "loop"]
    lines = records(FIRST_VERSION)
    assert contents(store) == lines
    assert {line.split(b'"')[1].decode() for line in lines} == {*archive._TABLES, "end"}


def test_a_restore_never_overwrites_and_adds_all_or_nothing(store):
    restore(store, FIRST_VERSION)
    with store.write() as books:
        for name in ("old", "routes", "loop"):
            books.delete(books.open(name))
    before = contents(store)
    with pytest.raises(errors.AlreadyExists, match="'lab' exists"):
        restore(store, FIRST_VERSION)
    assert contents(store) == before
    with store.write() as books:
        books.delete(books.open("lab"))
    restore(store, FIRST_VERSION)
    assert contents(store) == records(FIRST_VERSION)


def test_a_campaign_that_moved_here_keeps_its_request_ids_when_the_rest_follows(store, tmp_path):
    (tmp_path / "laptop").mkdir()
    with closing(Store(tmp_path / "laptop")) as laptop:
        restore(laptop, FIRST_VERSION)
        restore(store, Backups(laptop).whole(pb.GetBackupRequest(campaigns=["lab"])).backup)
        moved = contents(store)
        with laptop.write() as books:
            books.delete(books.open("lab"))
        restore(store, Backups(laptop).whole(pb.GetBackupRequest()).backup)
    assert set(moved) < set(contents(store))


def test_a_damaged_file_is_refused_and_changes_nothing(store):
    for data in (
        b"",
        b"x,y\n",
        gzip.compress(b"x,y\n"),
        FIRST_VERSION[:-4],
        FIRST_VERSION[: len(FIRST_VERSION) // 2],
        FIRST_VERSION * 2,
        changed(b'["end",{}]\n', b""),
        changed(b'"state":"completed"', b'"state":"done"'),
        changed(b'"attempt":1', b'"attempt":"1"'),
        changed(b'"counts":{', b'"counts":{"odd":0,'),
        changed(b'["trials",{"id":2', b'["trials",{"id":1'),
        changed(b'["labels"', b'["leases"'),
    ):
        with pytest.raises(errors.InvalidArgument, match="backup"):
            restore(store, data)
    with pytest.raises(errors.FailedPrecondition, match="newer Leadline"):
        restore(store, changed(b'"version":1', b'"version":99'))
    assert contents(store) == [b'["end",{}]']


def test_a_backup_is_of_one_moment_and_does_not_hold_up_writes(store, tmp_path, monkeypatch):
    restore(store, FIRST_VERSION)
    with store.write() as books:
        books.open("old").update_details(1, os.urandom(2**17).hex())
    before = contents(store)
    monkeypatch.setattr(archive, "_PART_BYTES", 2**12)
    stream = Backups(store).back_up(pb.BackUpCampaignsRequest())
    first = next(stream).part
    with store.write() as books:
        trials.add(books.open("lab"), [pb.NewTrial(parameters=values(x=0.1), results=named(y=2))], "trials")
    (tmp_path / "other").mkdir()
    with closing(Store(tmp_path / "other")) as other:
        restore(other, first + b"".join(response.part for response in stream))
        assert contents(other) == before != contents(store)


def test_a_campaign_moves_from_a_laptop_to_a_server_and_goes_on_as_it_would_have(server, postgres, name, tmp_path):
    file, laptop = tmp_path / "moved.backup", Api(server)
    with leadline.connect(server.address) as client:
        campaign = client.create(spec(name, strategy="default", seed=3))
        for x in (0.1, 0.3, 0.4, 0.7, 0.9, 0.95):
            campaign.add({"x": x}, {"y": -((x - 0.6) ** 2)}, labels={"plate": "P-1"})
        first = laptop.SuggestTrials(campaign=name, request_id=name)
        campaign.report(first.trials[0].id, {"y": 0})
        command = [LEADLINE, "backup", file, name, "--server", server.address]
        subprocess.run(command, check=True)
        with pytest.raises(errors.AlreadyExists, match="never overwrites"):
            client.backup(file)
        with pytest.raises(errors.NotFound):
            client.backup(tmp_path / "none.backup", "no such campaign")
    assert list(tmp_path.iterdir()) == [file]
    with ServerProcess(tmp_path / "server", "coordinator", "--database", postgres.new_database()) as there:
        with leadline.connect(there.address) as client, pytest.MonkeyPatch.context() as patch:
            patch.setattr("leadline.backups._PART_BYTES", 500)
            assert client.restore(file, request_id="move") == client.restore(file, request_id="move") == [name]
        moved = Api(there)
        assert moved.snapshot(name)[1:] == laptop.snapshot(name)[1:]
        assert moved.SuggestTrials(campaign=name, request_id=name) == first
        here_next, there_next = (api.SuggestTrials(campaign=name).trials[0].parameters for api in (laptop, moved))
        assert here_next == there_next
