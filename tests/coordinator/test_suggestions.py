from concurrent.futures import ThreadPoolExecutor

import pytest

import leadline
from leadline import NewTrial, errors
from tests.support.calls import refused, spec
from tests.support.servers import ServerProcess


def grid(name, parameters, levels, **changes):
    listed = [{"name": f"p{at}", "values": list(range(levels))} for at in range(parameters)]
    return spec(name, parameters=listed, **changes)


def distinct(trials):
    return len({tuple(trial.parameters.values()) for trial in trials})


@pytest.mark.parametrize("strategy", ["random", "default"])
def test_a_small_space_is_exhausted_without_repeats(client, name, strategy):
    campaign = client.create(grid(name, 2, 2, strategy=strategy))
    trials = campaign.suggest(6)
    assert (len(trials), distinct(trials), trials.shortfall) == (4, 4, "exhausted")
    for trial in trials:
        campaign.report(trial.id, {"y": trial.id})
    more = campaign.suggest()
    assert (more, more.shortfall, campaign.status().state) == ([], "exhausted", "finished")


def test_rounds_of_one_never_repeat_a_setting_however_it_ended(client, name):
    campaign = client.create(grid(name, 3, 4))
    campaign.add({"p0": 0, "p1": 0, "p2": 0}, {"y": 1})
    ends = [campaign.fail, campaign.lose, campaign.abandon, lambda id: campaign.report(id, {"y": 1}), lambda id: None]
    while trials := campaign.suggest():
        ends[trials[0].id % len(ends)](trials[0].id)
    assert len(campaign.trials()) == distinct(campaign.trials()) == 64


def test_replicates_may_repeat(client, name):
    assert len(client.create(grid(name, 1, 2, replicates=True)).suggest(5)) == 5


def test_a_grid_of_a_trillion_is_never_listed(client, name):
    assert distinct(client.create(grid(name, 12, 10)).suggest(8)) == 8


def test_callers_at_the_same_moment_share_the_budget_and_get_distinct_trials(client, name):
    campaign = client.create(grid(name, 1, 12, budget=10))
    with ThreadPoolExecutor(8) as pool:
        trials = [trial for batch in pool.map(campaign.suggest, [2] * 8) for trial in batch]
    assert sorted(trial.id for trial in trials) == list(range(1, 11))
    assert distinct(trials) == 10


def test_the_seed_fixes_the_suggestions(client, name):
    first, same, other = (
        [trial.parameters for trial in client.create(spec(f"{name}-{at}", seed=seed)).suggest(3)]
        for at, seed in enumerate([-1, -1, 2])
    )
    assert first == same != other


def test_predictions_use_a_corrected_value_and_change_nothing(api, campaign):
    campaign.add({"x": 0.5}, {"y": 820})
    with refused(errors.FailedPrecondition, "campaign", "too few"):
        campaign.predict([{"x": 0.5}])
    campaign.add_many(NewTrial({"x": x / 11}, {"y": 80 + 4 * x / 11}) for x in range(12))
    campaign.predict([{"x": 0.5}])
    campaign.correct(1, {"y": 82})
    before = api.snapshot(campaign.name)
    (prediction,) = campaign.predict([{"x": 0.5}])
    assert prediction.keys() == {"y"}
    assert prediction["y"].mean == pytest.approx(82, abs=0.2)
    assert api.snapshot(campaign.name) == before
    with refused(errors.InvalidArgument, "settings[0].parameters"):
        api.Predict(campaign=campaign.name, settings=[{}])


def test_restarts_and_reads_do_not_change_the_default_suggestions(client, name, tmp_path):
    parameters = [{"name": "x", "min": 0, "max": 1}, {"name": "kind", "choices": ["a", "b", "c"]}]
    document = spec(name, strategy="default", seed=7, parameters=parameters)

    def play(campaign, between):
        for round in range(14):
            between(round, campaign)
            (trial,) = campaign.suggest()
            x, kind = trial.parameters.values()
            campaign.report(trial.id, {"y": (kind == "b") - (x - 0.3) ** 2})
        return [trial.parameters for trial in campaign.trials()]

    def disturb(round, campaign):
        if round == 11:
            restarting.kill()
            restarting.start()
        elif round >= 2:
            campaign.predict([{"x": 0.1, "kind": "a"}])

    with ServerProcess(tmp_path) as restarting, leadline.connect(restarting.address) as other:
        assert play(other.create(document), disturb) == play(client.create(document), lambda *_: None)
