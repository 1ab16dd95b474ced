"""Campaigns that learn from earlier ones."""

import sqlite3
import time
from contextlib import closing

import numpy as np
import pytest

import leadline
from leadline import AlreadyExists, FailedPrecondition, InvalidArgument, NewTrial, limits
from leadline.defaults import DATABASE
from leadline.v1.model_pb2 import Prior
from leadline.v1.surrogate_pb2 import MetaTrainRequest
from tests.support.calls import refused, spec
from tests.support.servers import ServerProcess

X = {"name": "x", "min": 0, "max": 1}
PEAK = 0.8


def earlier(client, name, **changes):
    """It minimises a loss under another name, on another scale."""
    source = client.create(spec(f"{name}-old", objectives=[{"name": "loss", "goal": "minimize"}]) | changes)
    source.add_many(NewTrial({"x": x}, {"loss": 50 + 900 * (x - PEAK) ** 2}) for x in np.linspace(0, 1, 12))
    return source


def heir(client, name, *sources, **changes):
    return client.create(spec(name, **{"strategy": "default", "transfer_from": sources} | changes))


def stored(server, campaign, column):
    query = f"SELECT family, {column} FROM priors JOIN campaigns ON id = campaign_id WHERE uid = ?"
    with closing(sqlite3.connect(server.folder / DATABASE)) as store:
        return dict(store.execute(query, [campaign.uid]))


def mapped(server, campaign, family=""):
    sources = MetaTrainRequest.FromString(stored(server, campaign, "training")[family]).sources
    return {each.name: {c.name: [*c.numbers, *c.texts] for c in each.data.columns} for each in sources}


def test_the_first_suggestion_is_warm_and_outlives_its_source(client, name):
    source = earlier(client, name)
    campaign = heir(client, name, source.name)
    client.delete(source.name)
    assert heir(client, name, source.name).uid == campaign.uid
    while campaign.status().reason:  # it trains unasked
        time.sleep(0.05)
    assert campaign.findings().transfer["y"].sources[source.name].rows == 12
    assert campaign.assess() == {}
    assert campaign.best() is None
    with refused(FailedPrecondition, "campaign"):
        campaign.predict([{"x": 0.5}])
    assert campaign.alternatives(2).options[0].parameters["x"] == pytest.approx(PEAK, abs=0.15)
    assert campaign.suggest()[0].parameters["x"] == pytest.approx(PEAK, abs=0.15)
    campaign.add_many(NewTrial({"x": x}, {"y": -((x - PEAK) ** 2)}) for x in (0.1, 0.3, 0.5, 0.7, 1))
    assert campaign.assess()["y"].findings.transfer["y"].sources[source.name].agreement > 0.7
    assert campaign.predict([{"x": 0.4}])[0]["y"].mean == pytest.approx(-0.16, abs=0.05)
    assert campaign.best().parameters["x"] == 0.7
    assert campaign.slices().along["x"].predictions
    campaign.update(parameters=[X | {"max": 0.4}])
    assert campaign.findings().transfer["y"].sources[source.name].rows == 9  # up to x = 0.8
    campaign.update(transfer_from=None)
    assert campaign.findings().transfer == {}


def test_sources_too_large_for_a_backup_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SOURCES_BYTES", 500)  # each source has 36 numbers
    with leadline.local(tmp_path) as client:
        first, second = earlier(client, "a").name, earlier(client, "b").name
        campaign = heir(client, "one", first, strategy="random")
        with refused(InvalidArgument, "transfer_from", "bytes of results"):
            heir(client, "two", first, second)
        with refused(InvalidArgument, "transfer_from", "bytes of results"):
            campaign.update(transfer_from=[first, second])
        assert {each.name for each in client.campaigns()} == {first, second, "one"}


def test_rows_are_mapped_as_they_were_run(server, client, name):
    ligands = {"name": "Ligand", "choices": ["a", "b", "c"]}
    source = client.create(spec(f"{name}-old", parameters=[X | {"name": "X", "min": -5, "max": 500}, ligands]))
    rows = [(1, "a"), (2, "b"), (3, "c"), (0, "a"), (99, "a"), (101, "a"), (4, "a")]
    trials = source.add_many(NewTrial({"X": x, "Ligand": ligand}, {"y": x, "z": 7}) for x, ligand in rows)
    source.exclude([trials[-1].id])
    source.add({"X": 5, "Ligand": "b"}, {"y": 5, "z": 8}, actual={"X": 6})
    source.add({"X": 7, "Ligand": "b"}, state="failed")
    changes = {
        "strategy": "random",
        "parameters": [X | {"min": 1, "max": 10, "log": True}, {"name": "ligand", "choices": ["b", "a"]}],
        "objectives": [{"name": "y", "goal": "minimize"}],
        "constraints": ["z <= 9"],
    }
    campaign = heir(client, name, source.name, **changes)
    expected = {"x": [1, 2, 99, 6], "ligand": [*"abab"], "y": [-1, -2, -99, -5], "z": [7, 7, 7, 8]}
    source.export_csv(file := server.folder / f"{name}.csv")
    source.add({"X": 8, "Ligand": "b"}, {"y": 8})
    campaign.update(transfer_from=[source.name, file])
    assert mapped(server, campaign) == {source.name: expected, str(file): expected | {"y": [1, 2, 99, 5]}}
    campaign.update(transfer_from=[{"file": file, "objectives": [{"name": "y", "goal": "maximize"}]}])
    file.unlink()
    assert campaign.spec["sources"] == [{"name": str(file), "objectives": [{"name": "y", "goal": "maximize"}]}]
    assert campaign.update(campaign.spec) == campaign.update(transfer_from=[file]) == []
    assert campaign.update(budget=9)
    assert mapped(server, campaign) == {str(file): expected}


