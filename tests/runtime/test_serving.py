import json
import os
import signal
import subprocess
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from prometheus_client.parser import text_string_to_metric_families

import leadline
from leadline import errors, status
from leadline.v1 import candidate_pb2
from leadline.v1 import coordinator_pb2 as pb
from leadline_services import deadline
from leadline_services.runtime import INSTANCE_HEADER
from leadline_services.runtime.server import MOST_STREAMS, Server
from tests.support.calls import Api, spec, until, values
from tests.support.servers import LEADLINE, ServerProcess

SERVICE = "leadline.v1.CoordinatorService"


def test_a_server_listens_on_loopback_with_health_and_reflection(server):
    assert server.address.startswith("127.0.0.1:")
    for service in ("", SERVICE):
        answer = health_pb2_grpc.HealthStub(server.channel()).Check(health_pb2.HealthCheckRequest(service=service))
        assert answer.status == answer.SERVING
    reflected = ProtoReflectionDescriptorDatabase(server.channel())
    assert SERVICE in reflected.get_services()
    assert reflected.FindFileContainingSymbol(SERVICE).name == "leadline/v1/coordinator.proto"


def test_a_call_is_counted_and_logged_as_json(server):
    def refusals():
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        text = direct.open(f"http://127.0.0.1:{server.metrics_port}/metrics").read().decode()
        wanted = ("leadline_calls_total", {"service": "CoordinatorService", "method": "GetBest", "code": "NOT_FOUND"})
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        return sum(sample.value for sample in samples if (sample.name, sample.labels) == wanted)

    before = refusals()
    with pytest.raises(errors.NotFound):
        Api(server).GetBest(campaign="nowhere")
    assert refusals() == before + 1
    lines = [json.loads(line) for line in server.log.read_text().splitlines()]
    assert ("GetBest", "NOT_FOUND") in [(line.get("method"), line.get("code")) for line in lines]


def test_bytes_that_are_no_request_are_an_invalid_argument(server):
    with pytest.raises(grpc.RpcError) as refusal:
        server.channel().unary_unary(f"/{SERVICE}/GetCampaign")(b"\xff\xff", timeout=30)
    assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_a_call_meant_for_an_earlier_holder_of_the_port_is_not_served(server):
    with pytest.raises(errors.Unavailable, match="another server"):
        Api(server).send("ListCampaigns", pb.ListCampaignsRequest(), metadata=[(INSTANCE_HEADER, "earlier")])


def test_a_port_is_never_shared(server, tmp_path):
    command = [LEADLINE, "serve", "--port", str(server.port), "--data", tmp_path]
    second = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert second.returncode != 0
    assert "cannot listen" in second.stderr


def test_a_folder_that_is_served_is_used_through_its_server(server, name):
    with leadline.local(server.folder) as client:
        uid = client.create(spec(name)).uid
    assert Api(server).GetCampaign(campaign=name).campaign.uid == uid


class Candidate:
    """A candidate service that answers once `go` is set."""

    def __init__(self):
        self.asked, self.go, self.given_up = threading.Event(), threading.Event(), threading.Event()
        self.fault, self.port = None, 0
        self.start()

    def start(self):
        self.server = Server({candidate_pb2.DESCRIPTOR.services_by_name["CandidateService"]: self}, port=self.port)
        self.port = int(self.server.address.rpartition(":")[2])

    ProposeAmong = ProposeAlternatives = None  # only for families and offers

    def Propose(self, request):
        deadline.on_end(self.given_up.set)
        self.asked.set()
        while not self.go.wait(0.01):
            deadline.check()
        if self.fault:
            raise self.fault
        return candidate_pb2.ProposeResponse(settings=[{"parameters": values(x=0.5)}])


@pytest.fixture
def slow():
    candidate = Candidate()
    yield candidate
    candidate.server.stop(0)


@pytest.fixture
def coordinator(tmp_path, slow):
    with ServerProcess(tmp_path, "coordinator", "--candidate", slow.server.address) as running:
        Api(running).CreateCampaign(spec=spec("c", strategy="default"))
        yield running


