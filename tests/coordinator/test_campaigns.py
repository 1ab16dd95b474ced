import math

import pytest

from leadline import errors
from tests.support.calls import named, refused, spec


def test_an_identical_campaign_is_returned_and_a_different_one_refused(api, name):
    first = api.CreateCampaign(spec=spec(name)).campaign
    assert api.CreateCampaign(spec=spec(name)).campaign == first
    with refused(errors.AlreadyExists, "name", "seed from unset to 1; budget from unset to 5"):
        api.CreateCampaign(spec=spec(name, seed=1, budget=5))
    assert api.GetCampaign(campaign=name).campaign == first


def parameter(**fields):
    return {"parameters": [{"name": "x", **fields}]}


BAD_SPECS = [
    ({"name": ""}, "name", "empty"),
    ({"name": "n" * 101}, "name", "at most 100"),
    ({"name": "two\nlines"}, "name", "control character"),
    ({"parameters": []}, "parameters", "empty"),
    (parameter(min=2, max=1), "parameters[0].min", "above max"),
    (parameter(min=0), "parameters[0].max", "missing"),
    (parameter(min=math.nan, max=1), "parameters[0].min", "finite"),
    (parameter(min=0, max=math.inf), "parameters[0].max", "finite"),
    (parameter(min=0, max=1, log=True), "parameters[0].log", "logarithm"),
    (parameter(min=0, max=1, step=0), "parameters[0].step", "give 'x' a step"),
    (parameter(min=0, max=1, step=2), "parameters[0].step", "give 'x' a step"),
    (parameter(min=0, max=1, values=[1]), "parameters[0]", "exactly one"),
    (parameter(values=[1, math.nan]), "parameters[0].values[1]", "finite"),
    (parameter(values=[1, 1]), "parameters[0].values[1]", "already"),
    (parameter(choices=["a", "a"]), "parameters[0].choices[1]", "twice"),
    ({"parameters": [{"name": n, "values": [1]} for n in "xX"]}, "parameters[1].name", "already"),
    ({"parameters": [{"name": f"p{n}", "values": [1]} for n in range(1001)]}, "parameters", "at most 1,000"),
    ({"objectives": []}, "objectives", "empty"),
    ({"objectives": [{"name": "y", "goal": "maximise"}]}, "objectives[0].goal", "did you mean 'maximize'"),
    ({"objectives": [{"name": "x", "goal": "maximize"}]}, "objectives[0].name", "already"),
    ({"results": ["y"]}, "results[0]", "already"),
    ({"objectives": [{"name": f"y{n}", "target": 1} for n in range(7)]}, "objectives", "at most 6"),
    ({"constraints": ["x <= 1", "w <= 1"]}, "constraints[1]", "unknown name"),
    ({"constraints": ["x >= 0.6", "x <= 0.4"]}, "constraints", "no setting was found"),
    ({"candidates": {}}, "candidates", "empty"),
    ({"candidates": {"columns": [{"name": "x", "numbers": [0.5, 1.5]}]}}, "candidates[1].x", "from 0 to 1"),
    ({"candidates": {"columns": [{"name": "x", "numbers": [0.5]}]}, "constraints": ["x < 0.5"]}, "candidates", "none"),
    ({"budget": 0}, "budget", "from 1"),
    ({"budget": 50_001}, "budget", "50,000"),
    ({"parallel": 2}, "parallel", "name a simulator"),
    ({"strategy": "randm"}, "strategy", "did you mean 'random'"),
    ({"model": "forest"}, "model", "unknown model"),
    ({"simulator": {"name": "park-ramires"}}, "simulator.name", "did you mean 'park-ramirez'"),
]


@pytest.mark.parametrize(("changes", "field", "saying"), BAD_SPECS)
def test_a_bad_spec_is_refused_and_creates_nothing(api, name, changes, field, saying):
    with refused(errors.InvalidArgument, field, saying):
        api.CreateCampaign(spec=spec(name) | changes)
    with refused(errors.NotFound, "campaign"):
        api.GetCampaign(campaign=name)


def test_an_unknown_key_is_refused_with_the_nearest(client, name):
    with pytest.raises(errors.InvalidArgument, match="did you mean 'budget'"):
        client.create(spec(name, budgit=3))


