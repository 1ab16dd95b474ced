"""Follows each page of docs/extending on a copy of the services, and uses the result through a real server."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from ruamel.yaml import YAML

import leadline
from tests.support.servers import ServerProcess

ROOT = Path(__file__).parents[1]
PAGES = {
    page.stem: [token for token in MarkdownIt().parse(page.read_text(encoding="utf-8")) if token.type == "fence"]
    for page in ROOT.glob("docs/extending/*.md")
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    checkout = tmp_path_factory.mktemp("extended")
    shutil.copytree(ROOT / "services", checkout / "services")
    for file, line, _ in PAGES.values():
        (checkout / file.info.removeprefix("python ")).write_text(file.content, encoding="utf-8")
        catalogue = checkout / line.info.removeprefix("diff ")
        context, added = (each[1:] for each in line.content.splitlines(keepends=True))
        catalogue.write_text(catalogue.read_text().replace(context, context + added))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(checkout / "services"))
        server = ServerProcess(checkout / "data")
    with server, leadline.connect(server.address) as connected:
        yield connected


def create(client, page):
    return client.create(YAML(typ="safe").load(PAGES[page][-1].content))


def test_the_model_predicts_a_plane_and_serves_every_strategy(client):
    campaign, x = create(client, "model"), np.linspace(0, 0.9, 7)
    y = 5 * x + np.sin(9 * x)
    for place, value in zip(x, y, strict=True):
        campaign.add({"x": place}, {"y": value})
    predicted = [each["y"].mean for each in campaign.predict([{"x": place} for place in x])]
    np.testing.assert_allclose(np.diff(predicted, 2), 0, atol=1e-9)
    np.testing.assert_allclose(predicted, np.polyval(np.polyfit(x, y, 1), x), atol=0.1)  # its prior flattens it
    assert campaign.suggest(2)[0].parameters["x"] > 0.9
    assert len(campaign.alternatives(2).options) == 2
    assert list(campaign.assess()) == ["y"]
    campaign.update(strategy="thompson")
    assert len(campaign.suggest(2)) == 2


def test_the_strategy_starts_as_usual_and_then_goes_where_nothing_is_known(client):
    campaign = create(client, "strategy")
    (first,) = campaign.suggest(1)
    assert first.parameters == {"x": 0.5}
    campaign.report(first.id, {"y": -9})
    for x in np.linspace(0, 0.4, 5):
        campaign.add({"x": x}, {"y": -100 * (x - 0.2) ** 2})
    furthest, second = (trial.parameters["x"] for trial in campaign.suggest(2))
    assert furthest > 0.95
    assert second < 0.9


def test_the_shape_family_is_listed_built_and_searched(client):
    assert "superellipse" in [shape.name for shape in client.shapes()]
    circle = client.outline("superellipse", {"aspect": 1, "power": 2})
    np.testing.assert_allclose(np.hypot(circle.x, circle.y), 0.5, atol=1e-3)
    (trial,) = create(client, "shape-family").suggest(1)
    assert trial.parameters == {"aspect": 2, "power": 3}


def test_the_simulator_runs_a_closed_loop(client):
    campaign = create(client, "simulator")
    assert campaign.wait(60).state == "finished"
    heights = [(trial.results["height"], (trial.parameters["x"] - 0.2) ** 2) for trial in campaign.trials()]
    assert len(heights) == 2
    np.testing.assert_allclose(*zip(*heights, strict=True))
