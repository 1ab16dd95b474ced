"""Replicas, full queues and fair turns."""

import socket
import socketserver
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client import REGISTRY

import leadline
from leadline import errors, patience
from leadline.v1 import candidate_pb2, coordinator_pb2
from leadline.v1.candidate_pb2_grpc import CandidateServiceStub
from leadline.v1.coordinator_pb2_grpc import CoordinatorServiceStub
from leadline_services import deadline, turns
from leadline_services.coordinator.servicer import SERVICE
from leadline_services.coordinator.web import Site
from leadline_services.coordinator.web import server as web
from leadline_services.runtime import server as runtime
from leadline_services.runtime.access import OPEN
from leadline_services.runtime.backends import Backend, Remote
from tests.support.calls import until
from tests.support.servers import free_port


class Names(socketserver.BaseRequestHandler):
    """A name server that gives its `hosts` for any name, as for a headless Service (RFC 1035, section 4.1)."""

    def handle(self):
        query, channel = self.request
        question = query[12 : query.index(0, 12) + 5]
        hosts = list(self.server.hosts) if question[-4:-2] == b"\0\1" else []
        records = b"".join(struct.pack("!HHHIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(host) for host in hosts)
        header = query[:2] + struct.pack("!5H", 0x8580, 1, len(hosts), 0, 0)
        channel.sendto(header + question + records, self.client_address)


class Replica:
    ProposeAmong = ProposeAlternatives = None

    def __init__(self, host, port):
        self.calls, self.hangs, self.hung = 0, False, threading.Event()
        service = candidate_pb2.DESCRIPTOR.services_by_name["CandidateService"]
        self.server = runtime.Server({service: self}, host=host, port=port, replica=True)

    def Propose(self, request):
        self.calls += 1
        while self.hangs:
            self.hung.set()
            time.sleep(0.01)
            deadline.check()
        return candidate_pb2.ProposeResponse()


def test_calls_find_new_replicas_and_outlive_those_that_go(monkeypatch):
    monkeypatch.setattr(runtime, "_REPLICA_OPTIONS", [(name, 300) for name, _ in runtime._REPLICA_OPTIONS])
    port, hosts, done = free_port(), ["127.0.0.1", "127.0.0.2", "127.0.0.3"], threading.Event()
    with ExitStack() as stack:
        first, second, third = replicas = [Replica(host, port) for host in hosts]
        for replica in replicas:
            stack.callback(replica.server.stop, 0)
        names = stack.enter_context(socketserver.UDPServer(("127.0.0.1", 0), Names))
        names.hosts = hosts[:1]
        threading.Thread(target=names.serve_forever, daemon=True).start()
        stack.callback(names.shutdown)
        remote = stack.enter_context(
            closing(Remote(f"dns://127.0.0.1:{names.server_address[1]}/replicas.test.:{port}"))
        )
        backend = Backend("candidate", CandidateServiceStub, remote)

        def keep_calling():
            while not done.wait(0.005):
                backend.call(lambda stub: stub.Propose, candidate_pb2.ProposeRequest())

        calling = stack.enter_context(ThreadPoolExecutor()).submit(keep_calling)
        stack.callback(done.set)
        until(lambda: first.calls or calling.done())
        names.hosts, began = hosts, time.monotonic()
        until(lambda: min(second.calls, third.calls) > 5 or calling.done())
        assert time.monotonic() - began < 20  # gRPC by itself would take 30 s
        second.server.stop(5)
        third.hangs = True
        assert third.hung.wait(30)
        before = first.calls
        third.server.stop(0)
        until(lambda: first.calls > before + 5 or calling.done())
        done.set()
        calling.result()


@pytest.mark.parametrize(("fault", "calls"), [(errors.Overloaded, 3), (errors.ResourceExhausted, 1)])
def test_a_client_waits_out_overload_but_not_a_full_disk(fault, calls):
    class Busy:
        ids = ()

        def __getattr__(self, _):
            return self.answer

        def answer(self, request):
            self.ids += (request.request_id,)
            if len(self.ids) < 3:
                raise fault("no room")
            return coordinator_pb2.DeleteCampaignResponse()

    server = runtime.Server({SERVICE: (busy := Busy())})
    with ExitStack() as stack, leadline.connect(server.address) as client:
        stack.callback(server.stop, 0)
        if calls == 1:
            stack.enter_context(pytest.raises(fault))
        client.delete("c")
    assert busy.ids == busy.ids[:1] * calls


class Slow:
    """A coordinator whose suggestions wait for `go`."""

    def __init__(self):
        self.go, self.waiting = threading.Event(), []

    def __getattr__(self, _):
        return lambda request: coordinator_pb2.ReportTrialsResponse()

    def SuggestTrials(self, request):
        self.waiting.append(request)
        self.go.wait(60)
        return coordinator_pb2.SuggestTrialsResponse()


@pytest.fixture
def slow():
    slow = Slow()
    slow.server = runtime.Server({SERVICE: slow})
    yield slow
    slow.go.set()
    slow.server.stop(0)


def test_long_calls_keep_out_no_report_and_no_health_check(slow):
    with grpc.insecure_channel(slow.server.address) as channel:
        stub, request = CoordinatorServiceStub(channel), coordinator_pb2.SuggestTrialsRequest()
        calls = [stub.SuggestTrials.future(request) for _ in range(runtime._THREADS)]
        until(lambda: len(slow.waiting) + sum(call.done() for call in calls) == len(calls))
        stub.ReportTrials(coordinator_pb2.ReportTrialsRequest(), timeout=10)
        health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=10)
        assert len(slow.waiting) == 256
        assert all(patience.is_overload(call.exception()) for call in calls if call.done())
        slow.go.set()
        until(lambda: all(call.done() for call in calls))
        stub.SuggestTrials(request, timeout=10)


def test_long_calls_over_http_keep_out_no_report(slow):
    def post(method):
        connection = stack.enter_context(closing(HTTPConnection(urlsplit(url).netloc, timeout=10)))
        connection.request("POST", f"/v1/{method}", "{}", {"Content-Type": "application/json"})
        return connection

    with ExitStack() as stack:
        url = stack.enter_context(web.pages(Site(0), None, "127.0.0.1", 0, slow.server.address, OPEN))
        calls = [post("SuggestTrials") for _ in range(web._THREADS)]
        until(lambda: len(slow.waiting) >= 32)
        assert post("ReportTrials").getresponse().status == 200
        assert post("SuggestTrials").getresponse().status == 429
        slow.go.set()
        assert {call.getresponse().status for call in calls} == {200, 429}


def test_long_maths_gives_way_and_the_queue_is_bounded(monkeypatch):
    begun, done, inside = threading.Event(), threading.Event(), []

    def work(until_done):
        with turns.take():
            begun.set()
            while True:
                inside.append(1)
                time.sleep(0.002)
                assert inside == [1]
                inside.pop()
                deadline.check()
                if not until_done or done.is_set():
                    return

    monkeypatch.setattr(turns, "SLICE_SECONDS", 0.01)
    with ThreadPoolExecutor(4) as pool:
        try:
            heavy = [pool.submit(work, True) for _ in range(2)]
            assert begun.wait(30)
            pool.submit(work, False).result(30)
            until(lambda: REGISTRY.get_sample_value("leadline_queue_length", {"queue": "maths"}) == 2)
            monkeypatch.setattr(turns, "MOST_QUEUED", 2)
            with pytest.raises(errors.Overloaded):
                work(False)
        finally:
            done.set()
    assert [each.result() for each in heavy] == [None, None]
