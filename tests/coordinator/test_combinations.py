"""Every model with every strategy on every kind of space, with batches, failures and several objectives."""

import numpy as np
import pytest

X = {"name": "x", "min": 0, "max": 2}
MIXED = [X, {"name": "metal", "choices": ["tin", "lead"]}, {"name": "n", "min": 1, "max": 4, "step": 1}]
SPACES = {
    "mixed": {"parameters": MIXED},
    "constrained": {"parameters": [X, {"name": "w", "min": 0, "max": 2}], "constraints": ["x + w <= 2", "z <= 3"]},
    "families": {
        "parameters": [X],
        "families": [{"name": "plain"}, {"name": "wide", "parameters": [{"name": "w", "min": 0, "max": 2}]}],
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
    for trial in (*pending, *campaign.suggest(2)):
        campaign.report(trial.id, measure(trial.parameters))

    trials, best, findings = campaign.trials(), campaign.best(), campaign.findings()
    assert len({(trial.family, *trial.parameters.values()) for trial in trials}) == 13
    assert space != "constrained" or all(trial.parameters["x"] + trial.parameters["w"] <= 2 + 1e-9 for trial in trials)
    assert max(leader.results["y"] for leader in campaign.pareto()) > 0.9 + (space == "mixed")
    (prediction,) = campaign.predict([best.parameters], family=best.family)
    np.testing.assert_allclose(prediction["y"].mean, best.results["y"], atol=0.2)
    assert bool(findings.transfer) == ("latent" in model)
    assert "hybrid" not in model or findings.physics.constants["k"].value == pytest.approx(2, rel=0.3)
