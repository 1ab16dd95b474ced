import grpc
import pytest

from leadline import NewTrial, errors
from leadline.v1 import coordinator_pb2 as pb
from tests.support.calls import refused, spec


def fill(campaign, count):
    campaign.add_many(NewTrial({"x": 0.5}) for _ in range(count))


def test_pages_stay_whole_while_the_list_changes(api, campaign):
    fill(campaign, 5)
    query = {"campaign": campaign.name, "state": "TRIAL_STATE_PENDING"}
    first = api.ListTrials(page_size=2, **query)
    campaign.fail(1)
    fill(campaign, 1)
    rest = api.ListTrials(page_size=4, page_token=first.next_page_token, **query)
    assert [trial.id for trial in [*first.trials, *rest.trials]] == [1, 2, 3, 4, 5, 6]
    assert rest.next_page_token == ""


def test_a_page_holds_100_by_default_and_1000_at_most(api, campaign):
    fill(campaign, 1001)
    assert len(api.ListTrials(campaign=campaign.name).trials) == 100
    assert len(api.ListEvents(campaign=campaign.name, page_size=5000).events) == 1000
    assert [event.sequence for event in campaign.events(after=1)] == list(range(2, 1003))


def test_a_bad_page_is_refused(api, campaign):
    fill(campaign, 2)
    with refused(errors.InvalidArgument, "page_size"):
        api.ListCampaigns(page_size=-1)
    of_events = api.ListEvents(campaign=campaign.name, page_size=1).next_page_token
    for token in (of_events, "é", "abc"):
        with refused(errors.InvalidArgument, "page_token"):
            api.ListTrials(campaign=campaign.name, page_token=token)


def test_campaigns_are_paged_oldest_first(api, name):
    names = [f"{name}-{letter}" for letter in "cab"]
    for each in names:
        api.CreateCampaign(spec=spec(each))
    first = api.ListCampaigns(page_size=1)
    second = api.ListCampaigns(page_size=1, page_token=first.next_page_token)
    listed = api.everything("ListCampaigns", "campaigns")
    assert [*first.campaigns, *second.campaigns] == listed[:2]
    assert [campaign.spec.name for campaign in listed[-3:]] == names


def test_the_stream_sends_old_events_then_new_ones_and_ends_with_its_campaign(api, campaign):
    fill(campaign, 2)
    stream = api.stub.WatchEvents(pb.WatchEventsRequest(campaign=campaign.name, after=1), timeout=30)
    streamed = [next(stream).event, next(stream).event]
    campaign.report(2, {"y": 1})
    streamed.append(next(stream).event)
    assert streamed == list(api.ListEvents(campaign=campaign.name, after=1).events)
    api.DeleteCampaign(campaign=campaign.name)
    with pytest.raises(grpc.RpcError) as ended:
        next(stream)
    assert ended.value.code() == grpc.StatusCode.NOT_FOUND
