import math

import pytest

from leadline import NewTrial, errors
from leadline.errors import FailedPrecondition, InvalidArgument, NotFound
from tests.support.calls import named, refused, spec, values

BAD_REPORTS = [
    ({"trial_id": 9, "results": named(y=1)}, NotFound, "trial_id", "no trial 9"),
    ({"trial_id": 3, "results": named(y=1)}, InvalidArgument, "trial_id", "twice"),
    ({"trial_id": 2, "results": named(Y=1)}, InvalidArgument, "results", "did you mean 'y'"),
    ({"trial_id": 2, "results": named(y=1) * 2}, InvalidArgument, "results", "twice"),
    ({"trial_id": 2, "results": named(y=math.nan)}, InvalidArgument, "results.y", "finite"),
    ({"trial_id": 2, "results": named(y=-math.inf)}, InvalidArgument, "results.y", "finite"),
    ({"trial_id": 2, "results": named(y=None)}, InvalidArgument, "results", "no value"),
    ({"trial_id": 2, "state": "TRIAL_STATE_PENDING"}, InvalidArgument, "state", "pending"),
    ({"trial_id": 2, "state": 99}, InvalidArgument, "state", "99"),
    ({"trial_id": 2, "state": "TRIAL_STATE_FAILED", "results": named(y=1)}, InvalidArgument, "results", "has none"),
    ({"trial_id": 2, "state": "TRIAL_STATE_LOST", "reason": "r" * 2001}, InvalidArgument, "reason", "2,000"),
    ({"trial_id": 2, "results": named(y=1), "labels": named(a="\0")}, InvalidArgument, "labels.a", "NUL"),
    ({"trial_id": 1, "results": named(y=2)}, FailedPrecondition, "results.y", "send a correction"),
    ({"trial_id": 1, "state": "TRIAL_STATE_LOST"}, FailedPrecondition, "state", "send a correction"),
    ({"trial_id": 1, "results": named(y=None), "correction": True}, FailedPrecondition, "results", "no result"),
]


@pytest.mark.parametrize(("report", "kind", "field", "saying"), BAD_REPORTS)
def test_one_bad_report_refuses_the_whole_plate(api, campaign, report, kind, field, saying):
    campaign.add_many([NewTrial({"x": 0.1}, {"y": 1}), NewTrial({"x": 0.2}), NewTrial({"x": 0.3})])
    before = api.snapshot(campaign.name)
    with refused(kind, f"reports[1].{field}", saying):
        api.ReportTrials(campaign=campaign.name, reports=[{"trial_id": 3, "results": named(y=5)}, report])
    assert api.snapshot(campaign.name) == before


BAD_SETTINGS = [
    (values(), "", "'x' is missing"),
    (values(xx=0.5), "", "did you mean 'x'"),
    (values(x=0.5) * 2, "", "twice"),
    (values(x="hot"), ".x", "a number from 0 to 1"),
    (values(x=math.nan), ".x", "finite"),
    (values(x=1.5), ".x", "a number from 0 to 1"),
]


@pytest.mark.parametrize(("parameters", "field", "saying"), BAD_SETTINGS)
def test_one_bad_addition_undoes_the_reports_beside_it(api, campaign, parameters, field, saying):
    campaign.add({"x": 0.1})
    before = api.snapshot(campaign.name)
    reports, additions = [{"trial_id": 1, "results": named(y=1)}], [{"parameters": parameters}]
    with refused(InvalidArgument, f"additions[0].parameters{field}", saying):
        api.ReportTrials(campaign=campaign.name, reports=reports, additions=additions)
    assert api.snapshot(campaign.name) == before


def test_an_unknown_trial_is_not_found(api, campaign):
    for call in (api.GetTrial, api.RepeatTrial):
        with refused(NotFound, "trial_id"):
            call(campaign=campaign.name, trial_id=1)
    with refused(NotFound, "trial_ids[0]"):
        api.LabelTrials(campaign=campaign.name, trial_ids=[-1])


def test_a_missing_result_is_not_zero_and_may_follow(api, campaign):
    campaign.add({"x": 0.1})
    api.ReportTrials(campaign=campaign.name, reports=[{"trial_id": 1, "results": named(y=None, z=0)}])
    assert (campaign.trial(1).results, campaign.best()) == ({"z": 0}, None)
    assert campaign.report(1, {"y": -3}).results == campaign.best().results == {"y": -3, "z": 0}


def test_a_late_result_of_a_lost_trial_is_kept_and_counts_once(campaign):
    campaign.add({"x": 0.1})
    campaign.lose(1, "dropped tip")
    assert campaign.report(1, {"y": 4}) == campaign.report(1, {"y": 4})
    assert [event.kind for event in campaign.record(1).history] == ["added", "lost", "completed"]
    assert (campaign.status().completed, campaign.status().lost) == (1, 0)


def test_a_correction_moves_the_best_and_keeps_the_old_value(campaign):
    campaign.add_many([NewTrial({"x": 0.1}, {"y": 820}), NewTrial({"x": 0.2}, {"y": 90})])
    assert campaign.best().id == 1
    campaign.correct(1, {"y": 82}, reason="typo")
    assert campaign.best().id == 2
    history = [(event.kind, event.results) for event in campaign.record(1).history]
    assert history == [("imported", {"y": 820}), ("corrected", {"y": 82})]


def test_the_best_follows_the_goal_and_lies_in_the_space(client, name):
    campaign = client.create(spec(name, objectives=[{"name": "y", "goal": "minimize"}]))
    campaign.add_many(NewTrial({"x": x}, {"y": y}) for x, y in [(0.1, 5), (1.3, -9), (0.2, 2), (0.3, 2)])
    assert campaign.best().id == 3
    with refused(InvalidArgument, "trial.parameters.x"):
        campaign.repeat(2)


def test_a_repeat_has_the_setting_and_none_of_the_rest(campaign):
    campaign.add({"x": 0.25}, {"y": 1}, labels={"plate": "1"})
    trial = campaign.repeat(1, labels={"well": "A1"})
    assert (trial.id, trial.state, trial.origin) == (2, "pending", "repeated")
    assert (trial.parameters, trial.results, trial.labels) == ({"x": 0.25}, {}, {"well": "A1"})


def test_trials_are_found_by_state_and_by_all_of_some_labels(campaign):
    campaign.suggest(3, labels={"plate": "P'; --", "who": "é"})
    campaign.suggest(1, labels={"plate": "2", "who": "é"})
    campaign.fail(1)
    campaign.label([2], {"who": "", "well": "A2"})
    assert campaign.trial(2).labels == {"plate": "P'; --", "well": "A2"}
    assert [trial.id for trial in campaign.trials("pending", {"plate": "P'; --"})] == [2, 3]
    assert [trial.id for trial in campaign.trials(labels={"plate": "P'; --", "who": "é"})] == [1, 3]


def test_labels_are_limited_across_calls(campaign):
    campaign.add({"x": 0.1}, labels={f"l{n}": "v" for n in range(50)})
    with pytest.raises(errors.InvalidArgument, match="at most 50"):
        campaign.label(1, {"another": "v"})
