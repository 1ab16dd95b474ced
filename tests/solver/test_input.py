import json
import re
import subprocess

import numpy as np
import pytest

from benchmarks.cfd.shapes import CIRCLE, SQUARE
from benchmarks.cfd.solver import ONE_THREAD, ROOT, namelist
from leadline_services.simulation.simulators import deposition

KITE = [[0.75, 0], [0, 0.25], [-0.5, 0], [0, -0.375]]
ROWS = "0.75 0\n0 0.25\n-0.5 0\n0 -0.375\n"
FROM_FILE = "&case outline%file='shape.txt' mesh%cells=12 mesh%stretch=1.3 time%duration=0.01 time%window=0.01 /\n"
UNRESOLVED = {"schmidt": 100, "damkohler": 1e9, "loading": 0}
PINCHED = np.array([[0, 0], [1, 0], [1, 0.5], [2, 0.5], [2, 0.51], [1, 0.51], [1, 1], [0, 1]]) - 0.5


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        ("", 3, "one &case group"),
        ("&case flow%reynold=3 /\n", 3, "known names"),
        ("&case flow%reynolds=NaN /\n", 3, "flow%reynolds: is NaN"),
        ("&case flow%reynolds=1/2 mesh%cells=8 /\n", 3, "fractions as decimals"),
        ("&case output%vtk=out/fields.vtk /\n", 3, "paths in quotes"),
        ("&case /\n&case mesh%cells=8 /\n", 3, "one &case group"),
        ("mesh%cells=8\n&case /\n", 3, "one &case group"),
        ("&case flow%reynolds=3,FLOW%Reynolds = 4 /\n", 3, "flow%reynolds: is given twice"),
        ("&case outline%points=0 0 1 0 0 1 -Inf -Inf /\n", 3, "finite coordinates"),
        ("&case domain%casing=1000 /\n", 3, "domain%casing"),
        (namelist(CIRCLE, mesh={"cells": 500, "stretch": 1.005}), 3, "too many cells"),
        ("&case outline%points=0 0 1 /\n", 3, "pairs of x and y"),
        ("&case outline%file='absent' /\n", 3, "outline%file"),
        (namelist(CIRCLE, domain={"kind": "pipe"}), 3, "open, channel or box"),
        (namelist(CIRCLE, time={"duration": 5}), 3, "time%window"),
        (namelist(CIRCLE, mesh={"cells": 1000, "stretch": 1}), 3, "two million"),
        (namelist(CIRCLE, output={"vtk": "absent/fields.vtk"}), 3, "output%vtk"),
        (namelist(CIRCLE * np.nan), 3, "finite coordinates"),
        (namelist(SQUARE[[0, 2, 1, 3]]), 4, "crosses itself"),
        (namelist(SQUARE * [1, 0]), 5, "flat"),
        (namelist(SQUARE[:1]), 5, "flat"),
        (namelist(CIRCLE, motion={"heave": 8}), 6, "leaves the domain"),
        (namelist(CIRCLE, domain={"casing": 0.55}), 6, "leaves the domain"),
        (namelist(SQUARE * [1, 0.01]), 7, "thinner than the mesh"),
        (namelist(PINCHED), 7, "thinner than the mesh"),
        (namelist(CIRCLE, time={"step": 0.1}), 8, "time%step is unstable"),
        (namelist(CIRCLE, time={"step": 100}), 8, "time%step is unstable"),
        (namelist(CIRCLE, mesh={"cells": 6}, flow={"reynolds": 1e4}, particles=UNRESOLVED), 9, "diverged"),
    ],
    ids=lambda value: "" if "\n" in str(value) else None,
)
def test_bad_input_ends_with_its_own_status(launch, text, status, message):
    done = launch(text)
    assert (done.returncode, message in done.stderr) == (status, True), done.stderr
    assert "results" not in done.stdout
    if status != 3:
        assert message in json.loads(done.stdout.splitlines()[-1])["failed"]


def test_comments_and_quotes_may_hold_any_sign(launch, tmp_path):
    (tmp_path / "it's! a=b").mkdir()
    (tmp_path / "it's! a=b/shape.txt").write_text(ROWS)
    case = FROM_FILE.replace("shape.txt'", "it''s! a=b/shape.txt' ! 1/2, mesh%cells='\r\n").replace("&case", "&CASE")
    done = launch(f"\ufeff! a title\n{case}! the end")
    assert done.returncode == 0, done.stderr


