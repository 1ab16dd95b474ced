"""Every model with every strategy on every kind of space, with batches, failures and several objectives."""

import numpy as np
import pytest

from leadline import InvalidArgument
from tests.support.calls import refused

X = {"name": "x", "min": 0, "max": 2}
W = {"name": "w", "min": 0, "max": 2}
MIXED = [X, {"name": "metal", "choices": ["tin", "lead"]}, {"name": "n", "min": 1, "max": 4, "step": 1}]
SPACES = {
    "mixed": {"parameters": MIXED},
    "constrained": {"parameters": [X, W], "constraints": ["x + w <= 2", "z <= 3"]},
    "families": {
        "parameters": [X],
        "families": [{"name": "plain"}, {"name": "wide", "parameters": [W]}],
    },
}
PHYSICS = {"equations": ["d(y, x, x) == -k"], "unknowns": [{"name": "k", "min": 0.1, "max": 10}]}


def measure(setting):
    x = setting["x"]
    return {"y": 2 * x - x**2 + (setting.get("metal") == "lead") + 0.1 * setting.get("w", 0), "z": x + 1}


def spec_of(name, space, several, **more):
    objectives = [{"name": "y", "goal": "maximize"}, {"name": "z", "goal": "minimize"}]
    measured = {"objectives": objectives} if several else {"objectives": objectives[:1], "results": ["z"]}
    return {"name": name, **SPACES[space], **measured, **more}


@pytest.mark.parametrize("several", [False, True], ids=["one", "two"])
@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("model", ["gp", "hybrid", "latent", "hybrid and latent"])
def test_the_combination_works(client, name, model, space, several):
    more = {"physics": PHYSICS} if "hybrid" in model else {}
    if "latent" in model:
        source = client.create(spec_of(f"{name}-source", space, several, strategy="random"))
        for trial in source.suggest(16):
            source.report(trial.id, measure(trial.parameters))
        more["transfer_from"] = [source.name]
    campaign = client.create(spec_of(name, space, several, **more))

    first, *others = campaign.suggest(8)
    campaign.fail(first.id, "clogged")
    for trial in others:
        campaign.report(trial.id, measure(trial.parameters))
    pending = [*campaign.suggest(2), campaign.choose(campaign.alternatives(3).id, 1)]
    campaign.update(strategy="thompson")
    for trial in (*pending, *campaign.suggest(2), campaign.choose(campaign.alternatives(2).id, 1)):
        campaign.report(trial.id, measure(trial.parameters))

    trials, best, findings = campaign.trials(), campaign.best(), campaign.findings()
    assert len({(trial.family, *trial.parameters.values()) for trial in trials}) == 14
    assert space != "constrained" or all(trial.parameters["x"] + trial.parameters["w"] <= 2 + 1e-9 for trial in trials)
    assert max(leader.results["y"] for leader in campaign.pareto()) > 0.9 + (space == "mixed")
    (prediction,) = campaign.predict([best.parameters], family=best.family)
    np.testing.assert_allclose(prediction["y"].mean, best.results["y"], atol=0.2)
    assert bool(findings.transfer) == ("latent" in model)
    assert "hybrid" not in model or findings.physics.constants["k"].value == pytest.approx(2, rel=0.3)


@pytest.mark.parametrize("strategy", ["default", "thompson"])
@pytest.mark.parametrize("listed", [False, True], ids=["shared and profile", "candidates and descriptors"])
def test_physics_and_a_source_go_with_the_other_keys(client, name, listed, strategy):
    metal = {"name": "metal", "choices": ["tin", "lead"], "descriptors": [{"name": "mass", "values": [119, 207]}]}
    feed = {"name": "feed", "min": 0, "max": 1, "stages": 2, "max_change": 0.2}
    settings = [{"x": x / 10, "metal": choice} for x in range(21) for choice in metal["choices"]]
    space = (
        {"parameters": [X, metal], "candidates": settings}
        if listed
        else {"parameters": [X, W | {"shared": True}, feed]}
    )
    source = client.create(spec_of(f"{name}-source", "mixed", False, strategy="random", **space))
    for trial in (*source.suggest(5), *source.suggest(5)):
        source.report(trial.id, measure(trial.parameters))
    more = {"physics": PHYSICS, "transfer_from": [source.name], "strategy": strategy, "constraints": ["z <= 3"]}
    campaign = client.create(spec_of(name, "mixed", False, **space, **more))

    first, *others = campaign.suggest(5)
    campaign.fail(first.id, "clogged")
    for trial in others:
        campaign.report(trial.id, measure(trial.parameters))
    batch = campaign.suggest(2)
    campaign.choose(campaign.alternatives(2).id, 1)

    tried, findings = [trial.parameters for trial in campaign.trials()], campaign.findings()
    assert len({tuple(setting.values()) for setting in tried}) == 8
    assert findings.physics
    assert findings.transfer
    if listed:
        assert all(setting in settings for setting in tried)
    else:
        assert len({trial.parameters["w"] for trial in batch}) == 1
        assert all(abs(setting["feed_2"] - setting["feed_1"]) <= 0.2 + 1e-9 for setting in tried)


LOOP = {"parameters": [], "objectives": [], "results": [], "simulator": {"name": "park-ramirez"}, "budget": 1}


@pytest.mark.parametrize(
    ("keys", "field", "reason"),
    [
        (SPACES["families"] | {"candidates": [{"x": 1}]}, "candidates", "each family has its own"),
        (SPACES["families"] | {"parameters": [X | {"shared": True}]}, "parameters[0].shared", "spread over them"),
        (LOOP | {"families": [{"name": "blob", "shape": "radial-gp"}]}, "families[0].shape", "simulates no outline"),
        ({"physics": {"equations": ["d(y, metal) == 0"]}}, "physics.equations[0]", "is a category"),
        ({"parameters": [MIXED[1] | {"stages": 2}]}, "parameters[0].stages", "is for numbers"),
        ({"model": "hybrid"}, "model", "needs `physics`"),
        ({"model": "latent"}, "model", "needs `transfer_from`"),
        ({"parallel": 2}, "parallel", "name a simulator"),
        ({"checks": {"leaders": 1}}, "checks", "name a simulator"),
        ({"expert": {"timeout": 60}}, "expert.timeout", "name a simulator"),
        (LOOP | {"budget": None}, "budget", "is missing"),
    ],
)
def test_what_does_not_combine_is_refused_at_creation(client, name, keys, field, reason):
    with refused(InvalidArgument, field, reason):
        client.create(spec_of(name, "mixed", False, **keys))
    assert name not in [each.name for each in client.campaigns()]
