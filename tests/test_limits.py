"""Each figure in docs/limits.md is the code's, and input one past it gets a quick refusal that changes nothing."""

import json
import re
import subprocess
import time
import zipfile
from contextlib import contextmanager
from importlib import import_module
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from benchmarks.cfd.solver import ONE_THREAD, built, namelist
from leadline import errors, limits
from leadline.cli.app import app
from tests.support.calls import Api, named, refused, spec, values

PAGE = (Path(__file__).parents[1] / "docs/limits.md").read_text(encoding="utf-8")
ROWS = re.findall(r"(?m)^\| (.+?) \| ([\d,e]+) \|(?: `([A-Z_]+)` \|$)?", PAGE)
NAMED = {name: float(figure.replace(",", "")) for _, figure, name in ROWS if name}
UNNAMED = {what: float(figure.replace(",", "")) for what, figure, name in ROWS if not name}
SECONDS = 10  # far more than any takes, for a busy machine
DOUBLING = "(0<" * 11 + "x" + "<1)" * 11 + " == 1"  # each level holds the one inside it twice


def names(count, stem="p"):
    return [f"{stem}{n}" for n in range(count)]


def ranges(count):
    return [{"name": name, "min": 0, "max": 1} for name in names(count)]


def create(**changes):
    return "CreateCampaign", {"spec": spec("past-a-limit") | changes}


def parameter(**keys):
    return create(parameters=[{"name": "x", **keys}])


def loop(**changes):
    return create(**{"parameters": [], "objectives": [], "results": [], "budget": 1} | changes)


def physics(*equations, results=(), parameters=None, **keys):
    return create(physics={"equations": equations, **keys}, results=results, parameters=parameters or ranges(8))


def derivatives(count):
    axes = list(combinations_with_replacement(names(8), 3))[:count]
    return physics(" + ".join(f"d(y, {', '.join(each)})" for each in axes) + " == 0")


def table(rows, *headings):
    return {"columns": [{"name": heading, "numbers": [0] * rows} for heading in headings]}


