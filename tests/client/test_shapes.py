"""Outlines from files, and pictures of runs and trials."""

from dataclasses import replace
from pathlib import Path

import pytest

import leadline
from leadline.sheets import outlines

BRIEF = {"resolution": "draft", "duration": 0.5}
FOIL = [(1, 0), (0.5, 0.25), (0, 0), (0.5, -0.125), (1, 0)]
SELIG = "NACA 0012\n 1.0  0.0\n 0.5  0.25\n 0.0  0.0\n 0.5 -.125\n 1.0  0.0\n"


def read(text):
    Path("foil.dat").write_text(text, encoding="utf-8")
    x, y = outlines.read(Path("foil.dat")).columns
    return list(zip(x.numbers, y.numbers, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        SELIG,
        "Lednicer\n 3. 3.\n\n0 0\n0.5 0.25\n1 0\n\n0 0\n0.5 -0.125\n1 0\n",
        "\ufeffMy foil;\r\nX (mm);Y (mm)\r\n1;0\r\n0,5;0,25\r\n;\r\n0;0\r\n0,5;-0,125\r\n1;0\r\n",
        ",y,x\n0,0,1\n1,0.25,0.5\n2,0,0\n3,-0.125,0.5\n4,0,1\n",
        "# by hand\n1, 0\n0.5, 0.25\n0, 0\n0.5, -0.125\n1, 0\n",
    ],
)
def test_an_outline_is_read_as_people_save_it(text):
    assert read(text) == FOIL


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0 0\n1 o\n1 1\n0 1", "line 2"),
        ("0,0,1,5\n0,5,2,5\n1,5,0,0", "line 1"),
        ("", "at least 3"),
        ("x,y\n#DIV/0!,0\n0,0\n1,1\n0,1", "line 2"),
    ],
)
def test_a_bad_outline_is_refused(text, words):
    with pytest.raises(leadline.InvalidArgument, match=words):
        read(text)


def test_simulate_reads_a_file_and_draws_without_replacing_one(cli):
    Path("foil.dat").write_text(SELIG)
    Path("deposition.png").write_text("mine")
    assert "deposition_rate" in cli("simulate deposition shape=foil.dat resolution=draft duration=0.5").stdout
    assert Path("deposition.png").read_text() == "mine"
    assert Path("deposition-2.png").read_bytes().startswith(b"\x89PNG")


def test_a_trial_keeps_its_details_and_is_drawn(client, cli, name):
    simulator = {"name": "deposition", "settings": BRIEF | {"shape": "ellipse"}}
    campaign = client.create({"name": name, "strategy": "random", "simulator": simulator, "budget": 1})
    assert campaign.wait(200).completed == 3  # with its check and the circle
    shares = []
    run = client.simulate(**simulator, parameters=campaign.trial(1).parameters, progress=shares.append)
    assert shares[-1] == 1
    assert campaign.details(1)["fields"] == run.details["fields"]
    cli(f"picture {name} 1 --picture trial.svg")
    assert f"{name}, trial 1" in Path("trial.svg").read_text()
    with pytest.raises(leadline.FailedPrecondition, match="no fields"):
        client.picture(replace(run, details=run.details | {"body": 3}))
    client.delete(name)


def test_a_circle_makes_no_campaign_and_an_experiment_no_picture(client, campaign):
    with pytest.raises(leadline.InvalidArgument, match="nothing to optimise"):
        client.create({"name": "circle", "simulator": {"name": "deposition"}, "budget": 1})
    with pytest.raises(leadline.FailedPrecondition, match="no fields"):
        campaign.picture(campaign.suggest()[0].id)
