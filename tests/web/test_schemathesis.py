"""No request made from the OpenAPI description gets a server error. LEADLINE_FUZZ=200 tries that many on each call."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import leadline
from tests.support.servers import LEADLINE, ServerProcess
from tests.web.browsing import url_of
from tests.web.test_guards import send

EXAMPLES = int(os.environ.get("LEADLINE_FUZZ", 4))
SHORT, LONG = ("--phases", "fuzzing", "--mode", "positive"), ("--phases", "coverage,fuzzing", "--mode", "all")
SPEC = {
    "strategy": "random",
    "parameters": [{"name": "x", "min": 0, "max": 1}, {"name": "c", "choices": ["a", "b"]}],
    "objectives": [{"name": "y", "goal": "maximize"}],
}
# Values that get a request past the first checks. A field in ALWAYS has no others in a valid request.
ALWAYS = {"campaign": ["fuzzed"], "requestId": [""], "pageToken": [""]}
OFTEN = {
    "name": ["x", "c", "y", "park-ramirez"],
    "text": ["a"],
    "family": [""],
    "goal": ["maximize"],
    "format": ["svg"],
}
OFTEN |= {"trialId": [1, 2, 3], "offerId": [1], "count": [2], "number": [0.5], "index": [0], "min": [0], "max": [1]}
TABLE = {"columns": [{"name": "x", "numbers": [0, 1, 2]}, {"name": "y", "numbers": [1, 3, 2]}]}
OFTEN |= {"spec": [{"name": "new", **SPEC}], "simulator": [{"name": "park-ramirez"}], "data": [TABLE]}


def with_real_values(description):
    for name, schema in description["components"]["schemas"].items():
        fields = schema.get("properties", {})
        if name == "Error" or name.endswith("Response") or not fields:
            continue
        schema["additionalProperties"] = False
        for key, field in fields.items():
            if key in ALWAYS:
                spared = name in ("DeleteCampaignRequest", "PauseCampaignRequest", "UpdateCampaignRequest")
                field["enum"] = [name] if spared and key == "campaign" else ALWAYS[key]
            elif key in OFTEN and field.get("type") != "array":
                fields[key] = {"anyOf": [{"enum": OFTEN[key]}, field]}
        if "campaign" in fields:
            schema["required"] = ["campaign"]
    description["paths"]["/v1/WatchEvents"]["post"]["parameters"][0] |= {"required": True, "schema": {"enum": [1]}}
    return description


@pytest.mark.timeout(300 + 20 * EXAMPLES)
def test_schemathesis_finds_no_server_error(tmp_path):
    with ServerProcess(tmp_path / "data") as server, leadline.connect(server.address) as client:
        for name in ("DeleteCampaignRequest", "PauseCampaignRequest", "UpdateCampaignRequest", "fuzzed"):
            campaign = client.create({"name": name, **SPEC})
        for trial in campaign.suggest(5)[2:]:
            campaign.report(trial.id, {"y": trial.parameters["x"]})
        campaign.alternatives(2)
        url, before = url_of(server), len(campaign.events())
        description = with_real_values(json.loads(send(url, "/openapi.json", method="GET")[1]))
        (tmp_path / "openapi.json").write_text(json.dumps(description))
        command = [Path(LEADLINE).with_name("schemathesis"), "run", "openapi.json", "--url", url, "--no-shrink"]
        command += [
            "--checks",
            "not_a_server_error,content_type_conformance,response_schema_conformance",
            "--seed",
            "1",
        ]
        command += ["--max-examples", str(EXAMPLES), "--suppress-health-check", "all", "--request-timeout", "120"]
        command += ["--generation-database", "none", *(LONG if "LEADLINE_FUZZ" in os.environ else SHORT)]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        print(run.stdout)
        assert run.returncode == 0, run.stderr
        assert len(campaign.events()) > before  # so requests did reach the campaign
    assert "crashed" not in server.log.read_text()
