"""Offers, guided loops, the expert's own start, and profiles."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest

import leadline
from leadline import FailedPrecondition, InvalidArgument, NotFound
from tests.support.calls import until
from tests.support.servers import ServerProcess
from tests.support.simulations import loop_spec

FEED = {"name": "feed", "stages": 3, "min": 0, "max": 2, "max_change": 0.5}


def line(name, **more):
    goal = [{"name": "y", "goal": "maximize"}]
    return {"name": name, "parameters": [{"name": "x", "min": 0, "max": 10}], "objectives": goal} | more


def test_options_carry_what_a_person_needs_to_judge_them(client, name):
    campaign = client.create(line(name))
    campaign.add_many(leadline.NewTrial({"x": x}, {"y": -((x - 4.2) ** 2)}) for x in (0, 2, 5, 8, 10))
    offer = campaign.alternatives(3)
    utilities = [option.utility for option in offer.options]
    assert (len(utilities), utilities[0], utilities) == (3, 1, sorted(utilities, reverse=True))
    assert 3 < offer.options[0].parameters["x"] < 5
    assert (offer.best.parameters, campaign.status().spent) == ({"x": 5}, 0)
    for option, predicted in zip(offer.options, campaign.predict(o.parameters for o in offer.options), strict=True):
        assert option.prediction["y"].mean == pytest.approx(predicted["y"].mean, abs=0.1)
        assert option.differences["x"].share == pytest.approx((option.parameters["x"] - 5) / 10)


def test_of_people_who_choose_at_once_one_wins_and_the_others_are_told_who(client, name):
    campaign = client.create(line(name))
    offer = campaign.alternatives()

    def click(index):
        try:
            return campaign.choose(offer.id, index, chooser=f"P{index}", reason="a hunch", request_id=f"{name}{index}")
        except FailedPrecondition as refusal:
            return str(refusal)

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(click, range(4)))
    chosen, (trial,) = campaign.offer(offer.id), campaign.trials()
    won = chosen.chosen_index
    assert (chosen.state, chosen.chooser, chosen.reason, chosen.trial_id) == ("chosen", f"P{won}", "a hunch", 1)
    assert answers.pop(won) == trial == click(won)
    assert trial.parameters == offer.options[won].parameters
    assert all(f"'P{won}' chose option {won}" in answer for answer in answers)
    assert [event.kind for event in campaign.events()] == ["created", "offered", "suggested", "chosen"]
    client.delete(name)


def test_results_and_updates_make_an_offer_stale_and_a_new_one_replaces_it(client, name):
    campaign = client.create(line(name))
    first = campaign.alternatives(2, request_id=name)
    assert campaign.alternatives(2, request_id=name) == first
    pending = campaign.add({"x": 0.123})
    assert not campaign.offer(1).stale
    campaign.report(pending.id, {"y": 1})
    assert campaign.offer(1).stale_reason == "there are newer results"
    second = campaign.alternatives(2)
    assert campaign.offers(open_only=True) == [second]
    assert [(offer.state, offer.stale) for offer in campaign.offers()] == [("replaced", False), ("open", False)]
    with pytest.raises(FailedPrecondition, match="replaced"):
        campaign.choose(1, 0)
    campaign.update(budget=9)
    assert campaign.offer(2).stale_reason == "the campaign was updated"
    assert campaign.choose(2, 1).parameters == second.options[1].parameters


def test_a_choice_keeps_the_space_the_constraints_and_the_budget(client, name):
    campaign = client.create(line(name, parameters=[{"name": "x", "values": [1, 2, 3]}], budget=2))
    offer = campaign.alternatives(4)
    index = {option.parameters["x"]: at for at, option in enumerate(offer.options)}
    assert sorted(index) == [1, 2, 3]
    campaign.add({"x": 1})
    campaign.update(constraints=["x <= 2"])
    for kind, words, choice in [
        (FailedPrecondition, "already has", {"index": index[1]}),
        (FailedPrecondition, "already has", {"parameters": {"x": 1}}),
        (FailedPrecondition, "ruled out", {"index": index[3]}),
        (InvalidArgument, "breaks the constraint", {"parameters": {"x": 3}}),
        (InvalidArgument, "parameters.x", {"parameters": {"x": 1.5}}),
        (InvalidArgument, "give 0 to 2", {"index": -1}),
        (InvalidArgument, "either", {}),
    ]:
        with pytest.raises(kind, match=words):
            campaign.choose(offer.id, **choice)
    with pytest.raises(NotFound):
        campaign.choose(0, 0)
    campaign.update(budget=1)
    with pytest.raises(FailedPrecondition, match="budget"):
        campaign.choose(offer.id, index[2])
    campaign.update(budget=5)
    assert campaign.choose(offer.id, parameters={"x": 2}).origin == "added"
    assert campaign.offer(offer.id).chosen_index is None
    with pytest.raises(FailedPrecondition, match="every setting"):
        campaign.alternatives()


def test_a_guided_loop_waits_across_a_crash_and_a_time_out_takes_the_optimum(tmp_path, simulations, candidate, name):
    options = ("--simulation", simulations.address, "--candidate", candidate.address)
    with ServerProcess(tmp_path, "coordinator", *options) as server, leadline.connect(server.address) as client:
        campaign = client.create(loop_spec(name, budget=2, expert={"alternatives": 3}))
        until(lambda: campaign.status().reason == "offer 1 needs a choice")
        (offer,) = campaign.offers()
        server.kill()
        server.start()
        assert (campaign.offers(), len(offer.options), campaign.trials()) == ([offer], 3, [])
        campaign.choose(1, 2)
        simulations.await_running(campaign.uid, "1-1")
        simulations.end(f"{campaign.uid}-1-1", y=1)
        until(lambda: campaign.status().open_offer_id == 2)
        campaign.update(expert={"timeout": 0.2})
        simulations.await_running(campaign.uid, "2-1")
        simulations.end(f"{campaign.uid}-2-1", y=2)
        assert campaign.wait(30).state == "finished"
        _, stale, last = campaign.offers()
        assert (stale.state, last.timed_out) == ("replaced", True)
        assert campaign.trial(2).parameters == last.options[0].parameters


def test_the_first_suggestions_spread_around_the_experts_own_trials(client, name):
    campaign = client.create(line(name))
    own = [campaign.add({"x": x}) for x in (0.5, 1.5, 2.5, 3.5)]
    rest = [trial.parameters["x"] for trial in campaign.suggest(4)]
    assert campaign.trials()[:4] == own
    assert min(rest) > 4
    assert np.diff(sorted(rest)).min() > 0.5


@pytest.mark.parametrize("in_family", [False, True])
def test_a_profile_becomes_stages_that_change_gently(client, name, in_family):
    profile = FEED | {"name": "feed `rate`"}
    keys = {"parameters": [], "families": [{"name": "fed", "parameters": [profile]}]}
    spec = line(name, **(keys if in_family else {"parameters": [profile]}))
    campaign, names = client.create(spec), [f"feed `rate`_{number}" for number in (1, 2, 3)]
    stages = (campaign.spec["families"][0] if in_family else campaign.spec)["parameters"]
    assert stages == [{"name": n, "min": 0, "max": 2, "max_change": 0.5, "profile": profile["name"]} for n in names]
    assert client.create(spec).uid == client.create(campaign.spec).uid == campaign.uid
    for each in [*campaign.suggest(5), *campaign.alternatives().options]:
        assert all(abs(a - b) <= 0.5 + 1e-9 for a, b in pairwise(each.parameters.values()))
    with pytest.raises(InvalidArgument, match="breaks the constraint"):
        campaign.add(dict(zip(names, (0, 0.4, 1), strict=True)))


@pytest.mark.parametrize(
    ("keys", "field"),
    [
        ({"parameters": [FEED | {"stages": 0}]}, "parameters[0].stages"),
        ({"parameters": [FEED | {"max_change": 0}]}, "parameters[0].max_change"),
        ({"parameters": [FEED | {"stages": None}]}, "parameters[0].max_change"),
        ({"parameters": [FEED, {"name": "feed_2", "values": [1]}]}, "parameters[1].name"),
        ({"parameters": [FEED, {"name": "x", "min": 1}]}, "parameters[1].max"),
        ({"parameters": [FEED], "simulator": {"name": "park-ramirez"}, "budget": 1}, "parameters[0].stages"),
        ({"expert": {"alternatives": 1}}, "expert.alternatives"),
        ({"expert": {"timeout": 5}}, "expert.timeout"),
    ],
)
def test_a_bad_profile_or_expert_is_refused_by_its_field(client, name, keys, field):
    with pytest.raises(InvalidArgument) as refusal:
        client.create(line(name, **keys))
    assert refusal.value.field == field
