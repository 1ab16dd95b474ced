"""The Python client's calls."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

import numpy as np
import pandas as pd
import pytest

import leadline
from leadline import fitting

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
        ({"yield": float("nan")}, "finite number, or None"),
        ({"yield": np.timedelta64(5, "ns")}, "give a number"),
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


@pytest.mark.parametrize("missing", [None, pd.NA, np.ma.masked, np.ma.array(3.0, mask=True)])
def test_what_is_marked_as_missing_is_not_measured(campaign, missing):
    results, labels = {"yield": np.ma.array(2.0), "impurity": missing}, {"well": missing, "plate": np.nan}
    trial = campaign.add(SETTING, results, sds={"yield": missing}, labels=labels)
    assert (trial.results, trial.sds, trial.labels) == ({"yield": 2}, {}, {})
    request = fitting.request(fitting.declaration(None, None, None, None), {"y": [1, missing]}, None, None, None)
    np.testing.assert_equal(list(request.data.columns[0].numbers), [1, np.nan])


def test_the_rows_of_a_32_bit_table_stay_on_the_grid(client, spec):
    table = pd.DataFrame({"x": [0.5, 0.3], "yield": [1, 9.1]}, dtype="float32")
    grid = [{"name": "x", "min": 0, "max": 1, "step": 0.1}]
    campaign = client.create({**spec, "parameters": grid, "candidates": table[["x"]]})
    assert sorted(trial.parameters["x"] for trial in campaign.suggest(3)) == [0.3, 0.5]
    campaign.add_many(leadline.NewTrial(row[["x"]], row[["yield"]]) for _, row in table.iterrows())
    assert (campaign.best().parameters, campaign.best().results) == ({"x": 0.3}, {"yield": 9.1})


def test_a_label_of_none_selects_the_trials_without_it(campaign):
    placed, loose = campaign.add(SETTING, labels={"plate": "P"}), campaign.add(SETTING, labels={"well": "A1"})
    assert (campaign.trials(labels={"plate": "P"}), campaign.trials(labels={"plate": None})) == ([placed], [loose])


@pytest.mark.parametrize(
    ("call", "given", "field"),
    [
        ("add_many", leadline.NewTrial(SETTING), "trials"),
        ("report_many", leadline.Report(1), "reports"),
        ("predict", SETTING, "settings"),
        ("predict", None, "settings"),
        ("exclude", None, "trial_ids"),
        ("wait", "1", "timeout"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(campaign, call, given, field):
    with pytest.raises(leadline.InvalidArgument, match=f"^{field}: is .*; give a "):
        getattr(campaign, call)(given)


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


@pytest.mark.parametrize("use", [leadline.Campaign.status, lambda campaign: next(campaign.watch())])
def test_so_does_one_that_is_closed_just_as_a_call_starts(client, campaign, monkeypatch, use):
    def closing_route(opened=client._connection._open_route):
        route = opened()
        client.close()
        return route

    monkeypatch.setattr(client._connection, "_open_route", closing_route)
    with pytest.raises(leadline.Cancelled, match="closed"):
        use(campaign)
