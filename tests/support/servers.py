"""Real servers for tests, each a `leadline serve` process on loopback."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import grpc

LEADLINE = str(Path(sys.executable).with_name("leadline"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class ServerProcess:
    """Starts at once. After `kill` or `stop`, `start` brings it back on the same port and folder."""

    def __init__(self, folder, service="coordinator", *options):
        self.folder, self.port = Path(folder), 0
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log = self.folder / f"serve-{service}.log"
        self._arguments = [service, "--data", str(folder), *options]
        self.start()

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen([LEADLINE, "serve", *self._arguments, "--port", str(self.port)], stderr=log)
        while not (ready := [line for line in self.log.read_text().splitlines() if '"listening"' in line]):
            assert self.process.poll() is None, self.log.read_text()
            time.sleep(0.02)
        listening = json.loads(ready[0])
        self.address, self.metrics_port = listening["address"], listening["metrics_port"]
        self.port = int(self.address.rpartition(":")[2])

    def channel(self):
        return grpc.insecure_channel(self.address, [("grpc.max_reconnect_backoff_ms", 100)])

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
