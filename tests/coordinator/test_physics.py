"""Campaigns that know equations."""

import numpy as np
import pytest

from leadline import InvalidArgument, NewTrial
from tests.support.calls import spec

PHYSICS = {
    "equations": ["d(y, x) == -k * y", "y + z == total"],
    "unknowns": [{"name": "k", "min": 0.1, "max": 10}],
    "constants": {"total": 1},
}


def decays(family="", **others):
    return [NewTrial({"x": x, **others}, {"y": np.exp(-2 * x)}, family=family) for x in np.linspace(0, 0.6, 8)]


def test_a_campaign_learns_with_its_physics_and_after_it_changes(client, name):
    campaign = client.create(spec(name, strategy="default", physics=PHYSICS))
    assert client.campaign(name).spec["physics"] == PHYSICS
    campaign.add_many(decays())
    assert len(campaign.suggest(2)) == 2
    assert campaign.predict([{"x": 1}])[0]["z"].mean == pytest.approx(1 - np.exp(-2), abs=0.02)
    assert campaign.findings().physics.constants["k"].value == pytest.approx(2, rel=0.05)
    assert campaign.update(physics={"equations": ["d(y, x) == 3 * y"]})
    assert [each.contradicted for each in campaign.assess()["y"].findings.physics.equations] == [True]
    assert campaign.update(physics=None)
    assert campaign.findings().physics is None


def test_an_equation_applies_to_the_families_that_have_its_names(client, name):
    families = [{"name": own, "parameters": [{"name": own, "min": 0, "max": 1}]} for own in "ab"]

    def create(*equations):
        return client.create(spec(name, families=families, physics={"equations": equations}))

    for second in ("d(y, a) == b", "d(y, b) == q"):
        with pytest.raises(InvalidArgument) as refusal:
            create("d(y, a) == 0", second)
        assert refusal.value.field == "physics.equations[1]"
    campaign = create("d(y, a) == 0", "d(y, x) == -2 * y")
    campaign.add_many([*decays("a", a=0.5), *decays("b", b=0.5)])
    texts = {own: [each.text for each in campaign.findings(family=own).physics.equations] for own in "ab"}
    assert texts == {"a": ["d(y, a) == 0", "d(y, x) == -2 * y"], "b": ["d(y, x) == -2 * y"]}
