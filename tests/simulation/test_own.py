"""The operator's own simulators, run locally over gRPC, and their configuration."""

import json
import re
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import leadline
from leadline import errors
from leadline.v1 import simulation_pb2 as pb
from leadline_services import workers
from leadline_services.hosting import Folder
from leadline_services.simulation import config
from leadline_services.space import to_values
from tests.simulation.service import Caller, results, simulator

ROOT = Path(__file__).parents[2]
ECHO = """#!/bin/sh
echo "{\\"results\\": {\\"y\\": 1}, \\"got\\": $(cat)}"
env >&2
"""
RESUME = """cd "$CHECKPOINT_DIR"; echo >>tries; [ "$(wc -l <tries)" -eq 2 ] && echo '{"results": {"y": 2}}'"""
BASE = {
    "command": ["echo-run"],
    "parameters": [{"name": "x", "min": 0, "max": 1}],
    "objectives": [{"name": "y", "goal": "maximize"}],
}
CLUSTER = {"namespace": "runs", "image": "a", "solver_image": "b"}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    simulators = {
        "echo": BASE | {"settings": {"cells": 10, "model": "a"}, "env": {"LICENCE": "27000@host"}},
        "body": BASE | {"parameters": [], "takes_outline": True},
        "dotted": BASE | {"command": ["./echo-run"]},
        "interpreted": BASE | {"command": ["sh", "echo-run"]},
        "resume": BASE | {"command": ["sh", "-c", RESUME], "checkpoint": True},
    }
    (folder / "server.yaml").write_text(json.dumps({"simulators": simulators}))
    (folder / "echo-run").write_text(ECHO)
    (folder / "echo-run").chmod(0o755)
    config.read(folder / "server.yaml", find_programs=True)
    server = workers.start(["simulation"], folder, config=folder / "server.yaml")
    caller = Caller().connect(server.address)
    caller.folder = folder
    yield caller
    server.stop(0)


@pytest.mark.parametrize("name", ["dotted", "interpreted"])
def test_a_script_is_found_beside_the_configuration(service, name):
    assert results(service.run(simulator(name), {"x": 0.5})) == {"y": 1}


def test_json_goes_in_and_out_and_no_secret_does(service, monkeypatch):
    for name in ("PGPASSWORD", "LEADLINE_DATABASE", "ANY_OTHER_KEY"):
        monkeypatch.setenv(name, "hush")
    run = service.run(simulator("echo", model="$(id) 'é"), {"x": 0.5}, seed=7)
    expected = {"parameters": {"x": 0.5}, "settings": {"cells": 10, "model": "$(id) 'é"}, "seed": 7}
    assert (results(run), json.loads(run.details)["got"]) == ({"y": 1}, expected)
    assert "LICENCE=27000@host" in run.log
    assert "hush" not in run.log
    with pytest.raises(errors.InvalidArgument, match=r"settings\.cells"):
        service.describe(simulator("echo", cells="many"))


def test_only_a_simulator_that_takes_an_outline_is_given_one(service):
    outline = {"x": [0, 1, 0], "y": [0, 0, 1]}
    service.call("StartRun", id="body", simulator=simulator("body"), outline=outline)
    assert json.loads(service.end("body").details)["got"]["outline"] == outline
    with pytest.raises(errors.InvalidArgument, match="takes_outline"):
        service.call("StartRun", id="no", simulator=simulator("echo"), parameters=to_values({"x": 0}), outline=outline)


def test_a_checkpoint_outlives_an_attempt_but_not_its_trial(service):
    def attempt(id, x=0.5, **options):
        run = service.end(service.start(simulator("resume", **options), {"x": x}, id))
        service.call("ReleaseRun", id=id)
        return run.state

    assert {attempt("a-1-1"), attempt("a-2-1"), attempt("b-1-1"), attempt("a-1-2", x=0)} == {pb.RUN_STATE_LOST}
    assert attempt("a-1-3", time_limit=99) == pb.RUN_STATE_COMPLETED
    assert len(list((service.folder / "checkpoints").iterdir())) == 3


