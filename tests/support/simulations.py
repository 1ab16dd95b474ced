"""A simulation service over real gRPC whose runs end when and how a test says."""

import threading
from collections import Counter

from leadline.errors import NotFound
from leadline.v1 import simulation_pb2 as pb
from leadline_services.runtime.server import Server
from leadline_services.simulation.slots import Slots
from tests.support.calls import named, until


def loop_spec(name, **changes):
    return {"name": name, "strategy": "random", "simulator": {"name": "mock"}, "budget": 4} | changes


class MockSimulations:
    def __init__(self):
        self._changed = threading.Condition()
        self._runs = {}
        self._slots = Slots(lambda prefix: set(self.running(prefix)))
        self.started = {}  # every StartRun request, by id
        self.peak = Counter()  # the most runs that ran at once, by campaign uid
        self.port = 0
        self.start()

    def start(self):
        self._server = Server({pb.DESCRIPTOR.services_by_name["SimulationService"]: self}, port=self.port)
        self.address = self._server.address
        self.port = int(self.address.rpartition(":")[2])

    def stop(self):
        self._server.stop(0)

    def held(self, prefix):
        with self._changed:
            return [run for id, run in self._runs.items() if id.startswith(prefix)]

    def running(self, prefix):
        return [run.id for run in self.held(prefix) if run.state == pb.RUN_STATE_RUNNING]

    def await_running(self, uid, *suffixes):
        """Waits until exactly these runs are running. A suffix is "TRIAL-ATTEMPT"."""
        until(lambda: set(self.running(uid)) == {f"{uid}-{suffix}" for suffix in suffixes})

    def end(self, id, state="completed", reason="", log="", **results):
        with self._changed:
            if id in self._runs:
                state = f"RUN_STATE_{state.upper()}"
                self._runs[id] = pb.Run(id=id, state=state, reason=reason, log=log, results=named(**results))
                self._changed.notify_all()

    def Describe(self, request):
        description = {
            "parameters": [{"name": "x", "min": 0, "max": 1}],
            "objectives": [{"name": "y", "goal": "maximize"}],
            "results": ["z"],
            "takes_outline": True,
        }
        if any(setting.name == "plain" for setting in request.simulator.settings):
            del description["parameters"]
        return pb.DescribeResponse(description=description)

    def StartRun(self, request):
        with self._slots.held(request), self._changed:
            self.started[request.id] = request
            run = self._runs.setdefault(request.id, pb.Run(id=request.id, state=pb.RUN_STATE_RUNNING))
            uid = request.id.partition("-")[0]
            self.peak[uid] = max(self.peak[uid], len(self.running(uid)))
            return pb.StartRunResponse(run=run)

    def GetRun(self, request):
        if (run := self._runs.get(request.id)) is None:
            raise NotFound("no such run")
        return pb.GetRunResponse(run=run)

    def ListRuns(self, request):
        with self._changed:
            prefix = request.prefix
            self._changed.wait_for(lambda: len(self.held(prefix)) > len(self.running(prefix)), request.wait)
            return pb.ListRunsResponse(runs=self.held(prefix))

    def ReleaseRun(self, request):
        with self._changed:
            self._runs.pop(request.id, None)
        return pb.ReleaseRunResponse()

    GetCatalogue = CancelRun = Draw = None  # the coordinator's loops call none of these
