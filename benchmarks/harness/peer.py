"""A peer as a contender: its adapter runs single-threaded in a process of .venv-peers, and is timed there."""

import json
import os
import re
import select
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.harness import ROOT
from benchmarks.harness.optimiser import Campaign, Results, Setting, Start
from leadline_services.runtime.backends import ONE_THREAD

_PROGRAMS = ROOT / ".venv-peers" / "bin"
_REQUIREMENTS = ROOT / "benchmarks" / "peers" / "requirements.txt"


@dataclass(frozen=True)
class Peer:
    name: str
    distribution: str  # its name in peers/requirements.txt
    module: str  # in benchmarks.peers
    options: Mapping[str, Any] = field(default_factory=dict)  # for that module's Adapter
    patience: float | None = None  # seconds for one `ask`, after which the peer is stopped with a TimeoutError

    def folder(self) -> Path:
        """In the repository, because peers' curves cost hours. Other options need another name."""
        pins = dict(re.findall(r"^(\S+)==(\S+)", _REQUIREMENTS.read_text(), re.MULTILINE))
        return ROOT / "benchmarks" / "curves" / f"{self.name}-{pins[self.distribution]}"

    @contextmanager
    def open(self) -> Iterator[Start]:
        """The process serves one run at a time: starting another ends the last."""
        with subprocess.Popen(
            [_PROGRAMS / "python", "-m", "benchmarks.peers.host", self.module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=ROOT,
            # BoTorch needs ninja on the path to build its fast hypervolume kernel.
            env=os.environ | ONE_THREAD | {"PATH": f"{_PROGRAMS}{os.pathsep}{os.environ['PATH']}"},
        ) as host:
            yield lambda campaign: _Remote(host, campaign, self)


class _Remote:
    def __init__(self, host: subprocess.Popen[str], campaign: Campaign, peer: Peer) -> None:
        self._host, self._patience = host, peer.patience
        self.seconds = 0.0
        self._call("start", campaign=campaign, **peer.options)

    def add(self, settings: list[Setting], results: list[Results]) -> None:
        self._call("add", settings=settings, results=results)

    def ask(self, count: int) -> list[Setting]:
        settings: list[Setting] = self._call("ask", count=count)
        return settings

    def tell(self, results: list[Results]) -> None:
        self._call("tell", results=results)

    def _call(self, method: str, **arguments: Any) -> Any:
        print(json.dumps([method, arguments]), file=self._host.stdin, flush=True)
        if method == "ask" and not select.select([self._host.stdout], [], [], self._patience)[0]:
            self._host.kill()
            raise TimeoutError(f"the peer made no suggestion in {self._patience} s")
        if not (line := self._host.stdout and self._host.stdout.readline()):
            raise RuntimeError(f"the peer's process ended during `{method}`; its error is above")
        answer, seconds = json.loads(line)
        if method in ("ask", "tell"):
            self.seconds += seconds
        return answer
