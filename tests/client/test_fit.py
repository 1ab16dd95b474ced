"""Regression on a table, against exact solutions."""

import csv
from pathlib import Path

import numpy as np
import pytest

from leadline import InvalidArgument

EXAMPLES = Path(__file__).parents[2] / "examples"
T = np.linspace(0.2, 2, 12)
Y = np.exp(-0.8 * T) + np.random.default_rng(0).normal(0, 0.003, len(T))
DECAY = {"equations": ["d(y, t) == -k * y"], "unknowns": [{"name": "k", "min": 0.05, "max": 10}]}


def test_rate_constants_and_an_unmeasured_product_come_from_a_csv(cli):
    fit = cli.json(f"fit {EXAMPLES}/kinetics.csv {EXAMPLES}/kinetics.yaml --predictions out.csv --picture fit.png")
    constants = {name: each["value"] for name, each in fit["physics"]["constants"].items()}
    assert constants == pytest.approx({"k1": 0.7, "k2": 0.25}, rel=0.1)
    *_, last = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert float(last["t"]) == 12
    assert float(last["C"]) == pytest.approx(1 - (0.7 * np.exp(-3) - 0.25 * np.exp(-8.4)) / 0.45, abs=0.04)
    assert Path("fit.png").read_bytes().startswith(b"\x89PNG")


def test_roles_and_ranges_are_inferred(client):
    data = {"Run": range(12), "Y": Y, "t": T, "remark": ["cloudy", *[None] * 11], "bath": [20] * 12}
    fit = client.fit(data, DECAY | {"equations": [*DECAY["equations"], "at(y, t == 0) == 1"]}, at=[{"t": 3}])
    assert (fit.parameters, fit.results, len(fit.notes)) == ([{"name": "t", "min": 0, "max": 3}], ["y"], 3)
    assert fit.predictions[0]["y"].mean == pytest.approx(np.exp(-2.4), abs=0.01)
    assert fit.physics.constants["k"].lower < fit.physics.constants["k"].value < fit.physics.constants["k"].upper


def test_without_physics_the_last_column_is_mapped_over_what_matters(client):
    a, idle, b = np.random.default_rng(0).random((3, 30))
    data = {"a": a, "idle": idle, "$b$": b, "kind": ["p", "q"] * 15, "y": a + b**2}
    fit = client.fit(data, picture="svg")
    assert fit.physics is None
    assert "last column" in fit.notes[0]
    assert len({setting["idle"] for setting in fit.settings}) == 1
    exact = [setting["a"] + setting["$b$"] ** 2 for setting in fit.settings]
    assert [each["y"].mean for each in fit.predictions] == pytest.approx(exact, abs=0.05)
    assert b"<svg" in fit.picture
    assert len(client.fit(data, along="kind", picture="png").settings) == 2


def test_an_export_is_fitted_as_its_campaign_would(client, name):
    parameters, objectives = [{"name": "t", "min": 0, "max": 3}], [{"name": "y", "goal": "minimize"}]
    campaign = client.create({"name": name, "parameters": parameters, "objectives": objectives})
    for t in (0.5, 1, 2):
        campaign.add({"t": t}, {"y": t}, labels={"shelf": 2 * t})
    campaign.add({"t": 2.5}, {"y": 2.7}, actual={"t": 2.7})
    campaign.exclude(campaign.add({"t": 3}, {"y": 99}).id)
    campaign.add({"t": 0})
    campaign.export_csv("all.csv")
    fit = client.fit("all.csv")
    assert fit.parameters == [{"name": "t", "min": 0.5, "max": 2.7}]
    assert fit.assessments["y"].measured == [0.5, 1, 2, 2.7]


def test_a_contradicted_equation_is_named(cli):
    Path("data.csv").write_text(
        "Decay\nt;y\n" + "".join(f"{t:.4f};{y:.4f}\n" for t, y in zip(T, Y, strict=True)).replace(".", ",")
    )
    Path("at.csv").write_text("T\n1\n")
    shown = cli("fit data.csv --equation 'd(y, t) == k * y' --unknown k=1..5 --at at.csv --no-draw").stdout
    assert "WARNING: the data contradict d(y, t) == k * y" in shown
    assert "lower:y" in shown


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"physics": {"equations": ["d(y * z, t) == 0"]}}, "which of"),
        ({"physics": {"equations": ["d(y, t) == q"]}}, r"physics.equations\[0\]"),
        ({"results": "yy"}, "yy"),
        ({"at": [{"s": 1}]}, "at: has no column"),
        ({"ranges": {"t": (2, 1)}}, "larger max"),
        ({"along": "s"}, "along"),
        ({"data": {"t": [1, None, 3], "y": [1, 2, 3]}}, "row 2"),
        ({"data": {"t": [1, 2], "y": [1, 2, 3]}}, "lengths"),
        ({"data": {}}, "no rows"),
    ],
)
def test_bad_input_is_refused_with_its_cause(client, given, message):
    with pytest.raises(InvalidArgument, match=message):
        client.fit(**{"data": {"t": T, "y": Y}} | given)


def test_assess_shows_the_physics(client, cli, name):
    parameters, objectives = [{"name": "t", "min": 0, "max": 3}], [{"name": "y", "goal": "minimize"}]
    campaign = client.create({"name": name, "parameters": parameters, "objectives": objectives, "physics": DECAY})
    for t, y in zip(T, Y, strict=True):
        campaign.add({"t": t}, {"y": y})
    assert "d(y, t) == -k * y" in cli(f"assess {name}").stdout
    assert cli.json(f"assess {name}")["y"]["findings"]["physics"]["constants"]["k"]["value"] == pytest.approx(
        0.8, rel=0.05
    )


def test_equations_name_columns_without_their_units(client):
    data = {"t (min)": T, "y [M]": Y, "sd:y [M]": [0.003] * len(T)}
    fit = client.fit(data, DECAY, at={"t (min)": [1]})
    assert fit.results == ["y"]
    assert fit.predictions[0]["y"].mean == pytest.approx(np.exp(-0.8), abs=0.01)
    with pytest.raises(InvalidArgument, match="is not in 'min'"):
        client.fit(data, DECAY, at={"t (s)": [60]})


def test_a_known_constant_is_used_and_no_column_is_taken_for_it(client):
    physics = {"equations": ["d(y, t) == -k * y", "at(y, t == 0) == 1"], "constants": {"k": 0.8}}
    fit = client.fit({"t (min)": T[:3], "y": Y[:3]}, physics, at={"t (min)": [2]})
    assert fit.predictions[0]["y"].mean == pytest.approx(np.exp(-1.6), abs=0.01)
