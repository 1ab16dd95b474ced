"""What each client adds to a call, over its bare stub."""

import statistics
import time
import uuid
from collections.abc import Callable
from typing import Annotated

import grpc
import typer

import leadline
from benchmarks.harness.report import Report
from benchmarks.harness.served import server
from benchmarks.problems.bowl import rippled_bowl
from leadline.v1 import coordinator_pb2 as api
from leadline.v1.coordinator_pb2_grpc import CoordinatorServiceStub

TARGET_MS = 2
PLATE, PARAMETERS = 24, 6
WARM_UP = 50


def clients(calls: Annotated[int, typer.Option(min=1, help="Timed calls of each kind.")] = 300) -> None:
    """Milliseconds that the Python, TypeScript and C++ clients add to a call."""
    from tests.conformance.drivers import PROGRAMS, driver_for

    report = Report(
        f"Median milliseconds of {calls} calls on loopback, through the client and its bare stub in turn, after "
        f"{WARM_UP} that are not timed. Added is the median difference. A trial has {PARAMETERS} parameters.",
        *("Client", "Call", "Stub", "Client", "Added"),
    )

    def measure(language: str, time_calls: Callable[[str], list[float]]) -> None:
        rounds = [time_calls(uuid.uuid4().hex) for _ in range(WARM_UP + calls)][WARM_UP:]
        for call, index in (("report one result", 0), (f"list {PLATE} trials", 2)):
            triples = [(each[index + 1], each[index], each[index] - each[index + 1]) for each in rounds]
            medians = [1000 * statistics.median(column) for column in zip(*triples, strict=True)]
            cells = (f"{median:.2f}" for median in medians)
            report.check(language, call, *cells, target=f"< {TARGET_MS}", met=medians[2] < TARGET_MS)

    with server() as (address, _), leadline.connect(address) as client, grpc.insecure_channel(address) as channel:
        objectives = [{"name": "y", "goal": "minimize"}]
        campaign = client.create(rippled_bowl(PARAMETERS).campaign | {"name": "bowl", "objectives": objectives})
        settings = [{f"x{axis}": index / PLATE for axis in range(PARAMETERS)} for index in range(PLATE)]
        campaign.add_many(leadline.NewTrial(setting, {"y": 1}) for setting in settings)
        stub = CoordinatorServiceStub(channel)
        measure("python", lambda request_id: _time_python(campaign, stub, request_id))
        for language in PROGRAMS:
            with driver_for(language) as ask:
                ask("connect", address=address)
                ask("open", name=campaign.name)
                measure(language, lambda request_id: ask("time", request_id=request_id))
    report.finish()


def _time_python(campaign: leadline.Campaign, stub: CoordinatorServiceStub, request_id: str) -> list[float]:
    """As the step "time" of the other languages' drivers."""
    reports = [{"trial_id": 1, "results": [{"name": "y", "value": 1}]}]
    return [
        _seconds(lambda: campaign.report(1, {"y": 1})),
        _seconds(
            lambda: stub.ReportTrials(api.ReportTrialsRequest(campaign="bowl", reports=reports, request_id=request_id))
        ),
        _seconds(campaign.trials),
        _seconds(lambda: stub.ListTrials(api.ListTrialsRequest(campaign="bowl", page_size=1000))),
    ]


def _seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began
