"""Runs as Jobs, over gRPC, against a mock API server. The pod's own script is run for real."""

import copy
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from leadline import errors
from leadline.v1 import simulation_pb2 as pb
from leadline_services.runtime.server import Server
from leadline_services.simulation import servicer
from tests.simulation.mock_cluster import MockCluster
from tests.simulation.service import Caller, results, simulator, until

RESULT = """echo '{"results": {"y": 1.5}}'"""
RUNNING = {"running": {}}
READY = {"type": "Ready", "status": "True"}
OWN = {
    "command": [sys.executable, "-c", "import json, sys; run = json.load(sys.stdin); exec(run['settings']['code'])"],
    "parameters": [{"name": "x", "min": 0, "max": 1}],
    "objectives": [{"name": "y", "goal": "maximize"}],
    "settings": {"code": "", "text": ""},
}
LICENCE = {"name": "LICENCE", "valueFrom": {"secretKeyRef": {"name": "licence", "key": "text"}}}
TEMPLATED = OWN | {
    "image": "own:1",
    "checkpoint": {"claim": "scratch"},
    "resources": {"requests": {"memory": "8Gi"}},
    "pod": {
        "spec": {
            "automountServiceAccountToken": True,
            "tolerations": [{"key": "spot"}],
            "containers": [{"name": "simulator", "env": [LICENCE]}],
        }
    },
}


@pytest.fixture
def cluster(tmp_path):
    cluster = MockCluster(tmp_path)
    yield cluster
    cluster.close()


@pytest.fixture
def replica(cluster, tmp_path):
    kubernetes = {"namespace": "runs", "image": "services:1", "solver_image": "solver:1", "kubeconfig": "kubeconfig"}
    kubernetes["pod"] = {"spec": {"tolerations": [{"key": "batch"}]}}
    config = {"kubernetes": kubernetes, "simulators": {"own": OWN, "templated": TEMPLATED}}
    (tmp_path / "server.yaml").write_text(json.dumps(config))
    started = []

    def start():
        made = servicer.create(tmp_path, tmp_path / "server.yaml")
        started.append((made, Server({servicer.SERVICE: made})))
        return Caller().connect(started[-1][1].address)

    yield start
    for made, server in started:
        made._executor.close()
        server.stop(0)


@pytest.fixture
def service(replica):
    return replica()


def start(service, shell=RESULT, id="c-1-1", name="own", code=None, **options):
    code = code or f"import os; os.execlp('sh', 'sh', '-c', {shell!r})"
    return service.start(simulator(name, code=code, **options), {"x": 0.5}, id)


def listed(service):
    return service.call("ListRuns", prefix="c-").runs


def disruption(reason):
    return {"type": "DisruptionTarget", "status": "True", "reason": reason}


def test_replicas_start_one_job_and_agree_on_it_until_it_is_released(cluster, replica):
    first, second = replica(), replica()
    with ThreadPoolExecutor() as pool:
        (run,) = set(pool.map(start, [first, second, first, second]))
    assert list(cluster.objects["jobs"]) == ["run-c-1-1"]
    with pytest.raises(errors.AlreadyExists):
        start(second, "other inputs")
    cluster.pod(run, RUNNING)
    cluster.logs["pod-c-1-1"] = b'hello\n{"progress": 0.25}\n'
    assert second.get(run) == pb.Run(id=run, state="RUN_STATE_RUNNING", progress=0.25, log="hello\n")
    cluster.execute(run)
    assert results(first.end(run)) == {"y": 1.5}
    assert first.get(run) == second.get(run) == replica().get(run) == first.call("CancelRun", id=run).run
    for service in (first, second):
        service.call("ReleaseRun", id=run)
        assert not listed(service)
    assert cluster.objects == {"jobs": {}, "pods": {}, "events": {}}


def test_a_job_that_another_replica_started_takes_a_slot_until_it_ends(cluster, replica):
    first, second = replica(), replica()
    run = start(first)
    until(lambda: listed(second))
    next_run = {"id": "c-2-1", "simulator": simulator("own", code=""), "parameters": [{"name": "x", "number": 0.5}]}
    with pytest.raises(errors.ResourceExhausted, match="slots are in use"):
        second.call("StartRun", **next_run, group="c-", slots=1)
    cluster.execute(run)
    second.end(run)
    second.call("StartRun", **next_run, group="c-", slots=1)
    assert list(cluster.objects["jobs"]) == ["run-c-1-1", "run-c-2-1"]


