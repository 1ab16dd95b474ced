"""The four ways to call Leadline. Each gets ready, untimed, and gives the call to time."""

import itertools
import json
import tempfile
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any

import typer.main
from google.protobuf import message_factory

from benchmarks.harness.served import COMMAND
from benchmarks.interfaces.sample import Sample
from benchmarks.interfaces.stage import Stage
from leadline.cli.app import app
from leadline.v1 import candidate_pb2, coordinator_pb2, geometry_pb2, simulation_pb2, surrogate_pb2

Call = Callable[[Stage], AbstractContextManager[Callable[[], object]]]
Fields = dict[str, Any] | Callable[[Sample], dict[str, Any]]

COMMANDS = typer.main.get_group(app).commands
METHODS = {
    f"{service.name.removesuffix('Service').lower()}.{method.name}": method
    for module in (coordinator_pb2, surrogate_pb2, candidate_pb2, geometry_pb2, simulation_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}
_ENDLESS = ("serve", "sila")  # timed until they say that they listen
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def command(line: str) -> Call:
    """It runs in an empty folder, under the one with the sample's files."""
    name, *arguments = line.split()
    options = {option.name for option in COMMANDS[name].params}

    @contextmanager
    def ready(stage: Stage) -> Iterator[Callable[[], None]]:
        where = []
        if "data" in options and stage.cold:
            where = ["--data", "../data"]
        elif "server" in options:
            where = ["--server", stage.listening("coordinator")["address"]]

        def run() -> None:
            process = stack.enter_context(stage.process([COMMAND, name, *arguments, *where], Path(folder)))
            said = ""
            for text in process.stderr or ():
                if name in _ENDLESS and "listening" in text:
                    return
                said += text
            if process.wait():
                raise RuntimeError(f"`leadline {line}` failed: {said}")

        with tempfile.TemporaryDirectory(dir=stage.folder) as folder, ExitStack() as stack:
            yield run

    return ready


def rpc(name: str, fields: Fields, *, before: Call | None = None, messages: int | None = None) -> Call:
    """A stream is read to its end, or for so many `messages`."""
    method = METHODS[name]
    path = f"/{method.containing_service.full_name}/{method.name}"
    request_class, answer_class = map(message_factory.GetMessageClass, (method.input_type, method.output_type))

    @contextmanager
    def ready(stage: Stage) -> Iterator[Callable[[], object]]:
        channel = stage.channel(name.partition(".")[0])
        request = request_class(**(fields(stage.sample) if callable(fields) else fields))
        if before:
            with before(stage) as call:
                call()
        coding: Any = path, request_class.SerializeToString, answer_class.FromString
        if method.server_streaming:
            yield lambda: list(itertools.islice(channel.unary_stream(*coding)(request), messages))
        else:
            yield lambda: channel.unary_unary(*coding)(request)

    return ready


def http(path: str, body: dict[str, Any] | None = None, *, on_metrics_port: bool = False) -> Call:
    @contextmanager
    def ready(stage: Stage) -> Iterator[Callable[[], object]]:
        listening = stage.listening("coordinator")
        site = f"http://127.0.0.1:{listening['metrics_port']}/" if on_metrics_port else listening["web"]
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(site + path, data, {"Content-Type": "application/json"})
        yield lambda: _DIRECT.open(request).read()

    return ready


def page(name: str, last: str) -> Call:
    """In a new tab, until it holds the text `last`."""

    @contextmanager
    def ready(stage: Stage) -> Iterator[Callable[[], None]]:
        url = f"{stage.listening('coordinator')['web']}#/{name}?name=lab&id=3"

        def visit() -> None:
            tab.goto(url)
            tab.wait_for_function(
                "last => document.querySelector('main').innerHTML.includes(last)", arg=last, timeout=120_000
            )

        with stage.profile.new_page() as tab:
            yield visit

    return ready
