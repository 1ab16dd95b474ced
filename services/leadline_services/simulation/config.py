"""The operator's configuration: their own simulators, and the cluster that runs simulations as Jobs."""

import errno
import os
import re
import shutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from google.protobuf import json_format
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from leadline import limits
from leadline.errors import InvalidArgument, quoted, unknown
from leadline.v1 import space_pb2
from leadline_services import checks
from leadline_services.simulation import losses
from leadline_services.simulation.executor import LONGEST_TIME_LIMIT, Needs
from leadline_services.simulation.simulators import CATALOGUE
from leadline_services.simulation.simulators.own import OwnSimulator
from leadline_services.space import Space

_DESCRIPTION = ("parameters", "objectives", "results", "exact", "takes_outline")
_PROGRAM = ("command", "image", "env", "checkpoint", "resources", "pod")
_KINDS = {dict: "a mapping", list: "a list", str: "text", bool: "true or false", float: "a number"}
_NAMESPACE = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")
_INTERPRETER = re.compile(r"python[\d.]*|(ba)?sh|julia|Rscript|node|perl")  # whose first argument is a script


@dataclass(frozen=True)
class Kubernetes:
    namespace: str
    image: str
    solver_image: str
    kubeconfig: str = ""
    pod: Mapping[str, Any] = field(default_factory=dict)
    resources: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by simulator


@dataclass(frozen=True)
class Config:
    simulators: Mapping[str, OwnSimulator] = field(default_factory=dict)
    kubernetes: Kubernetes | None = None


class _Section:
    """A mapping in the file. A key with no value counts as left out."""

    def __init__(self, value: object, path: str, keys: Collection[str] | None = None) -> None:
        self.path, self.values = path, _typed(value, dict, path)
        for key in self.values:
            if not isinstance(key, str):
                raise InvalidArgument(f"has the key {key!r}; put it in quotes", field=path)
            if keys is not None and key not in keys:
                raise InvalidArgument(unknown("key", key, keys), field=path)

    def field(self, key: str) -> str:
        return f"{self.path}.{key}".removeprefix(".")

    def get(self, key: str, kind: type, default: object = None) -> Any:
        if (value := self.values.get(key)) is None and default is None:
            raise InvalidArgument(f"is missing; give {_KINDS[kind]}", field=self.field(key))
        return default if value is None else _typed(value, kind, self.field(key))

    def section(self, key: str, keys: Collection[str] | None = None) -> _Section:
        return _Section(self.get(key, dict, {}), self.field(key), keys)


def read(path: Path, *, find_programs: bool = False) -> Config:
    """A server that starts should `find_programs`. A service that restarts must collect results even if one is gone."""
    try:
        document = YAML(typ="safe", pure=True).load(path.read_bytes())
        top = _Section({} if document is None else document, "", ("simulators", "kubernetes"))
        declared, as_jobs, folder = top.section("simulators"), "kubernetes" in top.values, path.absolute().parent
        simulators = {name: _simulator(declared, name, folder, as_jobs) for name in declared.values}
        for name, simulator in simulators.items():
            if find_programs and not as_jobs and not simulator.needs.image:
                _require_program(simulator, f"{declared.field(name)}.command")
        return Config(simulators, _kubernetes(top, folder, [*CATALOGUE, *simulators]) if as_jobs else None)
    except OSError as failure:
        raise InvalidArgument(f"cannot be read: {failure.strerror}", field=str(path)) from None
    except YAMLError as failure:  # its own message quotes the line, which may hold a licence
        mark = getattr(failure, "problem_mark", None)
        problem = str(getattr(failure, "problem", None) or "save it as UTF-8").partition(" with value")[0]
        where = f" at line {mark.line + 1}" if mark else ""
        raise InvalidArgument(f"is not valid YAML{where}: {problem}", field=str(path)) from None
    except InvalidArgument as error:
        raise InvalidArgument(str(error), field=str(path)) from None


def _kubernetes(top: _Section, folder: Path, simulators: Collection[str]) -> Kubernetes:
    section = top.section("kubernetes", ("namespace", "image", "solver_image", "kubeconfig", "pod", "resources"))
    namespace, image, solver_image = (section.get(key, str) for key in ("namespace", "image", "solver_image"))
    if not _NAMESPACE.fullmatch(namespace):
        problem = f"is {quoted(namespace)}; use up to 63 lower-case letters, digits and hyphens"
        raise InvalidArgument(problem, field=section.field("namespace"))
    if kubeconfig := section.get("kubeconfig", str, ""):
        kubeconfig = folder / Path(kubeconfig).expanduser()
        if not kubeconfig.is_file():
            raise InvalidArgument(f"there is no file {kubeconfig}", field=section.field("kubeconfig"))
    resources = section.section("resources", simulators)
    by_simulator = {name: _resources(resources, name) for name in resources.values}
    return Kubernetes(namespace, image, solver_image, str(kubeconfig), _pod(section), by_simulator)


