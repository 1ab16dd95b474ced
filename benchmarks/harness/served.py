"""Leadline as a contender: the Python client, real gRPC, and `leadline serve` on its durable SQLite store."""

import hashlib
import json
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

import leadline
from benchmarks.harness import CACHE, ROOT, scratch_folder
from benchmarks.harness.optimiser import Campaign, Results, Setting

COMMAND = Path(sys.executable).with_name("leadline")


class Leadline:
    name = "leadline"

    def folder(self) -> Path:
        """Named by a hash of the source and its pins, so that no curve outlives the code that made it."""
        sources = [*ROOT.glob("services/**/*.py"), *ROOT.glob("clients/python/**/*.py"), ROOT / "constraints.txt"]
        digest = hashlib.sha256(b"".join(source.read_bytes() for source in sorted(sources)))
        return CACHE / f"{self.name}-{digest.hexdigest()[:12]}"

    @contextmanager
    def open(self) -> Iterator[Callable[[Campaign], Served]]:
        with server() as (address, _), leadline.connect(address) as client:
            yield lambda campaign: Served(client, campaign)


class EvenSplit(Leadline):
    """Families in turn, each as a campaign of its own."""

    name = "even-split"

    @contextmanager
    def open(self) -> Iterator[Callable[[Campaign], InTurn]]:
        with super().open() as start:
            yield lambda campaign: InTurn(start, campaign)


class InTurn:
    def __init__(self, start: Callable[[Campaign], Served], campaign: Campaign) -> None:
        common = {key: value for key, value in campaign.items() if key != "families"}
        self._turns = cycle([(each["name"], start(common | each)) for each in campaign["families"]])

    def ask(self, count: int) -> list[Setting]:
        family, self._asked = next(self._turns)
        return [setting | {"family": family} for setting in self._asked.ask(count)]

    def tell(self, results: list[Results]) -> None:
        self._asked.tell(results)


class Served:
    def __init__(self, client: leadline.Client, campaign: Campaign) -> None:
        self.campaign = client.create(campaign | {"name": uuid.uuid4().hex})
        self.seconds = 0.0
        self._pending: list[leadline.Trial] = []

    def add(self, settings: list[Setting], results: list[Results]) -> None:
        self.campaign.add_many(leadline.NewTrial(*trial) for trial in zip(settings, results, strict=True))

    def ask(self, count: int) -> list[Setting]:
        with self._timed():
            self._pending = self.campaign.suggest(count)
        return [dict(trial.parameters) | ({"family": trial.family} if trial.family else {}) for trial in self._pending]

    def tell(self, results: list[Results]) -> None:
        with self._timed():
            self.campaign.report_many(
                leadline.Report(trial.id, measured) for trial, measured in zip(self._pending, results, strict=True)
            )

    @contextmanager
    def _timed(self) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - began


@contextmanager
def server() -> Iterator[tuple[str, int]]:
    """The address and process id of a new server on an empty folder."""
    with scratch_folder() as folder, serving(Path(folder)) as (listening, pid):
        yield listening["address"], pid


@contextmanager
def serving(data: Path, service: str = "coordinator") -> Iterator[tuple[dict[str, Any], int]]:
    """The `listening` line and process id of a new server."""
    data.mkdir(exist_ok=True)
    with (
        (log := data / f"serve-{service}.log").open("w") as errors,
        subprocess.Popen([COMMAND, "serve", service, "--data", data, "--port", "0"], stderr=errors) as process,
    ):
        try:
            yield _listening(process, log), process.pid
        finally:
            process.terminate()


def _listening(process: subprocess.Popen[bytes], log: Path) -> dict[str, Any]:
    while process.poll() is None:
        for line in log.read_text().splitlines():
            if '"listening"' in line:
                return dict(json.loads(line))
        time.sleep(0.02)
    raise RuntimeError(f"`leadline serve` ended:\n{log.read_text()}")
