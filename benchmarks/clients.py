"""What each client adds to a call, over its bare stub."""

import statistics
import time
import uuid
from collections.abc import Callable
from functools import partial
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

    def measure(language: str, time_call: Callable[..., float]) -> None:
        for call, title in (("report", "report one result"), ("list", f"list {PLATE} trials")):
            rounds = []
            for turn in range(WARM_UP + calls):
                order = ("stub", "client") if turn % 2 else ("client", "stub")  # the first of two calls is slower
                took = {way: time_call(call=call, through=way, request_id=uuid.uuid4().hex) for way in order}
                rounds.append((took["stub"], took["client"], took["client"] - took["stub"]))
            medians = [1000 * statistics.median(column) for column in zip(*rounds[WARM_UP:], strict=True)]
            cells = (f"{median:.2f}" for median in medians)
            report.check(language, title, *cells, target=f"< {TARGET_MS}", met=medians[2] < TARGET_MS)

    with server() as (address, _), leadline.connect(address) as client, grpc.insecure_channel(address) as channel:
        objectives = [{"name": "y", "goal": "minimize"}]
        campaign = client.create(rippled_bowl(PARAMETERS).campaign | {"name": "bowl", "objectives": objectives})
        settings = [{f"x{axis}": index / PLATE for axis in range(PARAMETERS)} for index in range(PLATE)]
        campaign.add_many(leadline.NewTrial(setting, {"y": 1}) for setting in settings)
        stub = CoordinatorServiceStub(channel)
        measure("python", partial(_time_python, campaign, stub))
        for language in PROGRAMS:
            with driver_for(language) as ask:
                ask("connect", address=address)
                ask("open", name=campaign.name)
                measure(language, partial(ask, "time"))
    report.finish()


def _time_python(
    campaign: leadline.Campaign, stub: CoordinatorServiceStub, call: str, through: str, request_id: str
) -> float:
    """As the step "time" of the other languages' drivers."""
    began = time.perf_counter()
    match call, through:
        case "report", "client":
            campaign.report(1, {"y": 1})
        case "report", "stub":
            reports = [{"trial_id": 1, "results": [{"name": "y", "value": 1}]}]
            stub.ReportTrials(api.ReportTrialsRequest(campaign=campaign.name, reports=reports, request_id=request_id))
        case "list", "client":
            campaign.trials()
        case "list", "stub":
            stub.ListTrials(api.ListTrialsRequest(campaign=campaign.name, page_size=1000))
    return time.perf_counter() - began
