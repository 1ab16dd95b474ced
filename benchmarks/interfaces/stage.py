"""A copy of a sample, with the servers that calls on it need."""

import functools
import os
import shutil
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import grpc
import psutil
from playwright.sync_api import Browser, BrowserContext

from benchmarks.harness import scratch_folder
from benchmarks.harness.served import serving
from benchmarks.interfaces.sample import Sample
from leadline.defaults import DATABASE
from leadline.v1 import coordinator_pb2 as api
from leadline.v1.coordinator_pb2_grpc import CoordinatorServiceStub

_SAMPLING_SECONDS = 0.025


class Stage(ExitStack):
    """Each server starts on first need. On a `cold` stage, commands use the data folder and no server."""

    def __init__(self, sample: Sample, browser: Browser, *, cold: bool) -> None:
        super().__init__()
        self.sample, self._browser, self.cold = sample, browser, cold
        self.folder = Path(self.enter_context(scratch_folder()))
        shutil.copytree(sample.folder, self.folder, dirs_exist_ok=True)
        with (self.folder / "data" / DATABASE).open("rb+") as copy:
            os.fsync(copy.fileno())  # or the first write would wait for all of it to reach the disk
        self.pids: list[int] = []  # of Leadline's processes, without their children
        self.listening, self.channel = functools.cache(self._serve), functools.cache(self._connect)

    def _serve(self, service: str) -> dict[str, Any]:
        data = self.folder / ("data" if service == "coordinator" else "services")
        listening, pid = self.enter_context(serving(data, service))
        self.pids.append(pid)
        return listening

    def _connect(self, service: str) -> grpc.Channel:
        return self.enter_context(grpc.insecure_channel(self.listening(service)["address"]))

    @functools.cached_property
    def profile(self) -> BrowserContext:
        """Its cache lasts as long as the stage. The pages' policy would refuse the script that waits for them."""
        return self.enter_context(self._browser.new_context(bypass_csp=True))

    @contextmanager
    def process(self, command: list[Any], folder: Path) -> Iterator[subprocess.Popen[str]]:
        with subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            self.pids.append(process.pid)
            try:
                yield process
            finally:
                process.terminate()

    @contextmanager
    def watching_memory(self) -> Iterator[list[float]]:
        """Gives a list that fills with the resident megabytes of all its processes together."""
        megabytes, done = [0.0], threading.Event()

        def read() -> None:
            total = 0
            for pid in self.pids:
                with suppress(psutil.NoSuchProcess):
                    parent = psutil.Process(pid)
                    total += sum(each.memory_info().rss for each in (parent, *parent.children(recursive=True)))
            megabytes.append(total / 1e6)

        def watch() -> None:
            while not done.wait(_SAMPLING_SECONDS):
                read()

        (watcher := threading.Thread(target=watch, daemon=True)).start()
        try:
            yield megabytes
        finally:
            done.set()
            watcher.join()
            read()


class Undo:
    """Puts campaigns back as they were, so that a write can be timed again."""

    def __init__(self, stage: Stage) -> None:
        self._stub = CoordinatorServiceStub(stage.channel("coordinator"))
        self._backups = {
            name: self._stub.GetBackup(api.GetBackupRequest(campaigns=[name])).backup for name in self._names()
        }
        self._last_events = {
            name: self._stub.ListEvents(api.ListEventsRequest(campaign=name, after=stage.sample.size))
            .events[-1]
            .sequence
            for name in self._backups
        }

    def __call__(self) -> None:
        kept = set()
        for name in self._names():
            later = api.ListEventsRequest(campaign=name, after=self._last_events.get(name, 0), page_size=1)
            if self._stub.ListEvents(later).events:
                self._stub.DeleteCampaign(api.DeleteCampaignRequest(campaign=name))
            else:
                kept.add(name)
        for name in self._backups.keys() - kept:
            self._stub.RestoreCampaigns(api.RestoreCampaignsRequest(part=self._backups[name]))
            self._stub.GetBest(api.GetBestRequest(campaign=name, measured_only=True))  # fills its cache again

    def _names(self) -> list[str]:
        return [each.spec.name for each in self._stub.ListCampaigns(api.ListCampaignsRequest()).campaigns]
