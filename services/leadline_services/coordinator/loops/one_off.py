"""One simulation outside any campaign."""

import contextlib
import contextvars
import uuid
from collections.abc import Generator

from leadline.errors import DeadlineExceeded, Unavailable
from leadline.v1 import coordinator_pb2 as api
from leadline.v1 import simulation_pb2 as pb
from leadline.v1.simulation_pb2_grpc import SimulationServiceStub
from leadline_services import deadline
from leadline_services.coordinator import messages
from leadline_services.coordinator.loops import runs
from leadline_services.runtime.backends import Backend

_PROGRESS_SECONDS = 0.25
_SHORTEST_WAIT_SECONDS = 0.1


def simulate(service: Backend[SimulationServiceStub], request: api.SimulateRequest) -> api.SimulateResponse:
    return next(update.end for update in watch(service, request) if update.HasField("end"))


def watch(
    service: Backend[SimulationServiceStub], request: api.SimulateRequest
) -> Generator[api.WatchSimulationResponse]:
    run_id = f"once-{uuid.uuid4().hex}"
    start = pb.StartRunRequest(id=run_id, simulator=request.simulator, parameters=request.parameters, seed=request.seed)
    with contextlib.ExitStack() as cleanup:
        # In a context of its own: the run must be stopped above all when the caller has hung up.
        cleanup.callback(contextvars.Context().run, _release, service, run_id)
        try:
            run = service.call(lambda stub: stub.StartRun, start).run
            while run.state not in runs.ENDS:
                yield api.WatchSimulationResponse(progress=run.progress)
                service.call(lambda stub: stub.ListRuns, pb.ListRunsRequest(prefix=run_id, wait=_wait()))
                run = service.call(lambda stub: stub.GetRun, pb.GetRunRequest(id=run_id)).run
        except Unavailable:
            cleanup.pop_all()  # asking a silent service again would only hold up the answer
            raise
    state = messages.STATE_CODES[runs.ENDS[run.state]]
    end = api.SimulateResponse(state=state, results=run.results, reason=run.reason, log=run.log, details=run.details)
    yield api.WatchSimulationResponse(progress=run.progress, end=end)


def _wait() -> float:
    """Ends well before the caller's deadline, so that a slow run is not taken for a silent service."""
    seconds = deadline.remaining(2 * _PROGRESS_SECONDS) / 2
    if seconds < _SHORTEST_WAIT_SECONDS:
        raise DeadlineExceeded("the simulation did not end in time, and is stopped; allow the call more time")
    return min(seconds, _PROGRESS_SECONDS)


def _release(service: Backend[SimulationServiceStub], run_id: str) -> None:
    with contextlib.suppress(Unavailable):  # its time limit still stops it
        service.call(lambda stub: stub.ReleaseRun, pb.ReleaseRunRequest(id=run_id))