def test_an_unknown_campaign_is_refused_with_the_nearest(api, campaign):
    with refused(errors.NotFound, "campaign", f"did you mean '{campaign.name}'"):
        api.SuggestTrials(campaign=campaign.name + "x")


def test_a_paused_campaign_takes_results_but_suggests_nothing(campaign):
    (trial,) = campaign.suggest()
    paused = campaign.pause("out of ligand")
    assert (paused.state, paused.reason) == ("paused", "out of ligand")
    with refused(errors.FailedPrecondition, "campaign", "out of ligand"):
        campaign.suggest()
    assert campaign.report(trial.id, {"y": 1}).state == "completed"
    assert campaign.resume().state == campaign.resume().state == "active"
    assert [event.kind for event in campaign.events()] == ["created", "suggested", "paused", "completed", "resumed"]
    assert len(campaign.suggest()) == 1


def test_a_deleted_campaign_leaves_nothing_to_its_namesake(api, client, campaign):
    campaign.add({"x": 0.5}, {"y": 1}, labels={"plate": "1"})
    assert campaign.best().id == 1
    client.delete(campaign.name)
    assert campaign.name not in [listed.name for listed in client.campaigns()]
    again = client.create(spec(campaign.name))
    assert again.uid != campaign.uid
    assert (again.trials(), again.best(), again.status().completed) == ([], None, 0)
    assert again.add({"x": 0.1}).labels == {}


def test_the_budget_counts_pending_completed_and_failed_but_no_imports(client, name):
    campaign = client.create(spec(name, budget=3))
    campaign.add({"x": 0.5}, {"y": 1})
    first = campaign.suggest(5)
    assert (len(first), first.shortfall) == (3, "budget")
    with refused(errors.FailedPrecondition, "trial_id", "budget"):
        campaign.repeat(1)
    with pytest.raises(errors.FailedPrecondition, match="budget"):
        campaign.add({"x": 0.1})
    campaign.fail(2)
    campaign.lose(3)
    campaign.abandon(4)
    for trial in campaign.suggest(5):
        campaign.report(trial.id, {"y": 1})
    status = campaign.status()
    assert (status.state, status.spent, status.completed) == ("finished", 3, 3)
    campaign.report(3, {"y": 2})
    assert (campaign.status().spent, campaign.best().id, campaign.suggest()) == (4, 3, [])


def test_a_request_id_has_one_effect_and_one_answer(api, name):
    writes = [
        ("CreateCampaign", {"spec": spec(name)}),
        ("SuggestTrials", {"campaign": name, "count": 2}),
        ("AddTrials", {"campaign": name, "trials": [{"parameters": [{"name": "x", "number": 0.5}]}]}),
        ("ReportTrials", {"campaign": name, "reports": [{"trial_id": 1, "results": named(y=1)}]}),
        ("RepeatTrial", {"campaign": name, "trial_id": 1}),
        ("LabelTrials", {"campaign": name, "trial_ids": [1], "labels": named(plate="1")}),
        ("PauseCampaign", {"campaign": name}),
        ("ResumeCampaign", {"campaign": name}),
    ]

    def send_all():
        return [getattr(api, method)(request_id=name + method, **fields) for method, fields in writes]

    answers, before = send_all(), api.snapshot(name)
    assert send_all() == answers
    with refused(errors.AlreadyExists, "request_id"):
        api.SuggestTrials(campaign=name, count=3, request_id=name + "SuggestTrials")
    with refused(errors.AlreadyExists, "request_id"):
        api.DeleteCampaign(campaign=name, request_id=name + "PauseCampaign")
    assert api.snapshot(name) == before


def test_retries_from_before_a_delete_do_not_touch_a_namesake(api, campaign):
    name = campaign.name
    api.SuggestTrials(campaign=name, request_id=f"{name}-suggest")
    api.DeleteCampaign(campaign=name, request_id=f"{name}-delete")
    api.CreateCampaign(spec=spec(name))
    api.DeleteCampaign(campaign=name, request_id=f"{name}-delete")
    with refused(errors.NotFound, "request_id", "deleted"):
        api.SuggestTrials(campaign=name, request_id=f"{name}-suggest")
    assert campaign.trials() == []


def test_a_refused_call_does_not_use_up_its_request_id(campaign):
    with pytest.raises(errors.NotFound):
        campaign.report(1, {"y": 1}, request_id=campaign.name)
    assert len(campaign.suggest(request_id=campaign.name)) == 1
