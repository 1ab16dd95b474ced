"""The catalogue, refusals, hanging up, and the examples and docs."""

import math
import subprocess
import sys
import time
from pathlib import Path

import grpc
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from leadline import errors
from leadline.v1 import simulation_pb2 as pb
from leadline_services import workers
from leadline_services.simulation.transcript import Transcript
from tests.simulation.service import Caller, results, simulator

ROOT = Path(__file__).parents[2]


def test_the_catalogue_gives_defaults_that_describe_accepts(simulation):
    catalogue = {entry.name: entry for entry in simulation.call("GetCatalogue").simulators}
    assert list(catalogue) == ["coiled-reactor", "deposition", "light-nitrate", "park-ramirez", "penicillin", "replay"]
    for name in list(catalogue)[:-1]:
        spelt_out = simulation.describe({"name": name, "settings": catalogue[name].settings})
        assert spelt_out == simulation.describe(simulator(name))
    description = simulation.describe(simulator("park-ramirez"))
    assert [(p.name, p.min, p.max) for p in description.parameters] == [(f"feed_{n}", 0, 2) for n in range(1, 6)]
    assert [(o.name, o.goal) for o in description.objectives] == [("protein", "maximize")]


@pytest.mark.parametrize(
    ("message", "field", "words"),
    [
        (simulator("park-ramires"), "simulator.name", "did you mean 'park-ramirez'"),
        (simulator("park-ramirez", stage=3), "simulator.settings.stage", "did you mean 'stages'"),
        (simulator("park-ramirez", stages=0), "simulator.settings.stages", "from 1 to 1,000"),
        (simulator("penicillin", stages=501), "simulator.settings.stages", "from 1 to 500"),
        (simulator("park-ramirez", stages=2.5), "simulator.settings.stages", "whole number"),
        (simulator("park-ramirez", stages="five"), "simulator.settings.stages", "'five'"),
        (simulator("park-ramirez", noise=math.nan), "simulator.settings.noise", "finite"),
        (simulator("park-ramirez", noise=-1), "simulator.settings.noise", "from 0 to 1"),
        (simulator("penicillin", variant="glucose"), "simulator.settings.variant", "'glucose-cost'"),
        (simulator("penicillin", time_limit=-1), "simulator.time_limit", "seconds"),
        (simulator("penicillin", time_limit=math.nan), "simulator.time_limit", "seconds"),
        (simulator("penicillin", {"columns": [{"name": "a"}]}), "simulator.table", "takes no table"),
        ({"name": "penicillin", "settings": [{"name": "noise"}]}, "simulator.settings.noise", "no value"),
        ({"name": "replay", "settings": [{"name": "goal", "text": ""}] * 2}, "simulator.settings.goal", "twice"),
    ],
)
def test_a_bad_simulator_is_refused(simulation, message, field, words):
    with pytest.raises(errors.InvalidArgument, match=words) as refusal:
        simulation.describe(message)
    assert refusal.value.field == field


@pytest.mark.parametrize(
    ("id", "parameters", "field"),
    [
        *((id, {"feed_1": 1}, "id") for id in ("", "../up", "Upper", "a\n", "a" * 64)),
        ("refused", {}, "parameters"),
        ("refused", {"feed_1": 1, "feed_2": 1}, "parameters"),
        *(("refused", {"feed_1": value}, "parameters.feed_1") for value in (2.001, -1, math.nan, "high")),
    ],
)
def test_a_bad_run_is_refused_and_not_started(simulation, id, parameters, field):
    before = [run.id for run in simulation.call("ListRuns").runs]
    with pytest.raises(errors.InvalidArgument) as refusal:
        simulation.start(simulator("park-ramirez", stages=1), parameters, id)
    assert refusal.value.field == field
    assert [run.id for run in simulation.call("ListRuns").runs] == before


@pytest.mark.parametrize("wait", [-1, 61, math.nan])
def test_a_bad_wait_is_refused(simulation, wait):
    with pytest.raises(errors.InvalidArgument, match="wait"):
        simulation.call("ListRuns", wait=wait)


def test_a_wait_stops_when_the_caller_hangs_up(tmp_path):
    server = workers.start(["simulation"], tmp_path)
    caller = Caller().connect(server.address)
    caller.call("ListRuns")
    began = time.monotonic()
    with pytest.raises(grpc.RpcError):
        caller.stub.ListRuns(pb.ListRunsRequest(wait=60), timeout=0.2)
    server.stop(60)  # joins every thread that still serves a call
    assert time.monotonic() - began < 30


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("servicer", {"scipy", "torch"}),
        ("supervisor", {"numpy", "grpc", "leadline"}),
        ("bioprocesses.park_ramirez", {"numpy", "grpc", "leadline"}),
    ],
)
def test_starting_imports_nothing_heavy(module, heavy):
    code = f"import sys, leadline_services.simulation.{module}; print(*sys.modules)"
    assert not heavy & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


@given(st.lists(st.integers(0, 80)).map(sorted))
def test_a_transcript_is_the_same_however_the_output_is_cut(cuts):
    output = b'one\r\n{"progress": 0.5}\n{"progress": x}\n {"results": {}}\r\n{"progress":7e-1}\nend'
    transcript = Transcript()
    for start, stop in zip([0, *cuts], [*cuts, None], strict=True):
        transcript.add_output(output[start:stop])
    transcript.close()
    assert (transcript.progress, transcript.final_line) == (0.7, b' {"results": {}}\r')
    assert transcript.log == b'one\r\n{"progress": x}\n {"results": {}}\r\nend\n'


@pytest.mark.parametrize("example", ["bioprocess", "light-nitrate", "penicillin"])
def test_each_example_names_a_simulator_that_runs_and_gives_what_it_describes(simulation, example):
    named = YAML().load(ROOT / "examples" / f"{example}.yaml")["simulator"]
    message = simulator(named["name"], **named["settings"])
    description = simulation.describe(message)
    measured = results(simulation.run(message, {p.name: p.max for p in description.parameters}))
    assert list(measured) == [description.objectives[0].name, *description.results]