def test_sigterm_lets_calls_end_closes_streams_and_takes_no_more(coordinator, slow):
    api = Api(coordinator)
    stream = api.stub.WatchEvents(pb.WatchEventsRequest(campaign="c"), timeout=30)
    next(stream)
    with ThreadPoolExecutor() as pool:
        under_way = pool.submit(api.SuggestTrials, campaign="c")
        assert slow.asked.wait(30)
        coordinator.process.terminate()
        with pytest.raises(grpc.RpcError) as ended:
            next(stream)
        assert ended.value.code() == grpc.StatusCode.UNAVAILABLE
        with pytest.raises((errors.Unavailable, errors.Cancelled)):
            api.GetCampaign(campaign="c")
        slow.go.set()
        assert len(under_way.result().trials) == 1
    assert coordinator.process.wait(30) == 0


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="finds threads through /proc")
def test_sigterm_is_heard_whichever_thread_gets_it(coordinator):
    threads = [int(task.name) for task in Path(f"/proc/{coordinator.process.pid}/task").iterdir()]
    os.kill(min(set(threads) - {coordinator.process.pid}), signal.SIGTERM)  # Linux offers it to that thread first
    assert coordinator.process.wait(10) == 0


def test_open_streams_never_keep_a_report_out(coordinator):
    api = Api(coordinator)

    def watch():
        stream = api.stub.WatchEvents(pb.WatchEventsRequest(campaign="c"), timeout=120)
        try:
            next(stream)
        except grpc.RpcError as failure:
            refusals.append(status.from_rpc_error(failure))
            return None
        return stream

    refusals = []
    streams = [watch() for _ in range(2 * MOST_STREAMS + 1)]
    assert len(refusals) == MOST_STREAMS + 1
    assert all(isinstance(each, errors.Overloaded) and "256 streams" in str(each) for each in refusals)
    with pytest.raises(grpc.RpcError, match="256 streams"):
        ProtoReflectionDescriptorDatabase(api.channel).get_services()
    api.AddTrials(campaign="c", trials=[{"parameters": values(x=0.5)}])
    api.ReportTrials(campaign="c", reports=[{"trial_id": 1, "results": [{"name": "y", "value": 1}]}])
    assert next(streams[0]).event.trial_id == 1
    streams[0].cancel()
    until(watch)


def test_a_service_that_is_silent_or_down_is_unavailable_and_the_campaign_goes_on(coordinator, slow):
    api = Api(coordinator)
    with pytest.raises(errors.Unavailable, match="candidate service"):
        api.SuggestTrials(campaign="c", timeout=2)
    slow.server.stop(0)
    with pytest.raises(errors.Unavailable, match="candidate service"):
        api.SuggestTrials(campaign="c", timeout=2)
    slow.go.set()
    slow.start()
    with leadline.connect(coordinator.address) as client:
        assert [trial.id for trial in client.campaign("c").suggest()] == [1]


def test_hanging_up_cancels_the_work_downstream_and_a_crash_there_leaks_no_detail(coordinator, slow):
    api = Api(coordinator)
    call = api.stub.SuggestTrials.future(pb.SuggestTrialsRequest(campaign="c"))
    assert slow.asked.wait(30)
    call.cancel()
    assert slow.given_up.wait(30)
    slow.fault = KeyError("a private detail")
    slow.go.set()
    with pytest.raises(errors.Error, match="see the server's log") as crash:
        api.SuggestTrials(campaign="c")
    assert (crash.value.code, "private" in str(crash.value)) == ("INTERNAL", False)
    assert not api.ListTrials(campaign="c").trials


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="finds processes through /proc")
def test_a_killed_child_comes_back_and_none_outlives_its_coordinator(tmp_path):
    def children():
        tasks = Path(f"/proc/{server.process.pid}/task")
        return [int(pid) for task in tasks.iterdir() for pid in (task / "children").read_text().split()]

    def command(pid):
        return subprocess.run(["cat", f"/proc/{pid}/cmdline"], capture_output=True).stdout

    with ServerProcess(tmp_path) as server, leadline.connect(server.address) as client:
        assert children() == []
        simulators = client.simulators()
        (first,) = children()
        os.kill(first, signal.SIGKILL)
        assert client.simulators() == simulators
        (second,) = children()
        server.kill()
        until(lambda: not command(second))
