import random

import pytest

import leadline
from leadline import NewTrial, errors
from tests.support.calls import refused, spec
from tests.support.servers import ServerProcess


def hill(x):
    return 10 - 40 * (x - 0.3) ** 2


def noisy_hill(campaign):
    """The last trial is far from the top, and has the highest measurement."""
    noise = random.Random(1)
    campaign.add_many(NewTrial({"x": n / 79}, {"y": hill(n / 79) + noise.gauss(0, 1.5)}) for n in range(80))
    return campaign.add({"x": 0.52}, {"y": 13.5})


def test_under_noise_the_best_is_not_the_luckiest(campaign):
    lucky = noisy_hill(campaign)
    best = campaign.best()
    assert best.parameters["x"] == pytest.approx(0.3, abs=0.08)
    assert best.estimates["y"].true_lower < hill(best.parameters["x"]) < best.estimates["y"].true_upper < 12
    assert best.luckiest == lucky == campaign.best(measured_only=True)


def test_without_noise_the_measurement_stands(campaign):
    campaign.add_many(NewTrial({"x": n / 20}, {"y": hill(n / 20)}) for n in range(21))
    best = campaign.best()
    assert (best.parameters, best.estimates, best.luckiest) == ({"x": 0.3}, {}, best)


def test_measurements_alone_start_no_maths(tmp_path, name):
    with ServerProcess(tmp_path) as server, leadline.connect(server.address) as client:
        campaign = client.create(spec(name))
        assert noisy_hill(campaign) == campaign.best(measured_only=True)
        assert not (tmp_path / "surrogate.log").exists()
        campaign.suggest()
        assert (tmp_path / "surrogate.log").exists()


def test_a_stated_sd_discounts_a_measurement(campaign):
    campaign.add_many(NewTrial({"x": n / 10}, {"y": hill(n / 10)}, sds={"y": 0.1}) for n in range(11))
    rough = campaign.add({"x": 0.85}, {"y": 15}, sds={"y": 20})
    assert (campaign.best().parameters, campaign.best().luckiest) == ({"x": 0.3}, rough)


def test_the_best_keeps_the_constraints_and_a_missing_result_is_not_zero(client, name):
    campaign = client.create(spec(name, constraints=["z <= 2"]))
    campaign.add_many(NewTrial({"x": 0.5}, each) for each in ({"y": 9, "z": 3}, {"y": 8}, {"y": 7, "z": 2}))
    assert campaign.best().id == 3
    campaign.report(2, {"z": 1})
    assert campaign.best().id == 2


def test_several_objectives_give_the_pareto_set_and_its_compromise(client, name):
    goals = [{"name": "y", "goal": "maximize"}, {"name": "pH", "target": 7}]
    campaign = client.create(spec(name, objectives=goals))
    for y, ph in [(0, 7), (80, 6.5), (100, 10), (70, 8), (200, None)]:
        campaign.add({"x": 0.5}, {"y": y, "pH": ph})
    assert ([leader.id for leader in campaign.pareto()], campaign.best().id) == ([3, 2, 1], 2)


def test_an_excluded_trial_teaches_nothing_until_it_is_included(campaign):
    campaign.add_many(NewTrial({"x": n / 4}, {"y": n}) for n in range(4))
    before = campaign.predict([{"x": 0.6}])
    outlier = campaign.add({"x": 0.6}, {"y": 50})
    assert campaign.exclude(outlier.id, "bubble")[0].exclusion_reason == "bubble"
    assert (campaign.best().id, campaign.predict([{"x": 0.6}])) == (4, before)
    campaign.include(outlier.id)
    assert campaign.best() == outlier
    assert [event.kind for event in campaign.record(outlier.id).history] == ["imported", "excluded", "included"]


def test_the_model_learns_what_was_run_and_the_plan_decides_what_is_in_the_space(campaign):
    campaign.add_many(NewTrial({"x": n / 10}, {"y": n / 5}, actual={"x": n / 5}) for n in range(11))
    assert campaign.predict([{"x": 0.9}])[0]["y"].mean == pytest.approx(0.9, abs=0.05)
    assert (campaign.best().parameters, campaign.best().actual) == ({"x": 1}, {"x": 2})


def test_changing_an_actual_value_or_an_sd_is_a_correction(campaign):
    campaign.suggest()
    campaign.report(1, {"z": 1, "y": 2})
    assert list(campaign.report(1, {"y": 2}, sds={"y": 0.5}, actual={"x": 0.2}).results) == ["y", "z"]
    with refused(errors.FailedPrecondition, "actual.x", "correction"):
        campaign.report(1, {}, actual={"x": 0.3})
    with refused(errors.FailedPrecondition, "results.y.sd", "correction"):
        campaign.report(1, {"y": 2}, sds={"y": 1})
    with refused(errors.InvalidArgument, "results.y.sd", "0 or more"):
        campaign.correct(1, {"y": 2}, sds={"y": -1})
    assert campaign.correct(1, actual={"x": 0.3}).sds == {"y": 0.5}
    assert [event.actual for event in campaign.record(1).history] == [{}, {}, {"x": 0.2}, {"x": 0.3}]


def test_assessment_and_slices_find_the_parameter_that_matters(client, name):
    parameters = [{"name": "x", "min": 0, "max": 1}, {"name": "idle", "choices": ["a", "b"]}]
    campaign = client.create(spec(name, parameters=parameters, constraints=["x <= 0.9"]))
    with refused(errors.FailedPrecondition, "campaign", "too few"):
        campaign.assess()
    campaign.add_many(NewTrial({"x": n / 20, "idle": "ab"[n % 2]}, {"y": hill(n / 20)}) for n in range(21))
    assessment = campaign.assess()["y"]
    assert assessment.error < assessment.baseline_error / 10
    assert assessment.importances["x"] > 0.95
    cut = campaign.slices(points=5)
    assert (cut.through, cut.along["idle"].values) == ({"x": 0.3, "idle": "a"}, ["a", "b"])
    assert (cut.along["x"].values, cut.along["x"].allowed) == ([0, 0.25, 0.5, 0.75, 1], [True] * 4 + [False])
    medians = [prediction["y"].median for prediction in cut.along["x"].predictions]
    assert medians == pytest.approx([hill(x) for x in cut.along["x"].values], abs=0.2)
    assert campaign.slices({"x": 0.8}, along="idle").through == {"x": 0.8, "idle": "a"}
    with refused(errors.InvalidArgument, "along", "did you mean 'idle'"):
        campaign.slices(along="idel")
