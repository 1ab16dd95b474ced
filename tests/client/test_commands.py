"""Each command's answer, errors and exit status."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import leadline
from tests.support.servers import LEADLINE

SETTING = "temperature=60 loading=1.5 ligand=xphos"


def test_commands_take_trials_through_their_whole_life(cli, spec, name):
    Path("c.json").write_text(json.dumps(spec))
    assert f"{name} is active" in cli("create c.json").stdout
    assert cli.json(f"best {name}") is None
    assert [trial["id"] for trial in cli.json(f"suggest {name} -n 4 --label plate=7")] == [1, 2, 3, 4]
    cli(f"report {name} 1 yield=63.2 impurity=0.8")
    cli(f"fail {name} 2 --reason clogged")
    cli(f"lose {name} 3")
    cli(f"abandon {name} 4")
    cli(f"repeat {name} 3")
    cli(f"add {name} {SETTING} yield=-4")
    cli(f"label {name} 1 2 well=A1 plate=")
    cli(f"correct {name} 1 yield=36.2 impurity=")

    trials = cli.json(f"trials {name}")
    assert [trial["state"] for trial in trials] == ["completed", "failed", "lost", "abandoned", "pending", "completed"]
    assert (trials[0]["results"], trials[0]["labels"]) == ({"yield": 36.2}, {"well": "A1"})
    assert trials[4]["parameters"] == trials[2]["parameters"]
    assert cli.json(f"trials {name} --state lost --label plate=7") == [trials[2]]
    assert cli.json(f"best {name}") == trials[0] | {
        "estimates": {},
        "luckiest": trials[0],
        "check": None,
        "baseline": None,
    }
    assert "yield=63.2" in cli(f"show {name} 1").stdout
    assert "trial 2 failed  clogged" in cli(f"events {name}").stdout
    assert "1 pending, 2 completed, 1 failed, 1 lost, 1 abandoned" in cli(f"status {name}").stdout
    assert name in cli("list").stdout
    assert len(cli(f"export {name}").stdout.splitlines()) == 7


def test_a_typed_name_may_have_any_letter_case(cli, client, spec, name):
    campaign = client.create(spec | {"objectives": [{"name": "Yield", "goal": "maximize"}]})
    cli(f"suggest {name} -n 2 --fix Temperature=80")
    assert "'Yield' is given twice" in cli(f"report {name} 1 yield=1 Yield=2", status=1).stderr
    cli(f"report {name} 1 yield=63.2 --sd YIELD=2")
    cli(f"fail {name} 2 --actual TEMPERATURE=95")
    reported, failed = campaign.trials()
    assert (reported.parameters["temperature"], reported.results, reported.sds) == (80, {"Yield": 63.2}, {"Yield": 2})
    assert (failed.state, failed.actual) == ("failed", {"temperature": 95})


def test_a_table_has_aligned_columns_with_units(cli, campaign):
    assert cli(f"add {campaign.name} {SETTING} yield=63.23456789012").stdout.splitlines() == [
        "trial  state      temperature (°C)  loading  ligand    yield",
        "    1  completed                60      1.5  XPhos   63.2346",
    ]


def test_users_text_cannot_steer_the_terminal(cli, campaign):
    shown = cli(f"add {campaign.name} {SETTING} --state failed --reason '\x1b[2J[bold]x'").stdout
    assert r"\x1b[2J[bold]x" in shown


def test_a_paused_campaign_suggests_nothing_until_resumed(cli, campaign):
    cli(f"pause {campaign.name} --reason maintenance")
    assert "paused" in cli(f"suggest {campaign.name}", status=1).stderr
    cli(f"resume {campaign.name}")
    again = f"suggest {campaign.name} --request-id {campaign.name}"
    assert cli.json(again) == cli.json(again) == cli.json(f"trials {campaign.name}")


def test_deleting_asks_first(cli, campaign):
    cli(f"delete {campaign.name}", typed="\n", status=1)
    cli(f"status {campaign.name}")
    cli(f"delete {campaign.name}", typed="y\n")
    cli(f"status {campaign.name}", status=1)


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("report {} 9 yield=1", 1, "no trial 9"),
        ("report {} 1 yeild=1", 1, "did you mean 'yield'"),
        ("report {} 1 yield=6,3", 1, "yield: is the text '6,3'; give a number"),
        ("report {} 1 63", 1, "NAME=VALUE"),
        ("report {}", 1, "give either"),
        ("trials {} --state pendng", 1, "did you mean 'pending'"),
        ("import {} missing.csv", 1, "missing.csv: cannot be read"),
        ("export {} nowhere/all.csv", 1, "cannot be written"),
        ("best {} --server localhost:1 --data here", 1, "not both"),
        ("simulators --config own.yaml", 1, "give it to `leadline serve`"),
        ("serve --port 0 --config own.yaml --simulation 127.0.0.1:1", 1, "give it to that service"),
        ("simulate park-ramires", 1, "did you mean 'park-ramirez'"),
        ("suggest {} -n 0", 2, "--count"),
    ],
)
def test_a_mistake_gets_its_cause_on_standard_error(cli, campaign, line, status, message):
    refused = cli(line.format(campaign.name), status=status)
    assert message in refused.stderr
    assert not refused.stdout


def test_a_simulation_agrees_with_the_same_trial_of_a_loop(cli, loop_spec):
    Path("loop.json").write_text(json.dumps(loop_spec))
    ran = cli("run loop.json")
    best = cli.json(f"best {loop_spec['name']}")
    assert "[4/4]" in ran.stderr
    assert ran.stdout.startswith(f"best: trial {best['id']}\n")
    words = " ".join(f"{name}={value}" for name, value in best["parameters"].items())
    assert cli.json(f"simulate park-ramirez stages=2 {words}")["results"] == best["results"]
    assert "stages=5" in cli("simulators").stdout


def test_own_simulators_run_without_a_server(cli):
    own = {"parameters": [{"name": "x", "min": 0, "max": 1}], "objectives": [{"name": "y", "goal": "maximize"}]}
    own["command"] = ["echo", '{"results": {"y": 7}}']
    Path("own.yaml").write_text(json.dumps({"simulators": {"seven": own}}))
    loop = {"name": "own", "strategy": "random", "simulator": {"name": "seven"}, "budget": 1}
    Path("loop.json").write_text(json.dumps(loop))
    assert cli.json("simulate seven x=1 --data data --config own.yaml")["results"] == {"y": 7}
    assert cli.json("run loop.json --data data --config own.yaml")["best"]["results"] == {"y": 7}
    with leadline.local("data", config="own.yaml") as client:
        campaign = client.campaign("own")
        campaign.update(budget=2)
        assert campaign.wait(30).completed == 2
        shutil.copy("own.yaml", "other.yaml")
        assert "another process" in cli("delete own --yes --data data --config other.yaml", status=1).stderr
        cli("delete own --yes --data data --config data/../own.yaml")
    assert "LEADLINE_CONFIG" not in os.environ


@pytest.mark.parametrize("line", ["status", "list", "best x", "export x", "events x", "create missing.yaml"])
def test_a_command_that_stores_nothing_makes_no_folder_and_no_file(cli, line):
    for folder in ("data", "."):
        cli(f"{line} --data {folder}", status=0 if line in ("status", "list") else 1)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("line", ["--help", "status --server {}"])
def test_quick_commands_import_nothing_heavy(server, line):
    command = [sys.executable, "-X", "importtime", LEADLINE, *line.format(server.address).split()]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {row.rpartition("|")[2].strip().partition(".")[0] for row in report.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "numpy", "sqlalchemy", "leadline_services"}


def test_assess_shows_the_sources_before_any_result(cli, client, campaign, spec):
    for at, trial in enumerate(campaign.suggest(6)):
        campaign.report(trial.id, {"yield": at})
    heir = client.create(spec | {"name": f"{campaign.name}-next", "transfer_from": [campaign.name]})
    shown = cli(f"assess {heir.name}").stdout
    assert "yield: learnt from 1 source" in shown
    assert campaign.name in shown
