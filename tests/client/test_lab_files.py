"""Descriptors, candidates, actual values, sds and exclusions in files, and the commands that go with them."""

import json
from pathlib import Path

import pytest

from leadline import errors
from tests.support.calls import refused

SETTING = {"temperature": 60, "loading": 2.0, "ligand": "XPhos"}


def saved(spec, **files):
    """The campaign's file, in a folder of its own with its CSVs."""
    Path("lab").mkdir(exist_ok=True)
    for name, text in files.items():
        Path("lab", f"{name}.csv").write_text(text, encoding="utf-8")
    Path("lab/campaign.json").write_text(json.dumps(spec))
    return "lab/campaign.json"


@pytest.mark.parametrize(
    "text",
    [
        "id,name,note,angle,charge\n1,SPhos,ok,1.5,\n2,other,ok,9,9\n3,Café,ok,2.5,NaN\n4,XPhos,ok,3,-1\n",
        "\ufeffLigands\n\nid;name;angle;charge\n4;xphos;3;-1\n1;SPHOS;1,5;NA\n3;Café;2,5;\n",
    ],
)
def test_descriptors_are_read_from_the_rows_of_the_choices(client, spec, text):
    spec["parameters"][2]["descriptors"] = "ligands.csv"
    campaign = client.create(saved(spec, ligands=text))
    described = {each["name"]: each["values"] for each in campaign.spec["parameters"][2]["descriptors"]}
    assert described == {"id": [4, 1, 3], "angle": [3, 1.5, 2.5], "charge": [-1, None, None]}
    assert client.create("lab/campaign.json").uid == client.create(campaign.spec).uid == campaign.uid


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("name,angle\nXPhos,1\nSPhos,2\n", "no row for 'Café'"),
        ("name,angle\nXPhos,1\nSPhos,2\nCafé,3\nXPhos,4\n", "also on line 2"),
        ("name,note\nXPhos,a\nSPhos,b\nCafé,c\n", "no column of numbers"),
        ("name,angle\nXPhos,1\nSPhos,2\nCafé,3 deg\n", "line 4, angle"),
        ("name,angle,homo\nXPhos,1,(0.2)\nSPhos,2,(0.3)\nCafé,3,0.1-\n", "line 2, homo"),
    ],
)
def test_faulty_descriptors_are_refused(client, spec, text, saying):
    spec["parameters"][2]["descriptors"] = "ligands.csv"
    with pytest.raises(errors.InvalidArgument, match=saying):
        client.create(saved(spec, ligands=text))


def test_candidates_are_read_from_a_csv_or_a_list(client, spec):
    campaign = client.create(
        saved(spec | {"candidates": "rows.csv"}, rows="Ligand;loading;temperature;cost\nxphos;2,0;60;?\n")
    )
    assert campaign.update(candidates=[SETTING]) == []
    assert [trial.parameters for trial in campaign.suggest(2)] == [SETTING]
    with refused(errors.InvalidArgument, "candidates[1]", "'ligand'"):
        campaign.update(candidates=[SETTING, {"temperature": 60, "loading": 1}])
    with pytest.raises(errors.InvalidArgument, match="line 2, loading: is empty"):
        campaign.update(saved(spec | {"candidates": "rows.csv"}, rows="ligand,loading,temperature\nXPhos,,60\n"))


def test_a_plate_takes_actual_values_and_sds_and_an_export_carries_them(client, campaign, spec):
    campaign.add(SETTING)
    plate = Path("plate.csv")
    plate.write_text("trial,yield,impurity,SD:yield,actual: loading,actual:ligand\n1,63.2,,1.5,2.13,sphos\n")
    (trial,) = campaign.import_csv(plate).reported
    assert (trial.results, trial.sds, trial.actual) == (
        {"yield": 63.2},
        {"yield": 1.5},
        {"loading": 2.13, "ligand": "SPhos"},
    )
    assert campaign.import_csv(plate).known == 1
    plate.write_text("trial,yield,actual:loading\n1,63.2,2.31\n")
    with pytest.raises(errors.FailedPrecondition, match=r"line 2, actual.loading.*--correct"):
        campaign.import_csv(plate)
    campaign.exclude(1, "cloudy: see notes")
    campaign.export_csv("all.csv")
    other = client.create(spec | {"name": f"{campaign.name}-copy"})
    (copy,) = other.import_csv("all.csv").added
    assert (copy.sds, copy.actual, copy.exclusion_reason) == (trial.sds, trial.actual, "cloudy: see notes")
    assert (other.import_csv("all.csv").known, other.best()) == (1, None)


def test_a_changed_file_points_to_update(cli, spec):
    name = spec["name"]
    cli(f"create {saved(spec)}")
    assert "no results have been reported" in cli(f"best {name}").stdout
    changed = saved(spec | {"budget": 9})
    assert "budget from unset to 9; apply that with `leadline update" in cli(f"create {changed}", status=1).stderr
    assert "changed: budget from unset to 9" in cli(f"update {changed}").stdout
    assert cli.json(f"create {changed}")["revision"] == 2
    assert cli.json(f"suggest {name} --fix ligand=sphos")[0]["parameters"]["ligand"] == "SPhos"
    reported = cli.json(f"report {name} 1 yield=3 --sd yield=0.5 --actual loading=2.13")
    assert (reported["sds"], reported["actual"]) == ({"yield": 0.5}, {"loading": 2.13})
    assert "completed, excluded" in cli(f"exclude {name} 1").stdout
    assert cli.json(f"pareto {name}") == []
    cli(f"include {name} 1")
    assert cli.json(f"best {name}")["luckiest"]["id"] == 1