def test_a_pod_is_restricted_and_takes_the_operator_s_template(cluster, service):
    runs = [start(service, id=id, name="templated") for id in ("c-1-1", "c-1-2", "c-2-1")]
    pods = [cluster.job(run)["spec"]["template"]["spec"] for run in runs]
    pod, (container,) = pods[0], pods[0]["containers"]
    assert (pod["automountServiceAccountToken"], pod["securityContext"]["runAsNonRoot"]) == (False, True)
    assert container["securityContext"]["capabilities"] == {"drop": ["ALL"]}
    assert pod["tolerations"] == [{"key": "batch"}, {"key": "spot"}]
    assert (container["image"], container["resources"], container["env"][-1]) == (
        "own:1",
        TEMPLATED["resources"],
        LICENCE,
    )
    assert pod["volumes"][-1]["persistentVolumeClaim"] == {"claimName": "scratch"}
    first, retry, other = (each["containers"][0]["volumeMounts"][-1]["subPath"] for each in pods)
    assert first == retry != other
    assert "activeDeadlineSeconds" not in json.dumps(cluster.job(runs[0]))


def test_the_built_in_simulators_run_as_jobs(cluster, service, simulation):
    process, feed = simulator("park-ramirez", stages=1), {"feed_1": 0.5}
    cluster.execute(run := service.start(process, feed))
    assert results(service.end(run)) == results(simulation.run(process, feed))
    solving = cluster.job(service.start(simulator("deposition"), {}))["spec"]["template"]["spec"]["containers"][0]
    assert (solving["image"], solving["command"][-1], solving["resources"]["requests"]["cpu"]) == (
        "solver:1",
        "deposition",
        "1",
    )


def test_long_text_arrives_as_it_is_and_long_details_come_back_past_a_noisy_log(cluster, service):
    text = "$(HOME) $$ $HOME `id` '\"\\n %s é\n" * 3000
    echo = "print(json.dumps({'results': {'y': 1}, 'text': run['settings']['text']}), end='\\r\\n', flush=True)"
    run = start(service, code=f"{echo}; print('noise\\n' * 5000); print('{{oops', file=sys.stderr)", text=text[:99_000])
    cluster.execute(run)
    log, cluster.logs["pod-c-1-1"] = cluster.logs["pod-c-1-1"], None
    with pytest.raises(errors.Unavailable, match="cannot be read yet"):
        service.get(run)
    assert listed(service)[0].state == pb.RUN_STATE_RUNNING
    cluster.logs["pod-c-1-1"] = log
    assert json.loads(service.get(run).details)["text"] == text[:99_000]
    assert "noise\nnoise" in service.get(run).log


@pytest.mark.parametrize(
    ("shell", "state", "reason"),
    [
        ("""echo '{"failed": "clogged"}'; echo '{"progress": 1}'; exit 2""", "FAILED", "clogged"),
        (f"{RESULT}; exit 3", "LOST", "exit status 3"),
        ("kill -9 $$", "LOST", "signal 9"),
        ("true", "LOST", "no result"),
        (f"{RESULT}; exec sleep 30", "LOST", "time limit of 1 s"),
    ],
)
def test_a_simulator_ends_as_it_would_locally(cluster, service, shell, state, reason):
    cluster.execute(run := start(service, shell, time_limit=1 if "sleep" in shell else 60))
    ended = service.end(run)
    assert pb.RunState.Name(ended.state) == f"RUN_STATE_{state}"
    assert reason in ended.reason


def test_an_evicted_simulator_may_save_its_work_but_cannot_blame_the_design(cluster, service, tmp_path):
    last_words = f"""touch {tmp_path}/saved; echo '{{"failed": "my solver died"}}'; exit"""
    run = start(service, f"bye() {{ {last_words}; }}; trap bye TERM; sleep 30 >&- & touch {tmp_path}/up; wait")
    evicted = {"deleting": True, "conditions": [READY, disruption("EvictionByEvictionAPI")]}

    def evict(process):
        until((tmp_path / "up").exists)
        cluster.pod(run, RUNNING, **evicted)
        assert service.get(run).state == pb.RUN_STATE_RUNNING
        process.terminate()

    cluster.execute(run, evict, **evicted)
    assert (service.end(run).state, (tmp_path / "saved").exists()) == (pb.RUN_STATE_LOST, True)
    assert "evicted" in service.get(run).reason


