"""`make test-cluster`: Leadline on a real cluster, under faults. `make test` does not collect this file."""

import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import pytest

import leadline
from tests.cluster.deployment import HOME, K8S, RUNS, SERVICES, SMALL, Deployment, editing, until

COMPONENTS = sorted(path.name for path in (K8S / "components").iterdir())
BOWL = {
    "parameters": [{"name": "x", "min": 0, "max": 1}, {"name": "y", "min": 0, "max": 1}],
    "objectives": [{"name": "height", "goal": "minimize"}],
}
SLEEPER = {**BOWL, "command": ["sleep", "600"], "resources": SMALL}
TROUBLED = {
    "sleeper": SLEEPER,
    "absent": {**SLEEPER, "image": "localhost/leadline-absent:1"},
    "giant": {**SLEEPER, "resources": {"requests": {"cpu": 10_000}}},
    "glutton": {**SLEEPER, "command": ["python3", "-c", "b'x' * 2**30"]},
}
SHAPES = {
    "name": "shapes",
    "families": [{"name": "radial", "shape": "radial-gp"}, {"name": "symmetric", "shape": "symmetric-nurbs"}],
    # A run takes a few seconds, so that deleting its pod can catch it.
    "simulator": {"name": "deposition", "settings": {"resolution": "draft", "duration": 250}},
    "checks": {"leaders": 0},
    "parallel": 2,
    "budget": 1000,  # cut once the faults are over, so that the campaign outlasts them on any machine
}


@pytest.fixture(scope="module")
def cluster(request, tmp_path_factory):
    assert request.config.option.kubeconfig, "run `make test-cluster CLUSTER=path/to/kubeconfig`"
    deployment = Deployment(request.config.option.kubeconfig, tmp_path_factory.mktemp("cluster"))
    print(f"\nThe manifests, and at the end the pods' logs, are in {deployment.folder}")
    deployment.prepare(request.config.option.images, TROUBLED)
    with deployment.applied():
        yield deployment


@pytest.fixture(scope="module")
def address(cluster):
    with cluster.forwarded() as forwarded:
        yield forwarded


@pytest.fixture
def client(cluster, address):
    """Each test must leave no Job and no pod of one, once its unfinished campaigns are deleted."""
    with cluster.connect(address, "write-token") as connected:
        yield connected
        for status in connected.campaigns():
            if status.state != "finished":
                connected.delete(status.name)
        until(lambda: not cluster.get("jobs,pods", namespace=RUNS), 90)


@contextmanager
def busy_lab(client, name, pause):
    """Suggests and reports throughout, then checks that the campaign holds just what was acknowledged."""
    campaign, acknowledged, done = client.create({"name": name, **BOWL, "replicates": True}), {}, Event()

    def work():
        while not done.wait(pause):
            (trial,) = campaign.suggest(1)
            results = {"height": (trial.parameters["x"] - 0.3) ** 2 + trial.parameters["y"]}
            campaign.report(trial.id, results)
            assert acknowledged.setdefault(trial.id, results) is results

    with ThreadPoolExecutor() as pool:
        working = pool.submit(work)
        try:
            yield acknowledged
        finally:
            done.set()
            working.result()
    assert {trial.id: trial.results for trial in campaign.trials()} == acknowledged != {}
    assert_each_trial_ended_once(campaign)
    print(f"{len(acknowledged)} results acknowledged and kept")


def assert_each_trial_ended_once(campaign):
    events, trials = campaign.events(), campaign.trials()
    assert [event.sequence for event in events] == list(range(1, len(events) + 1))
    ends = Counter(event.trial_id for event in events if event.kind in ("completed", "failed", "lost"))
    assert ends == Counter(trial.id for trial in trials)
    assert campaign.status().completed == sum(trial.state == "completed" for trial in trials)


def losses(campaign):
    return [event.reason for event in campaign.events() if event.kind == "retried"]


