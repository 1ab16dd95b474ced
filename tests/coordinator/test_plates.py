"""Suggestions under constraints, from candidates, and with fixed or shared values."""

import pytest

from leadline import NewTrial, errors
from tests.support.calls import refused, spec

GRID = [{"name": "heat", "values": [30, 60]}, {"name": "base", "choices": ["a", "b"]}]


def test_a_plate_shares_one_temperature_that_the_optimiser_chooses(client, name):
    parameters = [{"name": "heat", "min": 30, "max": 110, "step": 5, "shared": True}, {"name": "x", "min": 0, "max": 1}]
    campaign = client.create(spec(name, strategy="default", parameters=parameters))
    old = [(heat, x) for heat in (30, 50, 70, 90, 110) for x in (0.1, 0.4, 0.9)]
    campaign.add_many(NewTrial({"heat": t, "x": x}, {"y": -(((t - 80) / 40) ** 2) - (x - 0.6) ** 2}) for t, x in old)
    plate = campaign.suggest(24)
    (heat,) = {trial.parameters["heat"] for trial in plate}
    assert 70 <= heat <= 90
    assert len({trial.parameters["x"] for trial in plate}) == 24


def test_running_out_under_a_shared_value_does_not_end_the_campaign(client, name):
    campaign = client.create(spec(name, parameters=[GRID[0] | {"shared": True}, GRID[1]]))
    for _ in range(2):
        plate = campaign.suggest(3)
        assert (len(plate), plate.shortfall) == (2, "shared")
        for trial in plate:
            campaign.report(trial.id, {"y": 1})
        assert campaign.status().state == "active"
    assert (campaign.suggest().shortfall, campaign.status().state) == ("exhausted", "finished")


def test_running_out_under_a_fixed_value_does_not_end_the_campaign(client, name):
    campaign = client.create(spec(name, parameters=GRID))
    plate = campaign.suggest(3, fixed={"base": "b"})
    assert ([trial.parameters["base"] for trial in plate], plate.shortfall) == (["b", "b"], "fixed")
    for trial in plate:
        campaign.report(trial.id, {"y": 1})
    assert (campaign.suggest(fixed={"base": "b"}), campaign.status().state) == ([], "active")
    with refused(errors.InvalidArgument, "fixed.heat", "one of 30, 60"):
        campaign.suggest(fixed={"heat": 45})


@pytest.mark.parametrize("strategy", ["random", "default"])
def test_only_candidates_that_keep_the_constraints_are_suggested(client, name, strategy):
    parameters, listed = [{"name": "x", "min": 0, "max": 1, "step": 0.1}], [{"x": 0.1 * n} for n in (1, 3, 9)]
    campaign = client.create(
        spec(name, strategy=strategy, parameters=parameters, candidates=listed, constraints=["x < 0.5"])
    )
    trials = campaign.suggest(5)
    assert (sorted(trial.parameters["x"] for trial in trials), trials.shortfall) == ([0.1, 0.3], "exhausted")


def test_a_trial_to_run_keeps_the_constraints_but_an_old_result_need_not(client, name):
    campaign = client.create(spec(name, constraints=["x <= 0.5"]))
    with refused(errors.InvalidArgument, "parameters", "x <= 0.5"):
        campaign.add({"x": 0.7})
    old = campaign.add({"x": 0.7}, {"y": 1})
    with refused(errors.InvalidArgument, "trial.parameters", "x <= 0.5"):
        campaign.repeat(old.id)
    assert campaign.best() is None


def test_what_was_planned_failed_or_excluded_is_not_suggested_again(client, name):
    campaign = client.create(spec(name, strategy="default", parameters=[{"name": "x", "values": list(range(6))}]))
    campaign.add_many(NewTrial({"x": x}, {"y": x}, actual={"x": x + 0.1}) for x in range(3))
    campaign.add({"x": 3}, state="failed", actual={"x": 3.2})
    campaign.exclude(campaign.add({"x": 4}, {"y": 1}).id)
    assert [trial.parameters for trial in campaign.suggest(6)] == [{"x": 5}]


@pytest.mark.parametrize("measured", ["y", "z"])
def test_suggestions_go_on_while_a_decisive_result_has_no_measurement(client, name, measured):
    campaign = client.create(spec(name, strategy="default", constraints=["z <= 1"]))
    campaign.add_many(NewTrial({"x": n / 11}, {measured: n / 5}) for n in range(12))
    assert len(campaign.suggest(2)) == 2


def test_suggestions_use_a_corrected_value_and_the_history_shows_both(client, name):
    campaign = client.create(spec(name, strategy="default"))
    campaign.add({"x": 0.1}, {"y": 820})
    campaign.add_many(NewTrial({"x": n / 9}, {"y": 100 - 50 * (n / 9 - 0.7) ** 2}) for n in range(10))
    campaign.abandon(campaign.suggest()[0].id)
    campaign.correct(1, {"y": 82.0})
    assert campaign.suggest()[0].parameters["x"] == pytest.approx(0.7, abs=0.1)
    assert [event.results for event in campaign.record(1).history] == [{"y": 820}, {"y": 82}]
