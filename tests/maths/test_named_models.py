"""A campaign that has both physics and sources gets the model that it names."""

import leadline


def test_each_named_model_leaves_out_what_the_other_needs(server, name):
    problem = {"parameters": [{"name": "x", "min": 0, "max": 1}], "objectives": [{"name": "y", "goal": "maximize"}]}
    knowledge = {"physics": {"equations": ["d(y, x) == 2"]}, "transfer_from": [f"{name}-source"]}
    with leadline.connect(server.address) as client:
        source = client.create({"name": f"{name}-source", **problem})
        for x in (0, 0.3, 0.6, 1):
            source.add({"x": x}, {"y": x})
        campaign, used = client.create({"name": name, **problem, **knowledge}), {}
        for x in (0.1, 0.5, 0.8):
            campaign.add({"x": x}, {"y": 2 * x})
        for model in ("gp", "hybrid", "latent"):
            campaign.update(model=model)
            findings = campaign.findings()
            used[model] = bool(findings.physics), bool(findings.transfer)
    assert used == {"gp": (False, False), "hybrid": (True, False), "latent": (False, True)}