def calls(cluster, service):
    """For each pod, its calls by code."""
    counts = {pod: Counter() for pod in cluster.pods(service)}
    for pod, count in counts.items():
        for sample in cluster.samples(pod, "leadline_calls_total"):
            if service in sample.labels["service"].lower():
                count[sample.labels["code"]] += sample.value
    return counts


def test_a_shape_campaign_survives_the_loss_of_every_pod(cluster, client):
    campaign, seen = client.create(SHAPES), {}

    def goes_on():
        before = campaign.status().completed
        until(lambda: campaign.status().completed > before)
        seen.update({trial.id: trial for trial in campaign.trials("completed") if trial.id not in seen})

    def loses_a_run():
        for pod in cluster.running_simulations()[:1]:
            cluster.kubectl("delete", "pod", pod, "--grace-period=1", "--ignore-not-found", namespace=RUNS)
        return losses(campaign)

    with busy_lab(client, "lab", pause=1):
        goes_on()
        until(loses_a_run)
        print("a run's pod:", losses(campaign))
        for service in (*SERVICES, "postgres"):
            began = time.monotonic()
            cluster.kubectl("delete", "pods", *cluster.pods(service), "--grace-period=1")
            cluster.settle()
            goes_on()
            print(f"{service}: a further result {time.monotonic() - began:.0f} s after its pods were deleted")
    budget = campaign.status().spent + 6
    campaign.update(budget=budget)
    status = campaign.wait(300)

    assert (status.state, status.spent, status.pending, status.lost) == ("finished", budget, 0, 0)
    trials = {trial.id: trial for trial in campaign.trials()}
    assert sum(trial.state == "completed" or bool(campaign.record(trial.id).log) for trial in trials.values()) == budget
    assert {id: trials[id] for id in seen} == seen
    assert_each_trial_ended_once(campaign)
    assert campaign.picture(campaign.best().id).startswith(b"\x89PNG")
    print(f"{status.completed} completed of a budget of {budget}; lost runs: {losses(campaign)}")


def test_new_replicas_get_calls_and_scaling_loses_none(cluster, client):
    def failures():
        """The client would hide these by trying again."""
        return {pod: count.total() - count["OK"] for pod, count in calls(cluster, "coordinator").items()}

    def scale(replicas):
        cluster.kubectl("scale", "deployments", "leadline-surrogate", "leadline-candidate", f"--replicas={replicas}")
        cluster.settle()
        until(lambda: len(cluster.pods("surrogate")) == len(cluster.pods("candidate")) == replicas)

    before = failures()
    with busy_lab(client, "scaled", pause=0.2) as acknowledged:
        until(lambda: len(acknowledged) > 8)
        scale(3)
        began = time.monotonic()
        for service in ("surrogate", "candidate"):
            until(lambda service=service: all(count["OK"] for count in calls(cluster, service).values()))
        print(f"every replica had a call {time.monotonic() - began:.0f} s after all were ready")
        scale(1)
        so_far = len(acknowledged)
        until(lambda: len(acknowledged) > so_far + 5)
    assert failures() == before


@pytest.mark.parametrize("simulator", ["coiled-reactor", "park-ramirez"])
def test_a_python_simulator_runs_as_jobs(cluster, client, simulator):
    campaign = client.create({"name": simulator, "simulator": {"name": simulator}, "budget": 4, "parallel": 2})
    until(lambda: cluster.get("jobs", namespace=RUNS))
    status = campaign.wait(300)
    assert (status.state, status.completed) == ("finished", 4)
    assert_each_trial_ended_once(campaign)


def troubled(client, simulator):
    return client.create({"name": simulator, "simulator": {"name": simulator}, "budget": 1})


def assert_waits_for(campaign, cause):
    until(lambda: cause in campaign.status().reason.lower(), 60)
    status = campaign.status()
    print(status.reason)
    assert (status.pending, status.failed, status.lost) == (1, 0, 0)


@pytest.mark.parametrize(("simulator", "cause"), [("absent", "leadline-absent"), ("giant", "insufficient cpu")])
def test_a_run_that_cannot_start_says_why(client, simulator, cause):
    assert_waits_for(troubled(client, simulator), cause)


