"""The rules and the dashboard of k8s/components/monitoring, against a real Prometheus."""

import json
import re
import shutil
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest
from ruamel.yaml import YAML

import leadline
from tests.support.servers import ServerProcess, free_port

COMPONENT = Path(__file__).parents[2] / "k8s/components/monitoring"
ALERT_TESTS = Path(__file__).with_name("alerts.yaml")
RULES = YAML(typ="safe").load(COMPONENT / "rules.yaml")["spec"]
ALERTS = {rule["alert"]: rule["expr"] for group in RULES["groups"] for rule in group["rules"]}
PANELS = json.loads((COMPONENT / "dashboard.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]


@pytest.fixture(scope="module")
def servers(tmp_path_factory, candidate):
    """Each service in a process of its own, after a campaign and a refused call."""
    folder = tmp_path_factory.mktemp("services")
    with ExitStack() as stack:
        others = {"candidate": candidate}
        for name in ("surrogate", "geometry", "simulation"):
            others[name] = stack.enter_context(ServerProcess(folder / name, name))
        remotes = [f"--{name}={server.address}" for name, server in others.items()]
        coordinator = stack.enter_context(ServerProcess(folder / "coordinator", "coordinator", *remotes))
        with leadline.connect(coordinator.address) as client:
            simulator = {"name": "park-ramirez", "settings": {"stages": 1}}
            campaign = client.create({"name": "watched", "simulator": simulator, "budget": 4})
            campaign.wait(60)
            campaign.assess()
            client.shapes()
            with pytest.raises(leadline.NotFound):
                client.campaign("absent")
        yield [coordinator, *others.values()]


@pytest.fixture(scope="module")
def query(servers, tmp_path_factory):
    """Asks a Prometheus that has scraped each server several times."""
    folder, address = tmp_path_factory.mktemp("prometheus"), f"127.0.0.1:{free_port()}"
    targets = [f"127.0.0.1:{server.metrics_port}" for server in servers]
    job = {"job_name": "leadline", "scrape_interval": "1s", "static_configs": [{"targets": targets}]}
    (folder / "prometheus.yaml").write_text(json.dumps({"scrape_configs": [job]}))

    def ask(expression):
        with urlopen(f"http://{address}/api/v1/query?{urlencode({'query': expression})}") as answer:
            return json.load(answer)["data"]["result"]

    def scraped():
        with suppress(OSError):
            return len(ask("sum_over_time(up[1m]) >= 2")) == len(servers)

    options = ["--config.file=prometheus.yaml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    with subprocess.Popen(["prometheus", *options], cwd=folder) as prometheus:
        try:
            give_up = time.monotonic() + 60
            while not scraped():
                assert time.monotonic() < give_up
                time.sleep(0.2)
            yield ask
        finally:
            prometheus.terminate()


def test_promtool_accepts_the_rules_and_each_fires_when_it_should(tmp_path):
    (tmp_path / "rules.yaml").write_text(json.dumps(RULES))
    shutil.copy(ALERT_TESTS, tmp_path)
    subprocess.run(["promtool", "check", "rules", "rules.yaml"], cwd=tmp_path, check=True)
    subprocess.run(["promtool", "test", "rules", "alerts.yaml"], cwd=tmp_path, check=True)
    assert set(re.findall(r"alertname: (\w+)", ALERT_TESTS.read_text())) == set(ALERTS)


def test_every_service_is_scraped_and_counts_its_calls(query):
    assert len(query('sum by (instance, service) (leadline_calls_total{code="OK", service!~".*Health"}) > 0')) == 5


def test_the_books_are_as_the_campaign_left_them(query):
    assert [each["metric"]["state"] for each in query("leadline_campaigns == 1")] == ["finished"]
    assert query("leadline_trials_pending == 0")
    assert query('leadline_calls_total{code="NOT_FOUND"} == 1')


def test_every_metric_that_an_alert_names_exists(query):
    names = set(re.findall(r'leadline_\w+(?:\{state="\w+"\})?', " ".join(ALERTS.values())))
    assert [name for name in names if not query(name)] == []


def test_every_panel_has_data(query):
    assert [expression for expression in QUERIES if not query(expression)] == []
