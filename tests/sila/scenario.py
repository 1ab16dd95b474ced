"""`leadline sila`, as the sila2 library's own client sees it. test_sila.py runs these."""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from sila2.client import SilaClient
from sila2.framework import DefinedExecutionError, InvalidMetadata

import leadline
from leadline import errors
from leadline.sila import server as sila
from leadline_services.runtime import secret_files
from leadline_services.runtime.access import Access
from tests.support.servers import LEADLINE, ServerProcess


def spec(name, **more):
    parameters = [{"name": "heat", "min": 30, "max": 110}, {"name": "ligand", "choices": ["1", "Café"]}]
    objectives = [{"name": "yield", "goal": "maximize"}]
    return json.dumps({"name": name, "strategy": "random", "parameters": parameters, "objectives": objectives} | more)


@contextmanager
def running(*options, **variables):
    command = [LEADLINE, "sila", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | variables) as process:
        try:
            said = ""
            while not (ready := re.search(r"server (\S+) is listening on 127.0.0.1:(\d+)", said)):
                said += (line := process.stderr.readline())
                assert line, said
            yield SimpleNamespace(pid=process.pid, uuid=ready[1], port=int(ready[2]))
        finally:
            process.terminate()
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 0


@contextmanager
def refused(identifier, words=""):
    with pytest.raises(DefinedExecutionError, match=words or None) as error:
        yield
    assert error.value.identifier == identifier


@pytest.fixture(scope="module")
def front(server):
    with running("--server", server.address) as started:
        yield started


@pytest.fixture(scope="module")
def optimiser(front):
    return SilaClient("127.0.0.1", front.port, insecure=True).Optimiser


def test_a_campaign_runs_and_a_retry_counts_once(optimiser, server, name):
    assert optimiser.CreateCampaign(spec(name, budget=4), "").Campaign == name
    assert optimiser.GetBest(name).Best == []
    trials, shortfall = optimiser.SuggestTrials(name, 5, name)
    assert (len(trials), shortfall) == (4, "budget")
    assert optimiser.SuggestTrials(name, 5, name).Trials == trials
    for trial_id, value in ((1, 0.0), (2, 63.2), (2, 63.2)):
        assert (
            optimiser.ReportTrial(name, trial_id, [("yield", value)], f"{name}/{trial_id}").Trial.State == "completed"
        )
    assert optimiser.FailTrial(name, 3, "clogged", "").Trial.State == "failed"
    assert optimiser.LoseTrial(name, 4, "dropped", "").Trial.State == "lost"
    (best,) = optimiser.GetBest(name).Best
    assert (best.TrialId, best.Results) == (2, [("yield", 63.2)])
    with leadline.connect(server.address) as client:
        stored = client.campaign(name).trials()
    assert [dict(trial.Numbers + trial.Choices) for trial in trials] == [trial.parameters for trial in stored]


def test_errors_are_defined_and_a_spec_opens_no_file(optimiser, name, tmp_path):
    (tmp_path / "rows.csv").write_text("heat,ligand\n40,1\n")
    for bad in ("{", "[]", "{}", spec(name, candidates=str(tmp_path / "rows.csv"))):
        with refused("InvalidArgument"):
            optimiser.CreateCampaign(bad, "")
    with refused("NotFound", name):
        optimiser.GetBest(name)
    optimiser.CreateCampaign(spec(name), "")
    with refused("AlreadyExists"):
        optimiser.CreateCampaign(spec(name, budget=1), "")
    optimiser.SuggestTrials(name, 1, "")
    for results in ([("yield", 1.0), ("yield", 2.0)], [("yeild", 1.0)], [("yield", float("inf"))]):
        with refused("InvalidArgument"):
            optimiser.ReportTrial(name, 1, results, "")
    optimiser.ReportTrial(name, 1, [("yield", 1.0)], "")
    with refused("FailedPrecondition"):
        optimiser.FailTrial(name, 1, "", "")


def test_the_manuals_example_works(front, server, capsys):
    page = (Path(__file__).parents[2] / "docs/sila.md").read_text(encoding="utf-8")
    exec(re.search(r"(?s)```python sila_campaign.py\n(.*?)```", page)[1].replace("50052", str(front.port)), {})
    assert "63.2" in capsys.readouterr().out
    with leadline.connect(server.address) as client:
        client.delete("cure")


def test_it_keeps_to_loopback_and_to_its_uuid(front, server):
    process = psutil.Process(front.pid)
    assert not process.net_connections("udp")
    assert {each.laddr.ip.removeprefix("::ffff:") for each in process.net_connections()} == {"127.0.0.1"}
    with sila.serving(server.address, None, "127.0.0.1", 0, Access(), None) as (_, identity):
        assert str(identity) == front.uuid
    with pytest.raises(errors.FailedPrecondition, match="cannot listen"):
        sila.serving(server.address, None, "127.0.0.1", front.port, Access(), None).__enter__()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "lab.test"])
@pytest.mark.parametrize(("tls", "tokens"), [(None, False), (None, True), (("cert", "key"), False)])
def test_beyond_loopback_needs_both_tls_and_tokens(monkeypatch, host, tls, tokens):
    monkeypatch.setattr(sila, "Callers", lambda *_: SimpleNamespace(need_tokens=tokens))
    monkeypatch.setattr(sila, "_server", None)  # so that nothing could listen
    with pytest.raises(errors.FailedPrecondition, match="beyond loopback"):
        sila.serving("", None, host, 0, Access(tls), None).__enter__()


def test_callers_have_their_own_tokens_rights_and_no_more(tmp_path, name):
    secret_files.write(tmp_path, ())
    read, write = ((tmp_path / f"{role}-token").read_text() for role in ("read", "write"))
    tls = ("--tls-cert", tmp_path / "tls.crt", "--tls-key", tmp_path / "tls.key")
    with (
        ServerProcess(tmp_path / "data", "coordinator", *tls, "--tokens", tmp_path / "tokens") as server,
        running("--server", server.address, *tls, "--tls-ca", tmp_path / "ca.crt", LEADLINE_TOKEN=write) as front,
    ):
        client = SilaClient("127.0.0.1", front.port, root_certs=(tmp_path / "ca.crt").read_bytes())

        def create(token):
            client.Optimiser.CreateCampaign(spec(name), "", metadata=[client.AuthorizationService.AccessToken(token)])

        with pytest.raises(InvalidMetadata):
            client.Optimiser.CreateCampaign(spec(name), "")
        for token in ("", "wrong" * 5, "two words"):
            with refused("InvalidAccessToken"):
                create(token)
        with refused("PermissionDenied"):
            create(read)
        create(write)
        assert client.Optimiser.GetBest(name, metadata=[client.AuthorizationService.AccessToken(read)]).Best == []
        server.stop()
        del server._arguments[-2:]
        server.start()
        with refused("Unavailable", "no longer checks tokens"):
            create("wrong" * 5)