def test_a_full_quota_and_then_an_eviction_show_their_causes(cluster, client):
    cluster.create("v1", "ResourceQuota", "none", {"hard": {"pods": "0"}}, RUNS)
    try:
        campaign = troubled(client, "sleeper")
        assert_waits_for(campaign, "quota")
    finally:
        cluster.kubectl("delete", "resourcequota", "none", namespace=RUNS)
    (pod,) = until(cluster.running_simulations)
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
    cluster.kubectl("create", "--raw", f"/api/v1/namespaces/{RUNS}/pods/{pod}/eviction", "-f", "-", given=eviction)
    (reason,) = until(lambda: losses(campaign), 60)
    print(reason)
    assert "evict" in reason.lower()
    assert campaign.status().failed == 0


def test_running_out_of_memory_pauses_the_loop_and_teaches_nothing(client):
    status = troubled(client, "glutton").wait(120)
    print(status.reason)
    assert (status.state, status.lost, status.failed) == ("paused", 1, 0)
    assert "memory" in status.reason


def test_secrets_are_needed_and_reach_no_log_and_no_job(cluster, address, client):
    with cluster.connect(address, "read-token") as reader, pytest.raises(leadline.Error, match="read"):
        troubled(reader, "sleeper")
    with cluster.connect(address, "service-token") as stranger, pytest.raises(leadline.Error, match="token"):
        stranger.campaigns()
    troubled(client, "sleeper")
    (pod,) = until(lambda: cluster.get("pods", namespace=RUNS))
    assert not [volume for volume in pod["spec"]["volumes"] if "emptyDir" not in volume]
    shown = cluster.logs() + json.dumps(pod)
    assert "listening" in shown
    for name in ("write-token", "read-token", "service-token", "database-password"):
        assert (cluster.secrets / name).read_text().strip() not in shown


def test_the_simulation_service_may_do_nothing_at_home(cluster):
    account = f"--as=system:serviceaccount:{HOME}:leadline-simulation"
    cluster.kubectl("get", "jobs", account, namespace=RUNS)
    for kind, namespace in (("jobs", HOME), ("secrets", HOME), ("secrets", RUNS)):
        with pytest.raises(AssertionError, match="Forbidden"):
            cluster.kubectl("get", kind, account, namespace=namespace)


@pytest.fixture(scope="module")
def _operators_kinds(cluster):
    """Where the Prometheus Operator is missing, its kinds are declared with any contents allowed."""
    group, made = "monitoring.coreos.com", []
    for kind in ("PodMonitor", "PrometheusRule"):
        plural = f"{kind.lower()}s"
        if not cluster.kubectl("get", "crd", f"{plural}.{group}", "--ignore-not-found"):
            schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
            versions = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
            spec = {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": versions,
            }
            cluster.create("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec)
            made.append(f"crd/{plural}.{group}")
            cluster.kubectl("wait", "--for=condition=Established", made[-1])
    yield
    for definition in made:
        cluster.kubectl("delete", definition)


@pytest.mark.usefixtures("_operators_kinds")
@pytest.mark.parametrize("components", [*([name] for name in COMPONENTS), COMPONENTS], ids="+".join)
def test_the_api_server_accepts(cluster, components):
    with editing(cluster.site / "kustomization.yaml") as site:
        site["components"] = [f"../components/{name}" for name in components]
    cluster.kubectl("apply", "--kustomize", cluster.site, "--dry-run=server", "--validate=strict", namespace=None)


def test_each_service_keeps_within_its_request_of_memory(cluster):
    for pod in cluster.get("pods", "--selector=app.kubernetes.io/component!=postgres"):
        (resident,) = cluster.samples(pod["metadata"]["name"], "process_resident_memory_bytes")
        requested = pod["spec"]["containers"][0]["resources"]["requests"]["memory"]
        print(f"{pod['metadata']['name']}: {resident.value / 2**20:.0f} MiB of {requested}")
        assert resident.value < int(requested[:-2]) * {"Mi": 2**20, "Gi": 2**30}[requested[-2:]]
