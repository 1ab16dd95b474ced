"""The HTTP API: its manual, its streams, its description, and what it makes of odd JSON."""

import base64
import json
import re
import subprocess
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from leadline import errors, json_input
from leadline.v1 import coordinator_pb2 as api
from leadline_services.coordinator import backups
from leadline_services.coordinator.servicer import SERVICE
from leadline_services.coordinator.web import gateway
from tests.web.test_guards import JSON, send


def call(url, method, **fields):
    status, body, _ = send(url, f"/v1/{method}", json.dumps(fields))
    assert status == 200, body
    return [json.loads(line) for line in body.splitlines()]


@pytest.fixture
def campaign(client, name):
    space = {"parameters": [{"name": "x", "min": 0, "max": 1}], "objectives": [{"name": "y", "goal": "maximize"}]}
    return client.create({"name": name, "strategy": "random", **space})


def test_the_curl_lines_of_the_manual_work(url, client, tmp_path):
    page = (Path(__file__).parents[2] / "docs/http.md").read_text(encoding="utf-8")
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", page.replace("http://127.0.0.1:7411/", url))
    assert len(blocks[0].splitlines()) <= 10
    said = subprocess.check_output(["sh", "-ec", "".join(blocks)], cwd=tmp_path, text=True)
    assert '"error"' not in said
    assert [trial.state for trial in client.campaign("kiln").trials()] == ["completed", "lost"]
    assert json.loads((tmp_path / "openapi.json").read_text())["openapi"]
    client.delete("kiln")


def test_the_description_has_every_call_and_the_protos_comments(url):
    described = json.loads(send(url, "/openapi.json", method="GET")[1])
    assert set(described["paths"]) == {f"/v1/{name}" for name in SERVICE.methods_by_name}
    assert all(path["post"]["description"] for path in described["paths"].values())
    schemas = described["components"]["schemas"]
    assert schemas["SuggestTrialsRequest"]["properties"]["count"]["description"] == "At most 1,000. 0 means 1."
    assert "TRIAL_STATE_LOST: Not the design's fault" in schemas["TrialState"]["description"]


def test_zeros_are_shown_and_a_missing_measurement_is_not(url, campaign):
    trial = {"parameters": {"name": "x", "number": 0}, "results": {"name": "y", "value": 0}}  # lists of one
    ((added,),) = (answer["trials"] for answer in call(url, "AddTrials", campaign=campaign.name, trials=trial))
    assert (added["parameters"], added["results"]) == ([trial["parameters"]], [trial["results"]])
    assert (added["excluded"], added["labels"], added["reason"]) == (False, [], "")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('{"reports": [{"results": [{"value": true}]}]}', r"reports\[0\].results\[0\].value: must be a number"),
        ('{"reports": [{"state": true}]}', "state: must be text"),
        ('{"reports": [{"state": "lost"}]}', r"reports\[0\].state: is 'lost'; use one of TRIAL_STATE_PENDING, "),
        ('{"reports": [{"state": 2.5}]}', "state: is '2.5'"),
        ('{"reports": [[]]}', "JSON object"),
        ('{"reports": [{"trialID": 1}]}', "did you mean 'trialId'"),
        ('{"requestId": "a", "request_id": "b"}', "given again"),
        ('{"campaign": "a", "campaign": "b"}', "twice"),
        ('{"reports": [{"state": "\\ud800"}]}', "surrogate"),
        ('{"\\ud800": 1}', "unknown key"),
        ('{"reports": [{"trialId": 1e999}]}', "ReportTrialsRequest"),
    ],
)
def test_json_that_could_be_misread_is_refused(body, words):
    with pytest.raises(errors.InvalidArgument, match=words):
        json_input.read(body, api.ReportTrialsRequest())


def test_a_backup_comes_whole_or_in_lines_and_restores(url, client, campaign):
    trials = campaign.suggest(2)
    (whole,) = call(url, "GetBackup", campaigns=[campaign.name])
    (part,) = call(url, "BackUpCampaigns", campaigns=[campaign.name])
    for file in (whole["backup"], part["part"]):
        assert base64.b64decode(file).startswith(b"\x1f\x8b")
        client.delete(campaign.name)
        assert call(url, "RestoreCampaigns", part=file) == [{"campaigns": [campaign.name]}]
        assert client.campaign(campaign.name).trials() == trials


def test_a_backup_too_large_for_one_piece_is_refused():
    parts = SimpleNamespace(back_up=lambda _: (api.BackUpCampaignsResponse(part=bytes(2**20)) for _ in range(33)))
    with pytest.raises(errors.ResourceExhausted, match="32 MiB"):
        backups.Backups.whole(parts, api.GetBackupRequest())


def test_a_watch_ends_in_time(url, campaign):
    (created,) = call(url, "WatchEvents?seconds=1", campaign=campaign.name)
    assert created["event"]["kind"] == "created"
    assert send(url, "/v1/WatchEvents?seconds=ever", "{}")[0] == 400


def test_watches_are_live_and_bounded_and_say_why_they_end(url, client, campaign):
    body = json.dumps({"campaign": campaign.name})
    with ExitStack() as stack:
        streams = []
        for _ in range(gateway.STREAMS):
            connection = stack.enter_context(closing(HTTPConnection(urlsplit(url).netloc, timeout=60)))
            connection.request("POST", "/v1/WatchEvents?seconds=60", body, JSON)
            streams.append(connection.getresponse())
        status, _, headers = send(url, "/v1/WatchEvents", body)
        assert (status, headers["Retry-After"]) == (429, "1")
        campaign.pause()
        assert [json.loads(streams[0].readline())["event"]["kind"] for _ in range(2)] == ["created", "paused"]
        client.delete(campaign.name)
        assert {json.loads(stream.read().splitlines()[-1])["error"]["status"] for stream in streams} == {"NOT_FOUND"}
    assert send(url, "/v1/WatchEvents", body)[0] == 404