def own(**changes):
    return json.dumps({"simulators": {"s": BASE | changes}})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("simulator: {}", "did you mean 'simulators'"),
        ("simulators: [", "not valid YAML at line 1"),
        ("simulators: {replay: {}}", "built-in"),
        ("kubernetes:", r"kubernetes\.namespace: is missing"),
        (json.dumps({"kubernetes": CLUSTER | {"kubeconfig": "absent"}}), "kubeconfig: there is no file"),
        (json.dumps({"kubernetes": CLUSTER | {"resources": {"depositon": {}}}}), "did you mean 'deposition'"),
        (json.dumps({"kubernetes": CLUSTER, "simulators": {"s": BASE | {"checkpoint": True}}}), "claim: NAME"),
        (own(command="run it"), r"simulators\.s\.command: must be a list"),
        (own(command=None, image="a"), "only as a Job"),
        (own(parameters=[{"name": "x", "min": 1, "max": 0}]), r"s\.parameters\[0\]"),
        (own(parameters=[{"name": "x", "mn": 1}]), "did you mean 'min'"),
        (own(objectives=[{"name": "y"}]), "needs either a goal"),
        (own(results=["X"]), "already used"),
        (own(time_limit=0), "time_limit"),
        (own(pod={"tolerations": []}), r"s\.pod: unknown key"),
    ],
)
def test_a_bad_configuration_names_the_key(tmp_path, text, message):
    (tmp_path / "server.yaml").write_text(text)
    with pytest.raises(errors.InvalidArgument, match=rf"server\.yaml: .*{message}"):
        config.read(tmp_path / "server.yaml")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["slove"], ": .*'slove'.*not found"),
        (["./slove"], ": .*not found"),
        (["sh solve"], ": .*each word as an item"),
        (["solve"], ": .*chmod"),
        (["sh", "slove"], r"\[1\]: there is no script 'slove'"),
    ],
)
def test_a_mistyped_command_is_refused_at_once_unless_an_image_has_it(tmp_path, command, message):
    (tmp_path / "solve").touch()
    (path := tmp_path / "server.yaml").write_text(own(command=command))
    refusal = pytest.raises(errors.InvalidArgument, match=rf"simulators\.s\.command{message}")
    with refusal, leadline.local(tmp_path / "data", config=path) as client:
        client.campaigns()
    as_job = {"kubernetes": CLUSTER, "simulators": {"s": BASE | {"command": command}}}
    for text in (own(command=command, image="a"), json.dumps(as_job)):
        path.write_text(text)
        assert list(config.read(path, find_programs=True).simulators) == ["s"]


def test_a_missing_program_does_not_stop_a_command_that_runs_none(tmp_path, monkeypatch):
    (tmp_path / "server.yaml").write_text(own())
    monkeypatch.setenv("LEADLINE_CONFIG", str(tmp_path / "server.yaml"))
    with closing(Folder(tmp_path, drive_loops=True)) as folder, pytest.raises(errors.InvalidArgument, match="echo-run"):
        folder.hold()
    with closing(Folder(tmp_path, drive_loops=False)) as folder:
        assert folder.locate()[0] == folder.address


KEYS = st.sampled_from([*BASE, "settings", "env", "pod", "spec", "resources", "checkpoint", "name", "min", "choices"])
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
)


@given(KEYS, ANYTHING)
def test_any_value_is_taken_or_refused_plainly(tmp_path_factory, key, value):
    path = tmp_path_factory.getbasetemp() / "any.yaml"
    path.write_text(own(**{key: value}))
    try:
        answer = list(config.read(path).simulators)
    except errors.InvalidArgument as error:
        answer = re.findall(r"simulators\.(s)\b", str(error))[:1]
    assert answer == ["s"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_manual_s_and_the_example_s_configurations_are_valid(tmp_path, encoding):
    pages = [(ROOT / "docs" / name).read_text() for name in ("own-simulators.md", "jobs.md")]
    text = "".join(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1] for page in pages)
    (tmp_path / "server.yaml").write_text(text, encoding=encoding, newline="\r\n")
    read = config.read(tmp_path / "server.yaml")
    assert (list(read.simulators), read.kubernetes.namespace) == (["mixer"], "leadline-runs")
    assert list(config.read(ROOT / "examples/openfoam/server.yaml").simulators) == ["diffuser"]
