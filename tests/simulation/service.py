"""A simulation service in a process of its own, with one more simulator: `script`, which runs a test's shell script."""

import subprocess
import sys
import time
import uuid
from pathlib import Path

import grpc

from leadline import status
from leadline.v1 import simulation_pb2 as pb
from leadline.v1 import simulation_pb2_grpc, space_pb2
from leadline_services.runtime import process
from leadline_services.runtime.server import Server
from leadline_services.simulation import servicer
from leadline_services.simulation.executor import Program
from leadline_services.simulation.local import LocalExecutor
from leadline_services.simulation.simulators import CATALOGUE
from leadline_services.simulation.simulators.interface import Configured
from leadline_services.space import to_values


class Script:
    summary, time_limit, takes_table = "Runs a shell script", 60, False

    def __init__(self):
        self.defaults = {"script": "", "shell": "/bin/sh"}

    def configure(self, settings, table):
        description = space_pb2.SimulatorDescription(parameters=[{"name": "x", "min": 0, "max": 1}])
        command = [settings.text("shell"), "-c", settings.text("script")]
        return Configured(description, lambda setting, seed, outline: Program(command, {"parameters": setting}))


def simulator(name, table=None, time_limit=0, **settings):
    return space_pb2.Simulator(name=name, settings=to_values(settings), table=table, time_limit=time_limit)


def results(run):
    assert run.state == pb.RUN_STATE_COMPLETED, run
    return {result.name: result.value for result in run.results}


def until(condition):
    give_up = time.monotonic() + 20
    while not (value := condition()):
        assert time.monotonic() < give_up
        time.sleep(0.01)
    return value


class Caller:
    """Calls a service over gRPC, and raises Leadline's errors."""

    def connect(self, address):
        self.stub = simulation_pb2_grpc.SimulationServiceStub(grpc.insecure_channel(address))
        return self

    def call(self, method, **fields):
        try:
            return getattr(self.stub, method)(getattr(pb, f"{method}Request")(**fields), timeout=30)
        except grpc.RpcError as failure:
            raise status.from_rpc_error(failure) from None

    def describe(self, simulator):
        return self.call("Describe", simulator=simulator).description

    def start(self, simulator, parameters, id=None, seed=0):
        id = uuid.uuid4().hex if id is None else id
        return self.call("StartRun", id=id, simulator=simulator, parameters=to_values(parameters), seed=seed).run.id

    def script(self, script, id=None, **options):
        return self.start(simulator("script", script=script, **options), {"x": 0.5}, id)

    def get(self, id):
        return self.call("GetRun", id=id).run

    def end(self, id):
        self.call("ListRuns", prefix=id, wait=25)
        return self.get(id)

    def run(self, simulator, parameters, seed=0):
        return self.end(self.start(simulator, parameters, seed=seed))


class ServiceProcess(Caller):
    def __init__(self, folder):
        self.folder = folder
        self.launch()

    def launch(self):
        command = [sys.executable, "-P", __file__, str(self.folder)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.connect(self.process.stdout.readline().strip())

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def close(self):
        for run in self.call("ListRuns").runs:
            self.call("ReleaseRun", id=run.id)
        self.kill()


if __name__ == "__main__":
    executor = LocalExecutor(Path(sys.argv[1]) / "runs")
    server = Server({servicer.SERVICE: servicer.SimulationServicer(CATALOGUE | {"script": Script()}, executor)})
    print(server.address, flush=True)
    process.wait_for_parent()
    server.stop(0)