@pytest.mark.parametrize(
    ("changes", "saying"),
    [
        ({"parameters": [X | {"unit": "K"}]}, "in '°C', not 'K'"),
        ({"parameters": [{"name": "x", "choices": ["a", "b"]}]}, "as a number"),
        ({"parameters": [X, X | {"name": "w"}]}, "no parameter 'w'"),
        ({"parameters": [X | {"min": 50, "max": 51}]}, "fewer than 2"),
        ({"objectives": [{"name": each, "goal": "maximize"} for each in "ab"]}, "no result 'a'"),
        ({"objectives": [{"name": "y", "target": 3}]}, "has no target"),
    ],
)
def test_a_source_that_cannot_be_mapped_is_refused(client, name, changes, saying):
    source = earlier(client, name, parameters=[X | {"unit": "°C"}])
    with refused(InvalidArgument, "transfer_from[0]", saying):
        heir(client, name, source.name, **changes)
    assert name not in {each.name for each in client.campaigns()}


def test_bad_lists_of_sources_are_refused(client, name):
    old, wide = earlier(client, name).name, client.create(spec(f"{name}-wide", parameters=[X, X | {"name": "w"}]))
    wide.add_many(NewTrial({"x": x, "w": x}, {"y": x}) for x in (0, 1))
    for second, saying in ((old, "twice"), (name, "itself"), ("nobody", "unknown"), (wide.name, "varies 'w'")):
        with refused(InvalidArgument, "transfer_from[1]", saying):
            heir(client, name, old, second)
    with refused(InvalidArgument, "transfer_from", "at most 100"):
        heir(client, name, *map(str, range(101)))


def test_a_plain_table_is_a_source(server, client, name, tmp_path):
    (file := tmp_path / "old.csv").write_text("Last spring\n\nX;Cost;Who\n0,25;3;Ann\n0,5;1,5;Bo\n0,75;;Bo\n")
    with refused(InvalidArgument, "transfer_from[0]", "no result 'y'"):
        heir(client, name, file)
    described = {"file": file, "objectives": [{"name": "cost", "goal": "minimize"}]}
    campaign = heir(client, name, described, strategy="random")
    assert mapped(server, campaign) == {str(file): {"x": [0.25, 0.5], "y": [-3, -1.5]}}
    assert heir(client, name, described, strategy="random").uid == campaign.uid
    file.write_text("x,cost\n0,1\n1,2\n")
    with refused(AlreadyExists, "name", "from 3 to 2 rows"):
        heir(client, name, described, strategy="random")


def test_each_family_learns_from_its_own(server, client, name, tmp_path):
    families = [{"name": own, "parameters": [X | {"name": own}]} for own in "abc"]
    source = client.create(spec(f"{name}-old", parameters=[], families=families[:2]))
    source.add_many(NewTrial({own: x}, {"y": x}, family=own) for own in "ab" for x in (0, 0.5, 1))
    source.export_csv(file := tmp_path / "old.csv")
    campaign = heir(client, name, source.name, file, parameters=[], families=families[1:])
    rows = {"b": [0, 0.5, 1], "y": [0, 0.5, 1]}
    assert list(stored(server, campaign, "digest")) == ["b"]
    assert mapped(server, campaign, "b") == {source.name: rows, str(file): rows}
    assert {trial.family for trial in campaign.suggest(4)} == {"b", "c"}
    alone = heir(client, f"{name}-b", source.name, parameters=families[1]["parameters"], strategy="random")
    assert mapped(server, alone) == {source.name: rows}


def test_a_closed_loop_learns_from_another(client, name):
    loop = {"simulator": {"name": "park-ramirez", "settings": {"stages": 2}}, "budget": 4, "parallel": 2}
    client.create(loop | {"name": f"{name}-old", "strategy": "random"}).wait(120)
    campaign = client.create(loop | {"name": name, "budget": 2, "transfer_from": [f"{name}-old"]})
    assert campaign.wait(120).state == "finished"
    assert [report.sources[f"{name}-old"].rows for report in campaign.findings().transfer.values()] == [4]


def test_training_survives_a_kill_and_a_stale_prior_is_trained_again(tmp_path, name):
    with ServerProcess(tmp_path) as server, leadline.connect(server.address) as client:
        campaign = heir(client, name, earlier(client, name).name)
        assert "from its sources" in campaign.status().reason
        server.kill()
        server.start()
        before = campaign.findings()
        server.stop()
        trained = stored(server, campaign, "prior")
        stale = Prior.FromString(trained[""])
        stale.stamp = "older"
        with closing(sqlite3.connect(tmp_path / DATABASE)) as store, store:
            store.execute("UPDATE priors SET stamp = ?, prior = ?", [stale.stamp, stale.SerializeToString()])
        server.start()
        assert campaign.findings() == before
        assert stored(server, campaign, "prior") == trained
