import pytest

from leadline import errors, limits
from tests.support.calls import named, refused, spec, values


def test_a_plate_of_384_with_500_parameters_is_suggested_reported_and_listed(api, name):
    api.CreateCampaign(spec=spec(name, parameters=[{"name": f"feed_{n}", "min": 0, "max": 1} for n in range(500)]))
    assert len(api.SuggestTrials(campaign=name, count=200).trials) == 200
    assert len(api.SuggestTrials(campaign=name, count=184).trials) == 184
    reports = [{"trial_id": id, "state": "TRIAL_STATE_FAILED", "reason": "r" * 2000} for id in range(1, 385)]
    # The answer is past the 4 MB that a generated client takes by default. The write is stored all the same.
    with pytest.raises(errors.ResourceExhausted):
        api.ReportTrials(campaign=name, reports=reports)
    assert [trial.reason for trial in api.everything("ListTrials", "trials", campaign=name)] == ["r" * 2000] * 384


def test_a_batch_may_reach_its_limit_and_no_more(api, campaign):
    assert len(campaign.suggest(limits.BATCH)) == limits.BATCH
    for count in (limits.BATCH + 1, -1):
        with refused(errors.InvalidArgument, "count", "1 to 1,000"):
            api.SuggestTrials(campaign=campaign.name, count=count)


def test_a_campaign_works_up_to_its_limit_of_trials_and_then_refuses(api, campaign):
    name, old = campaign.name, {"parameters": values(x=0.5), "results": named(y=1)}
    for count in (limits.TRIALS // 2, limits.TRIALS // 2 - 1):
        api.AddTrials(campaign=name, trials=[old] * count)
    (last,) = campaign.suggest()
    campaign.report(last.id, {"y": 2})
    assert campaign.best(measured_only=True).id == limits.TRIALS
    for call in (campaign.suggest, lambda: campaign.repeat(1), lambda: campaign.add({"x": 0}, {"y": 0})):
        with pytest.raises(errors.ResourceExhausted, match="50,000 trials"):
            call()


def test_a_message_past_the_limit_is_refused(api, campaign):
    with pytest.raises(errors.ResourceExhausted):
        api.PauseCampaign(campaign=campaign.name, reason="r" * limits.MESSAGE_BYTES)
    with refused(errors.InvalidArgument, "reason"):  # it arrived: gRPC's own limit of 4 MB is lifted
        api.PauseCampaign(campaign=campaign.name, reason="r" * 5_000_000)
    assert campaign.status().state == "active"
