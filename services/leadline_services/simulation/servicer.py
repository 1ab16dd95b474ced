"""The simulation service's RPCs: they check a request, and pass it to a simulator and the executor."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from leadline.errors import AlreadyExists, InvalidArgument, NotFound, quoted, unknown
from leadline.v1 import simulation_pb2 as pb
from leadline.v1 import space_pb2
from leadline_services import checks, outlines
from leadline_services.simulation import config
from leadline_services.simulation.executor import LONGEST_TIME_LIMIT, Executor, Program, Status
from leadline_services.simulation.local import LocalExecutor
from leadline_services.simulation.outcome import printable
from leadline_services.simulation.simulators import CATALOGUE
from leadline_services.simulation.simulators.interface import Configured, Simulator
from leadline_services.simulation.simulators.settings import Settings
from leadline_services.simulation.slots import Slots
from leadline_services.space import Setting, Space, to_values

SERVICE = pb.DESCRIPTOR.services_by_name["SimulationService"]

_RUN_ID = re.compile(r"[a-z0-9-]{1,63}")
_ATTEMPT = re.compile(r"(.+-\d+)-\d+")  # a coordinator's id: the campaign's uid, the trial and the attempt
_LONGEST_WAIT = 60
_LONGEST_TITLE = 200


def create(data: Path, config_file: Path | None) -> SimulationServicer:
    configuration = config.read(config_file) if config_file else config.Config()
    catalogue = {**CATALOGUE, **configuration.simulators}
    if configuration.kubernetes is None:
        return SimulationServicer(catalogue, LocalExecutor(data / "runs"))
    from leadline_services.simulation.jobs.executor import JobExecutor  # its client is slow to load

    executor = JobExecutor(configuration.kubernetes)
    executor.check(
        [Program(["true"], "", simulator=name) for name in CATALOGUE]
        + [Program(own.command, "", own.needs, name, "trial") for name, own in configuration.simulators.items()]
    )
    return SimulationServicer(catalogue, executor)


class SimulationServicer:
    def __init__(self, catalogue: Mapping[str, Simulator], executor: Executor) -> None:
        self._catalogue = catalogue
        self._executor = executor
        self._slots = Slots(executor.unfinished)

    def GetCatalogue(self, request: pb.GetCatalogueRequest) -> pb.GetCatalogueResponse:
        return pb.GetCatalogueResponse(
            simulators=[
                space_pb2.SimulatorSummary(name=name, summary=simulator.summary, settings=to_values(simulator.defaults))
                for name, simulator in sorted(self._catalogue.items())
            ]
        )

    def Describe(self, request: pb.DescribeRequest) -> pb.DescribeResponse:
        _, configured = self._configure(request.simulator)
        return pb.DescribeResponse(description=configured.description)

    def StartRun(self, request: pb.StartRunRequest) -> pb.StartRunResponse:
        run_id, message = _run_id(request.id), request.simulator
        settings, configured = self._configure(message)
        setting = _setting(configured, request.parameters)
        given = request.outline
        outline = outlines.read(given.x, given.y, "outline") if request.HasField("outline") else None
        time_limit = float(message.time_limit or self._catalogue[message.name].time_limit)
        inputs = json.dumps([message.name, settings.values, setting, request.seed], sort_keys=True)
        bulk = b"".join(part.SerializeToString(deterministic=True) for part in (message.table, given))
        digest = hashlib.sha256(inputs.encode() + bulk).hexdigest()
        fingerprint = f"{digest} {time_limit!r}"
        trial = f"{attempt[1] if (attempt := _ATTEMPT.fullmatch(run_id)) else run_id}-{digest[:12]}"
        program = replace(configured.program(setting, request.seed, outline), simulator=message.name, trial=trial)
        with self._slots.held(request):
            status = self._executor.start(run_id, fingerprint, program, time_limit)
        if status.fingerprint != fingerprint:
            problem = f"run {quoted(run_id)} was started with other inputs; use another id, or release that run"
            raise AlreadyExists(problem, field="id")
        return pb.StartRunResponse(run=self._in_full(run_id, status))

    def GetRun(self, request: pb.GetRunRequest) -> pb.GetRunResponse:
        return pb.GetRunResponse(run=self._in_full(request.id, self._executor.status(_run_id(request.id))))

    def ListRuns(self, request: pb.ListRunsRequest) -> pb.ListRunsResponse:
        wait = _seconds(request.wait, _LONGEST_WAIT, "wait")
        return pb.ListRunsResponse(runs=map(_to_run, self._executor.statuses(request.prefix, wait)))

    def CancelRun(self, request: pb.CancelRunRequest) -> pb.CancelRunResponse:
        return pb.CancelRunResponse(run=self._in_full(request.id, self._executor.cancel(_run_id(request.id))))

    def ReleaseRun(self, request: pb.ReleaseRunRequest) -> pb.ReleaseRunResponse:
        self._executor.release(_run_id(request.id))
        return pb.ReleaseRunResponse()

    def Draw(self, request: pb.DrawRequest) -> pb.DrawResponse:
        from leadline_services.simulation import chart, picture  # Matplotlib takes half a second to load

        title, format = checks.text(request.title, "title", _LONGEST_TITLE), request.format or "png"
        if request.HasField("chart"):
            return pb.DrawResponse(picture=chart.predictions(request.chart, format, title))
        if request.curves:
            quantity = checks.text(request.quantity, "quantity", _LONGEST_TITLE)
            return pb.DrawResponse(picture=chart.convergence(request.curves, quantity, format, title))
        return pb.DrawResponse(picture=picture.draw(request.details, format, title))

    def _configure(self, message: space_pb2.Simulator) -> tuple[Settings, Configured]:
        simulator = self._catalogue.get(message.name)
        if simulator is None:
            problem = unknown("simulator", message.name, self._catalogue)
            hint = "" if problem.endswith("?") else ", or declare your own with --config"
            raise InvalidArgument(problem + hint, field="simulator.name")
        _seconds(message.time_limit, LONGEST_TIME_LIMIT, "simulator.time_limit")
        if message.table.columns and not simulator.takes_table:
            raise InvalidArgument(f"{quoted(message.name)} takes no table; remove it", field="simulator.table")
        settings = Settings.parse(message.settings, simulator.defaults)
        return settings, simulator.configure(settings, message.table)

    def _in_full(self, run_id: str, status: Status | None) -> pb.Run:
        if status is None:
            raise NotFound(f"there is no run {quoted(run_id)}; it was never started, or is released", field="id")
        run = _to_run(status)
        run.log = printable(self._executor.log(run_id).decode(errors="replace"))
        if status.outcome is not None and status.outcome.has_details:
            run.details = self._executor.final_line(run_id).decode(errors="replace").strip()
        return run


def _setting(configured: Configured, values: Sequence[space_pb2.Value]) -> Setting:
    if not configured.description.parameters:
        if values:
            problem = f"{quoted(values[0].name)} is unknown: with these settings the simulator has no parameters"
            raise InvalidArgument(f"{problem}; remove it, or check a setting's spelling", field="parameters")
        return {}
    space, named = Space.parse(configured.description.parameters), {value.name for value in values}
    left_out = {name: value for name, value in configured.defaults.items() if name not in named}
    setting = space.read([*values, *to_values(left_out)], "parameters")
    space.require_inside(setting, "parameters")
    return setting


def _run_id(text: str) -> str:
    if not _RUN_ID.fullmatch(text):
        raise InvalidArgument(f"is {quoted(text)}; use 1 to 63 lower-case letters, digits and hyphens", field="id")
    return text


def _seconds(value: float, most: int, field: str) -> float:
    if not 0 <= value <= most:
        raise InvalidArgument(f"is {value:g}; give seconds from 0 to {most:,}", field=field)
    return value


def _to_run(status: Status) -> pb.Run:
    run = pb.Run(id=status.id, state=pb.RUN_STATE_RUNNING, progress=status.progress, waiting_for=status.waiting_for)
    if status.outcome is not None:
        run.state, run.reason = status.outcome.state, status.outcome.reason
        run.results.extend(space_pb2.Measurement(name=n, value=v) for n, v in status.outcome.results.items())
    return run
