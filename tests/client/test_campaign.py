"""The Python client's calls."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

import numpy as np
import pytest

import leadline

SETTING = {"temperature": 60, "loading": 1.5, "ligand": "XPhos"}


def test_a_campaign_goes_from_suggestions_to_its_best_trial(client, campaign):
    assert campaign.best() is None
    campaign.add(SETTING, {"yield": 41.0})
    good, clogged, dropped, waiting = campaign.suggest(4, labels={"plate": "P-17"})
    campaign.report(good.id, {"yield": 63.2, "impurity": None})
    campaign.fail(clogged.id, "clogged")
    campaign.lose(dropped.id)

    later = client.campaign(campaign.name)
    assert later.trials(state="pending", labels={"plate": "P-17"}) == [waiting]
    later.abandon(waiting.id)
    assert [trial.state for trial in later.trials()] == ["completed", "completed", "failed", "lost", "abandoned"]
    best = later.best()
    assert (best.id, best.parameters, best.results) == (good.id, good.parameters, {"yield": 63.2})
    assert later.status().spent == 2


def test_a_request_id_has_one_effect_and_one_answer(campaign):
    assert campaign.suggest(2, request_id=campaign.name) == campaign.suggest(2, request_id=campaign.name)
    with pytest.raises(leadline.AlreadyExists):
        campaign.suggest(3, request_id=campaign.name)
    assert len(campaign.trials()) == 2


def test_a_changed_value_needs_a_correction_and_stays_in_the_history(campaign):
    trial = campaign.add(SETTING, {"yield": 1, "impurity": 5})
    with pytest.raises(leadline.FailedPrecondition) as refusal:
        campaign.report(trial.id, {"yield": 2})
    assert refusal.value.field == "results.yield"
    assert campaign.correct(trial.id, {"yield": 2, "impurity": None}).results == {"yield": 2}
    assert [event.results["yield"] for event in campaign.record(trial.id).history] == [1, 2]


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ({"yeild": 1}, "did you mean 'yield'"),
        ({"yield": float("nan")}, "finite"),
        ({"yield": "63"}, "give a number"),
        ({"yield": True}, "give a number"),
        (63.2, "give a mapping"),
    ],
)
def test_a_bad_result_is_refused_with_its_remedy(campaign, results, message):
    trial = campaign.add(SETTING)
    with pytest.raises(leadline.InvalidArgument, match=message):
        campaign.report(trial.id, results)
    assert campaign.trials() == [trial]


def test_numpy_scalars_are_taken_at_their_written_value(campaign):
    trial = campaign.add({"temperature": np.int64(60), "loading": np.float32(0.3), "ligand": np.str_("XPhos")})
    assert trial.parameters == {"temperature": 60, "loading": 0.3, "ligand": "XPhos"}
    assert campaign.report(np.int64(trial.id), {"yield": np.array(2.5)}).results == {"yield": 2.5}


def test_a_short_batch_says_why(client, spec):
    campaign = client.create({**spec, "budget": 3})
    assert campaign.suggest(0) == []
    batch = campaign.suggest(5)
    assert (len(batch), batch.shortfall) == (3, "budget")


def test_lists_go_past_one_page(campaign):
    campaign.add_many(leadline.NewTrial(SETTING, {"yield": value}) for value in range(1_200))
    assert [trial.results["yield"] for trial in campaign.trials()] == list(range(1_200))
    assert len(campaign.events()) == 1_201


def test_threads_may_share_a_client(campaign):
    with ThreadPoolExecutor(4) as pool:
        ids = pool.map(lambda value: campaign.report(campaign.suggest()[0].id, {"yield": value}).id, range(12))
        assert sorted(ids) == list(range(1, 13))


def test_watching_gives_old_events_and_then_new_ones(campaign):
    with closing(campaign.watch()) as events:
        assert next(events).kind == "created"
        campaign.label(campaign.add(SETTING).id, {"well": "A1"})
        assert [event.kind for event in islice(events, 2)] == ["added", "labelled"]


def test_a_closed_client_says_so(client, campaign):
    client.close()
    with pytest.raises(leadline.Cancelled, match="closed"):
        campaign.status()