def _simulator(declared: _Section, name: str, folder: Path, as_jobs: bool) -> OwnSimulator:
    section = declared.section(name, ("summary", *_DESCRIPTION, "settings", "time_limit", *_PROGRAM))
    if checks.name(name, section.path) in CATALOGUE:
        raise InvalidArgument("is the name of a built-in simulator; choose another", field=section.path)
    image = section.get("image", str, "")
    command = section.get("command", list, ["simulate"] if image and as_jobs else [])
    if not command:
        problem = "is missing; give the program and its arguments as a list. An image alone runs only as a Job"
        raise InvalidArgument(problem, field=section.field("command"))
    command = [_word(word, section.field(f"command[{at}]")) for at, word in enumerate(command)]
    time_limit = section.get("time_limit", float, 3600.0)
    if not 0 < time_limit <= LONGEST_TIME_LIMIT:
        raise InvalidArgument(
            f"give seconds, above 0 and up to {LONGEST_TIME_LIMIT:,}", field=section.field("time_limit")
        )
    settings, variables = section.section("settings"), section.section("env")
    for key in variables.values:
        if not re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII):
            raise InvalidArgument("is no name for a variable; use letters, digits and _", field=variables.field(key))
    checkpoint, claim = _checkpoint(section, as_jobs)
    return OwnSimulator(
        summary=section.get("summary", str, ""),
        description=_description(section),
        defaults={
            checks.name(key, settings.path): settings.get(key, str if isinstance(value, str | bool) else float)
            for key, value in settings.values.items()
        },
        time_limit=time_limit,
        command=command if as_jobs else _located(command, folder),
        needs=Needs(
            memory="1Gi",
            image=image,
            folder=str(folder),
            environment={key: _word(value, variables.field(key)) for key, value in variables.values.items()},
            checkpoint=checkpoint,
            claim=claim,
            resources=_resources(section, "resources"),
            pod=_pod(section),
        ),
    )


def _located(command: list[str], folder: Path) -> list[str]:
    """A run starts in an empty folder, so `./solve` and `python3 solve.py` must mean files beside the configuration."""
    program, *arguments = command
    if arguments and os.path.isfile(folder / arguments[0]):  # noqa: PTH113 (Path raises on a long inline script)
        arguments[0] = str(folder / arguments[0])
    return [str(folder / program) if "/" in program else program, *arguments]


def _require_program(simulator: OwnSimulator, path: str) -> None:
    program, *arguments = simulator.command
    folders = simulator.needs.search_path()
    if not shutil.which(program, path=folders):
        cause = errno.EACCES if shutil.which(program, os.F_OK, folders) else errno.ENOENT
        raise InvalidArgument(losses.not_started(program, OSError(cause, "")), field=path)
    if arguments and _INTERPRETER.fullmatch(Path(program).name) and not (script := arguments[0]).startswith(("-", "+")):
        beside = os.path.exists(Path(simulator.needs.folder, script))  # noqa: PTH110 (Path raises on long text)
        if not beside and not shutil.which(script, os.F_OK, folders):  # a shell looks on PATH too
            problem = f"there is no script {quoted(script)}; put it beside this file, or give its absolute path"
            raise InvalidArgument(problem, field=f"{path}[1]")


def _description(section: _Section) -> space_pb2.SimulatorDescription:
    takes_outline = section.get("takes_outline", bool, False)
    description = space_pb2.SimulatorDescription(exact=section.get("exact", bool, False), takes_outline=takes_outline)
    for key in ("parameters", "objectives"):
        for at, item in enumerate(section.get(key, list, [])):
            message = getattr(description, key).add()
            keys = set(message.DESCRIPTOR.fields_by_name) - {"stages"}
            entry = _Section(item, section.field(f"{key}[{at}]"), sorted(keys))
            try:
                json_format.ParseDict(entry.values, message)
            except json_format.ParseError as failure:
                raise InvalidArgument(str(failure), field=entry.path) from None
    results = section.field("results")
    description.results.extend(_typed(name, str, results) for name in section.get("results", list, []))
    if description.parameters or not takes_outline:
        Space.parse(description.parameters, section.field("parameters"))
    if not 1 <= len(description.objectives) <= limits.OBJECTIVES:
        problem = f"give 1 to {limits.OBJECTIVES}, each as {{name: ..., goal: minimize}}"
        raise InvalidArgument(problem, field=section.field("objectives"))
    names = [(each.name, section.field(f"parameters[{at}]")) for at, each in enumerate(description.parameters)]
    for at, objective in enumerate(description.objectives):
        path = section.field(f"objectives[{at}]")
        if objective.goal not in (("", "target") if objective.HasField("target") else ("maximize", "minimize")):
            raise InvalidArgument("needs either a goal, maximize or minimize, or a target", field=path)
        names.append((objective.name, path))
    names += [(name, results) for name in description.results]
    checks.distinct((checks.name(name, path), path) for name, path in names)
    return description


def _checkpoint(section: _Section, as_jobs: bool) -> tuple[bool, str]:
    if isinstance(section.values.get("checkpoint"), dict):
        return True, section.section("checkpoint", ["claim"]).get("claim", str)
    if (wanted := section.get("checkpoint", bool, False)) and as_jobs:
        raise InvalidArgument("needs a volume in a Job; write {claim: NAME}", field=section.field("checkpoint"))
    return wanted, ""


def _resources(section: _Section, key: str) -> dict[str, Any]:
    resources = section.section(key, ("requests", "limits"))
    return {kind: resources.section(kind).values for kind in resources.values}


def _pod(section: _Section) -> dict[str, Any]:
    pod = section.section("pod", ("metadata", "spec"))
    spec = pod.section("spec")
    for container in spec.get("containers", list, []):
        if _Section(container, spec.field("containers")).values.get("name") != "simulator":
            problem = "has only one, with `name: simulator`; give a sidecar under initContainers"
            raise InvalidArgument(problem, field=spec.field("containers"))
    return {key: pod.section(key).values for key in pod.values}


def _word(value: object, path: str) -> str:
    """A whole number needs no quotes. Any other might not be passed on as it was typed, as 1.10 is not."""
    return str(value) if type(value) is int else str(_typed(value, str, path))


def _typed(value: Any, kind: type, path: str) -> Any:
    if kind is float and type(value) in (int, float):
        return checks.number(value, path)
    if not isinstance(value, kind):
        raise InvalidArgument(f"must be {_KINDS[kind]}{'; put it in quotes' if kind is str else ''}", field=path)
    return checks.text(value, path, limits.EXPRESSION_LENGTH) if isinstance(value, str) else value