def test_a_missing_input_file_gives_the_usage(launch):
    done = launch("", "absent.nml")
    assert (done.returncode, "usage: deposition" in done.stderr) == (3, True)


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        ROWS.strip(),
        "\ufeff" + ROWS.replace("\n", "\r\n"),
        "NACA 2412\n\n" + ROWS + "\n# the end\n",
        "4\n" + ROWS + "0.75 0\n",
        "x,y,\n" + ROWS.replace(" ", ",").replace("\n", ",\n") + ",,\n",
        ROWS.replace(" ", ", "),
        *(ROWS.replace(".", ",").replace(" ", separator) for separator in " ;\t"),
        '"0,75","0"\n"0","0,25"\n"-0,5","0"\n"0","-3,75E-1"\n',
        "Y X\n0 0.75\n0.25 0\n0 -0.5\n-0.375 0\n",
        "Lednicer\n3. 3.\n\n-0.5 0\n0 0.25\n0.75 0\n\n-0.5 0\n0 -0.375\n0.75 0\n",
    ],
)
def test_an_outline_file_is_read_as_people_save_it(launch, tmp_path, text):
    (tmp_path / "shape.txt").write_text(text)
    done = launch(FROM_FILE)
    assert done.returncode == 0, done.stderr
    body = json.loads(done.stdout.splitlines()[-1])["body"]
    assert sorted(map(list, zip(body["x"], body["y"], strict=True))) == sorted(KITE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no rows"),
        (ROWS.encode("utf-16"), "UTF-8"),
        (f"0.5 O.1\n{ROWS}".encode(), "line 1 is not"),
        (f"nan 0.1\n{ROWS}".encode(), "line 1 is not"),
        (f"x y\nabout 0.5 0.1\n{ROWS}".encode(), "line 2 is not"),
        (f"{ROWS}#DIV/0!,0.1".encode(), "line 5 is not"),
        (f"{ROWS}1 2 3".encode(), "line 5 is not"),
        (f"{ROWS}1-2 3".encode(), "line 5 is not"),
        (f"{ROWS}0,5,0,3".encode(), "line 5 is not"),
        (f"{ROWS}1 2{' ' * 1000}3".encode(), "line 5 is too long"),
        (ROWS.encode() * 2501, "at most 10000 points"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_doubtful_outline_file_is_refused(launch, tmp_path, content, message):
    (tmp_path / "shape.txt").write_bytes(content)
    done = launch(FROM_FILE)
    assert (done.returncode, message in done.stderr) == (3, True), done.stderr


def test_the_example_in_the_docs_runs(launch):
    example = re.search(r"```fortran\n(.*?)```", (ROOT / "docs/solver.md").read_text(), re.DOTALL)[1]
    *progress, last = map(json.loads, launch(example).stdout.splitlines())
    assert progress[-1] == {"progress": 1}
    assert 0 < last["results"]["deposition_rate"] < last["results"]["gross_deposition"]


def test_the_simulator_has_the_solvers_defaults_and_bounds(launch):
    """It lists them before any solver is built, so it has them too."""
    source = (ROOT / "solver_image/src/settings.f90").read_text()
    for key, number in deposition._NUMBERS.items():
        default = re.search(rf"\b{key.partition('%')[2]} = ([\d.]+)", source)[1]
        low, high = map(float, re.search(r"give (\S+) to (\S+)", launch(f"&case {key}=NaN /").stderr).groups())
        assert float(default) == number.default, key
        assert low <= number.low < number.high <= high, key


def test_no_field_is_kept_on_the_stack(solver, tmp_path):
    """A field here is larger than the stack, as that of the largest mesh is than the usual 8 MB."""
    brief = {"duration": 0.01, "window": 0.01}
    case = namelist(CIRCLE, mesh={"cells": 14, "stretch": 1}, motion={"spin": 1}, time=brief, output={"vtk": "f.vtk"})
    command = ["prlimit", "--stack=500000", solver.program]
    done = subprocess.run(command, input=case, cwd=tmp_path, env=ONE_THREAD, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