@pytest.mark.parametrize(
    ("pod", "reason"),
    [
        ({"state": {"terminated": {"reason": "OOMKilled", "message": 'ended 0 15\n{"failed": ""}\n'}}}, "of memory"),
        ({"phase": "Failed", "reason": "Evicted", "message": "low on disk"}, "evicted: Evicted: low on disk"),
        ({"state": RUNNING, "deleting": True, "conditions": [disruption("DeletionByTaintManager")]}, "node was lost"),
        ({"state": RUNNING, "change": "DELETED", "conditions": [disruption("PreemptionByScheduler")]}, "Preemption"),
        ({"state": RUNNING, "change": "DELETED"}, "pod was deleted"),
        ({"state": {"terminated": {"exitCode": 128, "reason": "StartError", "message": "no /bin/sh"}}}, "no /bin/sh"),
        ({"state": {"terminated": {"message": "ended 0 90000\n"}}}, "missing from its pod's log"),
    ],
)
def test_a_loss_shows_its_cause_even_after_the_pod_has_gone(cluster, service, replica, pod, reason):
    run = start(service)
    listed(service)  # by now it watches
    cluster.pod(run, **pod)
    ended = service.end(run)
    assert (ended.state, reason in ended.reason) == (pb.RUN_STATE_LOST, True), ended
    cluster.pod(run, change="DELETED")
    assert replica().get(run) == ended


@pytest.mark.parametrize(
    ("pod", "cause"),
    [
        ({"state": {"waiting": {"reason": "ImagePullBackOff"}}}, "image cannot be pulled"),
        ({"state": {"waiting": {"reason": "CreateContainerConfigError", "message": "no secret"}}}, "no secret"),
        ({"conditions": [{"type": "PodScheduled", "status": "False", "message": "no cpu"}]}, "scheduled: no cpu"),
        (None, "quota is full"),
    ],
)
def test_a_run_waits_with_its_cause_and_then_runs(cluster, service, pod, cause):
    run = start(service, time_limit=0.001)
    if pod:
        cluster.pod(run, **pod)
    else:
        event = {"metadata": {"name": "e"}, "involvedObject": cluster.job(run)["metadata"]}
        cluster.put("events", event | {"message": "forbidden: exceeded quota: team"})
    until(lambda: cause in listed(service)[0].waiting_for)
    cluster.pod(run, RUNNING)
    assert (service.get(run).state, service.get(run).waiting_for) == (pb.RUN_STATE_RUNNING, "")


def test_a_job_that_failed_unseen_is_lost_and_a_cancelled_one_is_suspended(cluster, service, replica):
    failed, cancelled = start(service), start(service, id="c-2-1")
    cluster.put("jobs", cluster.job(failed) | {"status": {"conditions": [{"type": "Failed", "status": "True"}]}})
    assert "pod was deleted" in service.end(failed).reason
    assert (
        service.call("CancelRun", id=cancelled).run.reason == replica().get(cancelled).reason == "the run was cancelled"
    )
    assert cluster.job(cancelled)["spec"]["suspend"]


def test_refusals_name_their_cause(cluster, service, replica):
    run = start(service)
    cluster.refusal = 403, "exceeded quota: count/jobs.batch"
    assert start(service) == run
    with pytest.raises(errors.ResourceExhausted, match="exceeded quota"):
        start(service, id="c-2-1")
    cluster.refusal = 400, 'unknown field "spec.template.spec.toleratons"'
    with pytest.raises(errors.InvalidArgument, match=r"is invalid.*toleratons"):
        replica()


@pytest.mark.parametrize("expire", [False, True])
def test_a_broken_watch_misses_nothing(cluster, service, expire):
    ended, deleted, released = (start(service, id=f"c-{trial}-1") for trial in (1, 2, 3))
    cluster.pod(deleted, RUNNING)
    until(lambda: not listed(service)[1].waiting_for)
    cluster.calls.clear()
    with cluster.changed:
        cluster.pod(ended, {"terminated": {"message": 'ended 0 22\n{"results": {"y": 2}}\n'}})
        cluster.pod(deleted, RUNNING, "DELETED")
        cluster.put("jobs", cluster.job(released), "DELETED")
        cluster.disconnect(expire)
    until(lambda: [run.state for run in listed(service)] == [pb.RUN_STATE_COMPLETED, pb.RUN_STATE_LOST])
    assert (("GET", "pods", None) in cluster.calls) == expire


def test_a_thousand_runs_in_flight_cost_no_calls(cluster, service, replica):
    model = cluster.job(start(service))
    for trial in range(2, 1001):
        job = copy.deepcopy(model)
        job["metadata"] |= {"name": f"run-c-{trial}-1", "uid": str(trial)}
        job["metadata"]["annotations"]["leadline/run"] = f"c-{trial}-1"
        cluster.put("jobs", job, "ADDED")
    late = replica()
    until(lambda: len(listed(late)) == len(listed(service)) == 1000)
    cluster.calls.clear()
    began = time.monotonic()
    assert len(late.call("ListRuns", prefix="c-", wait=0.2).runs) == 1000
    assert time.monotonic() - began >= 0.2
    assert not [call for call in cluster.calls if call[1] != "events"]
