"""The examples of each client, the manual's commands for other languages, and the guard on the protos."""

import json
import os
import re
import shutil
import subprocess

import pytest

from tests.conformance.drivers import BUILD, ROOT, Refused, driver_for

EXAMPLES = {
    "typescript": ("example.js", ["node", BUILD / "typescript/node_modules/leadline/example.js"]),
    "cpp": ("example/oven.cc", [BUILD / "cpp/conformance/example/oven"]),
}


def make(*arguments):
    # --old-file: a test must not rebuild the environment that it runs in.
    command = ["make", "--old-file=setup", "--old-file=client-tools", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.mark.parametrize("language", EXAMPLES)
def test_the_example_in_the_readme_runs(language, server):
    file, command = EXAMPLES[language]
    source = (ROOT / "clients" / language / file).read_text()
    assert source in (ROOT / "clients" / language / "README.md").read_text()
    assert ".suggest(" in "".join(source.splitlines()[:10])
    output = subprocess.check_output([*command, server.address], text=True)
    assert 30 <= float(re.fullmatch(r"try (\S+)\nbest 63.2\n", output)[1]) <= 110


def test_typescript_reads_a_stream_and_refuses_text_as_a_result(server, name):
    with driver_for("typescript") as ask:
        ask("connect", address=server.address)
        parameters, objectives = [{"name": "x", "min": 0, "max": 1}], [{"name": "y", "goal": "minimize"}]
        ask("create", spec={"name": name, "parameters": parameters, "objectives": objectives})
        assert ask("first_event") == "created"
        with pytest.raises(Refused, match=r"InvalidArgument: results\.y: must be a number"):
            ask("report", id=1, results={"y": ""})


def test_grpcurl_runs_a_campaign_fits_a_gp_and_builds_a_shape(server, tmp_path):
    section = (ROOT / "docs/api.md").read_text().split("\n## A first campaign\n")[1].split("\n## ")[0]
    script = "".join(re.findall(r"(?s)```sh\n(.*?)```", section)).replace("localhost:7410", server.address)
    env = os.environ | {"PATH": f"{os.environ['PATH']}:{BUILD}/grpcurl/bin"}
    output = subprocess.check_output(["sh", "-eu", "-c", script], cwd=tmp_path, env=env, text=True)
    _, suggested, _, best, fit, shape = map(json.loads, re.findall(r"(?ms)^\{$.*?^\}$", output))

    assert best["leaders"][0]["trial"]["parameters"] == suggested["trials"][0]["parameters"]
    assert fit["predictions"][0]["estimates"][0]["mean"] == pytest.approx(2.5**2, abs=0.3)
    x, y = shape["outline"]["x"], shape["outline"]["y"]
    area = sum(x[index - 1] * y[index] - x[index] * y[index - 1] for index in range(len(x))) / 2
    assert area == pytest.approx(0.7854, abs=1e-3)  # of a circle of diameter 1


@pytest.mark.parametrize(("language", "declaration"), [("csharp", "partial class"), ("java", "final class")])
def test_stubs_for_another_language(language, declaration, tmp_path):
    assert make("stubs-for", f"FOR={language}", f"CLIENT_STUBS={tmp_path}").returncode == 0
    sources = [file.read_text() for file in tmp_path.rglob("*.*")]
    assert any(f"{declaration} SuggestTrialsRequest " in source for source in sources)


def test_a_plugin_adds_the_services(tmp_path):
    make("stubs-for", "FOR=ruby", f"PLUGIN={shutil.which('grpc_ruby_plugin')}", f"CLIENT_STUBS={tmp_path}")
    assert "rpc :SuggestTrials" in (tmp_path / "leadline/v1/coordinator_services_pb.rb").read_text()


def test_a_breaking_change_is_caught(tmp_path):
    protos = shutil.copytree(ROOT / "protos", tmp_path / "protos")
    assert make("breaking", f"PROTO_FOLDER={protos}").returncode == 0
    file = protos / "leadline/v1/campaign.proto"
    file.write_text(file.read_text().replace("int64 seed = 2;", "string seed = 2;"))
    checked = make("breaking", f"PROTO_FOLDER={protos}")
    assert checked.returncode != 0
    assert '"seed" on message "CampaignSpec" changed type' in checked.stdout