YEAST = {"name": "park-ramirez"}
# The limit, the field that is named, and the call that has `n` of the thing.
CALLS = [
    ("PARAMETERS", "parameters", lambda n: create(parameters=ranges(n))),
    ("PARAMETERS", "parameters[0].stages", lambda n: parameter(min=0, max=1, stages=n)),
    ("LEVELS", "parameters[0].values", lambda n: parameter(values=range(n))),
    ("LEVELS", "parameters[0].choices", lambda n: parameter(choices=names(n))),
    ("STEPS", "parameters[0].step", lambda n: parameter(min=0, max=1, step=1 / n)),
    ("DESCRIPTORS", "parameters[0].descriptors", lambda n: parameter(choices=["a"], descriptors=[{}] * n)),
    ("OBJECTIVES", "objectives", lambda n: create(objectives=[{"name": name, "target": 1} for name in names(n)])),
    ("RESULTS", "results", lambda n: create(results=names(n - 1))),
    ("FAMILIES", "families", lambda n: create(families=[{"name": name} for name in names(n)])),
    ("SOURCES", "transfer_from", lambda n: create(transfer_from=names(n))),
    ("TRIALS", "budget", lambda n: create(budget=n)),
    ("TRIALS", "candidates", lambda n: create(candidates=table(n, "x"))),
    ("PARALLEL", "parallel", lambda n: loop(simulator=YEAST, parallel=n)),
    ("CHECKS", "checks.leaders", lambda n: loop(simulator=YEAST, checks={"leaders": n})),
    ("EXPERT_SECONDS", "expert.timeout", lambda n: loop(simulator=YEAST, expert={"timeout": n})),
    ("OUTLINE_POINTS", "simulator.table", lambda n: loop(simulator={"name": "deposition", "table": table(n, *"xy")})),
    ("CONSTRAINTS", "constraints", lambda n: create(constraints=["x < 1"] * n)),
    ("CONSTRAINTS_LENGTH", "constraints", lambda n: create(constraints=["x < 1".ljust(n // 11)] * 11)),
    ("EXPRESSION_LENGTH", "constraints[0]", lambda n: create(constraints=["x < 1".ljust(n)])),
    ("EXPRESSION_LENGTH", "physics.equations", lambda n: physics("y > 0", "y < 1".ljust(n - 5))),
    ("EXPRESSION_DEPTH", "constraints[0]", lambda n: create(constraints=["-" * (n - 1) + "x < 1"])),
    ("TERMS", "constraints", lambda n: create(constraints=[DOUBLING], families=[{"name": each} for each in names(99)])),
    ("EQUATIONS", "physics.equations", lambda n: physics(*["y > 0"] * n)),
    ("COMPARISONS", "physics.equations", lambda n: physics(" and ".join(["y > 0"] * n))),
    ("UNKNOWNS", "physics.unknowns", lambda n: physics("y > 0", unknowns=ranges(n))),
    ("CONSTANTS", "physics.constants", lambda n: physics("y > 0", constants=values(**dict.fromkeys(names(n), 1)))),
    ("DERIVATIVE_ORDER", "physics.equations[0]", lambda n: physics(f"d(y{', p0' * n}) == 0")),
    ("PHYSICS_RESULTS", "physics.equations", lambda n: physics("+".join(names(n, "r")) + "> 0", results=names(n, "r"))),
    ("PHYSICS_TERMS", "physics.equations", lambda n: physics("+".join(f"at(y, p0=={k})" for k in range(n)) + "> 0")),
    ("DERIVATIVES", "physics.equations", derivatives),
    ("BATCH", "count", lambda n: ("SuggestTrials", {"count": n})),
    ("ALTERNATIVES", "count", lambda n: ("OfferAlternatives", {"count": n})),
    ("ALTERNATIVES", "expert.alternatives", lambda n: create(expert={"alternatives": n})),
    ("PREDICTIONS", "settings", lambda n: ("Predict", {"settings": [{"parameters": values(x=0)}] * n})),
    ("PREDICTIONS", "points", lambda n: ("GetSlices", {"points": n})),
    ("LABELS", "labels", lambda n: ("SuggestTrials", {"labels": named(**dict.fromkeys(names(n), "a"))})),
    ("NAME_LENGTH", "name", lambda n: create(name="n" * n)),
    ("NAME_LENGTH", "parameters[0].unit", lambda n: parameter(values=[1], unit="u" * n)),
    ("TEXT_LENGTH", "parameters[0].choices[0]", lambda n: parameter(choices=["c" * n])),
    ("TEXT_LENGTH", "labels.plate", lambda n: ("SuggestTrials", {"labels": named(plate="p" * n)})),
    ("REASON_LENGTH", "reason", lambda n: ("PauseCampaign", {"reason": "r" * n})),
    ("REQUEST_ID_LENGTH", "request_id", lambda n: ("SuggestTrials", {"request_id": "i" * n})),
    ("MAGNITUDE", "parameters[0].max", lambda n: parameter(min=0, max=n)),
]


def megabytes(count):
    """A byte more than one fewer."""
    return b"#" * ((count - 1) * 2**20 + 1)


def zipped(count):
    with zipfile.ZipFile("made.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("a", b"#")
        book.getinfo("a").file_size = (count - 1) * 2**20 + 1  # what it claims is enough
    return Path("made.zip").read_bytes()


def line(cells):
    return ",".join(cells) + "\n"


# The limit, the file that is named, and its content with `n` of the thing. Any but c.yaml is named by c.yaml.
FILES = [
    ("FILE_MEGABYTES", "c.yaml", megabytes),
    ("FILE_DEPTH", "c.yaml", lambda n: "[" * n + "]" * n),
    ("FILE_TAG", "c.yaml", lambda n: "!" + "a" * (n - 1)),
    ("FILE_TAG", "c.yaml", lambda n: "name: |" + " " * n + "\r\n c"),
    ("FILE_VALUES", "c.yaml", lambda n: "[" + "1," * n + "]"),
    ("FILE_VALUES", "c.yaml", lambda n: f"[&a [{'1,' * 499}], {'*a,' * (n // 500 - 1)}]"),
    ("TABLE_MEGABYTES", "t.csv", megabytes),
    ("TABLE_MEGABYTES", "t.xlsx", megabytes),
    ("UNZIPPED_MEGABYTES", "t.xlsx", zipped),
    ("OUTLINE_MEGABYTES", "outline.dat", megabytes),
    ("TRIALS", "t.csv", lambda n: "x\n" + "0\n" * n),
    ("TABLE_COLUMNS", "t.csv", lambda n: line(["x", *names(n - 1)]) + line("0" * n)),
    ("TABLE_CELLS", "t.csv", lambda n: line(["x", *names(499)]) + line("0" * 500) * 50 + "0\n" * (n // 500 - 49)),
]
SHOWN_ELSEWHERE = {"MESSAGE_BYTES", "SOURCES_BYTES"}  # in coordinator/test_limits.py and coordinator/test_transfer.py


def polygon(count):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)]).round(6)


def box(across, high):
    sides = {"left": 0, "right": across / 10, "bottom": 0, "top": high / 10}
    return namelist(None, domain=sides, mesh={"cells": 10, "stretch": 1})


# The row of the page, words of the refusal, and the input with `n` of the thing.
SOLVER = [
    ("MB in its input", "larger than 2 MB", lambda n: megabytes(n).decode()),
    ("Points of its outline", "at most 10000 points", lambda n: namelist(polygon(n))),
    ("Cells along x or y, or across the casing", "at most 2000 each way", lambda n: box(n, 10)),
    ("Cells in all", "two million", lambda n: box(n / 1500, 1500)),
    ("Time steps", "100 million", lambda n: namelist(None, time={"duration": 100, "step": 100 / n})),
]
# Limits on load and on what is learnt from. Only their figures are compared here.
CONSTANTS = {
    "Items in a page of a list": "coordinator.paging.LARGEST",
    "MiB in the answer of `GetBackup`": "coordinator.backups._WHOLE_BYTES",
    "Calls under way in one server": "runtime.server._THREADS",
    "Calls at the maths in one process": "turns.MOST_QUEUED",
    "Writes that wait for one campaign, and as many suggestions": "coordinator.queues.LONGEST",
    "Streams over gRPC": "runtime.server.MOST_STREAMS",
    "[Long calls](access.md#overload) over gRPC": "runtime.server.MOST_LONG_CALLS",
    "Long calls over HTTP": "coordinator.web.gateway.LONG_CALLS",
    "Streams over HTTP": "coordinator.web.gateway.STREAMS",
    "Seconds of one `WatchEvents` over HTTP": "coordinator.web.gateway.MOST_SECONDS",
    "Connections that wait for the pages": "coordinator.web.server._WAITING",
    "Seconds in a `time_limit` (a year)": "simulation.executor.LONGEST_TIME_LIMIT",
    "Local runs at once": "simulation.local.MOST_RUNNING",
    "MB in a simulator's final line": "simulation.transcript.FINAL_LINE_BYTES",
    "Bytes in the input of a Kubernetes Job": "simulation.jobs.manifest._INPUT_BYTES",
    "Results for the [default model](optimiser.md)": "models.fitted._MOST",
    "Measurements for a model with [physics](physics.md)": "models.hybrid._MOST",
    "The campaign's own results for a model with [sources](transfer.md)": "models.latent._MOST",
    "Rows of one source, for a network": "models.latent.meta._MOST_EACH",
    "Rows of all sources, for a network": "models.latent.meta._MOST_FOR_NETWORK",
    "Rows of all sources, for an ensemble": "models.latent.meta._MOST_FOR_ENSEMBLE",
}


def test_the_page_has_the_codes_figures():
    assert {name: value for name, value in vars(limits).items() if name.isupper()} == NAMED
    for what, place in CONSTANTS.items():
        module, _, name = f"leadline_services.{place}".rpartition(".")
        unit = 2**20 if what.startswith(("MB", "MiB")) else 1
        assert getattr(import_module(module), name) == UNNAMED[what] * unit, what


def test_every_row_of_the_page_is_tried():
    assert NAMED.keys() == {name for name, *_ in CALLS + FILES} | SHOWN_ELSEWHERE
    assert UNNAMED.keys() == {what for what, *_ in SOLVER} | CONSTANTS.keys()


@pytest.fixture(scope="module")
def api(server):
    api = Api(server)
    api.CreateCampaign(spec=spec("within-limits"))
    api.AddTrials(
        campaign="within-limits", trials=[{"parameters": values(x=x), "results": named(y=x)} for x in (0, 0.5, 1)]
    )
    api.ListSimulators()  # its service starts on first need
    yield api
    api.DeleteCampaign(campaign="within-limits")


@contextmanager
def quick_and_harmless(api):
    before, began = api.snapshot("within-limits"), time.monotonic()
    yield
    assert time.monotonic() - began < SECONDS
    assert api.snapshot("within-limits") == before
    with pytest.raises(errors.NotFound):
        api.GetCampaign(campaign="past-a-limit")


def past(figure):
    return int(figure) + 1 if figure < 2**53 else np.nextafter(figure, np.inf)


def states(problem, figure):
    return any(form in problem for form in (f"{figure:,.0f}", f"{figure:g}", f"{1 / figure:g}"))


@pytest.mark.parametrize(("limit", "field", "call"), CALLS, ids=[f"{limit} {field}" for limit, field, _ in CALLS])
def test_a_call_past_a_limit_is_refused(api, limit, field, call):
    method, request = call(past(NAMED[limit]))
    with quick_and_harmless(api), pytest.raises(errors.InvalidArgument) as refusal:
        getattr(api, method)(**request if "spec" in request else request | {"campaign": "within-limits"})
    assert refusal.value.field == field
    assert states(refusal.value.problem, NAMED[limit])


def test_a_time_limit_of_over_a_year_is_refused(api):
    most = UNNAMED["Seconds in a `time_limit` (a year)"]
    _, request = loop(simulator=YEAST | {"time_limit": past(most)})
    with quick_and_harmless(api), refused(errors.InvalidArgument, "simulator.time_limit", f"{most:,.0f}"):
        api.CreateCampaign(**request)


@pytest.mark.parametrize(("limit", "file", "content"), FILES, ids=[f"{limit} {file}" for limit, file, _ in FILES])
def test_a_file_past_a_limit_is_refused(api, server, tmp_path, monkeypatch, limit, file, content):
    monkeypatch.chdir(tmp_path)
    naming = (
        {"simulator": {"name": "deposition", "settings": {"shape": file}}} if ".dat" in file else {"candidates": file}
    )
    Path("c.yaml").write_text(json.dumps(spec("past-a-limit") | naming))
    written = content(past(NAMED[limit]))
    Path(file).write_bytes(written if isinstance(written, bytes) else written.encode())
    with quick_and_harmless(api):
        done = CliRunner().invoke(app, ["create", "c.yaml", "--server", server.address], catch_exceptions=False)
    Path(file).unlink()
    assert (done.exit_code, file in done.stderr, states(done.stderr, NAMED[limit])) == (1, True, True), done.stderr


@pytest.mark.parametrize(("what", "saying", "text"), SOLVER, ids=[what for what, *_ in SOLVER])
def test_the_solver_refuses_input_past_a_limit(what, saying, text):
    program, case = built("deposition-checked"), text(past(UNNAMED[what]))
    done = subprocess.run([program], input=case, env=ONE_THREAD, capture_output=True, text=True, timeout=SECONDS)
    assert (done.returncode, saying in done.stderr, done.stdout) == (3, True, ""), done.stderr
