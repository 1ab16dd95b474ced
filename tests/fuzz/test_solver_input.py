import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import strategies as st

from benchmarks.cfd.solver import ONE_THREAD
from leadline.errors import InvalidArgument
from tests.fuzz.conftest import CPU_SECONDS, MEMORY
from tests.fuzz.damage import spoilt

# A few steps on a small mesh. Each other value keeps the run short or is to be refused, so a long run is a fault.
OUTLINE = "0.75 0\n0 0.5\n-0.5 0\n0 -0.5\n"
SOUND = {"mesh%cells": 6, "mesh%stretch": 1.3, "time%duration": 0.001, "time%window": 0.001, "output%samples": 2}
WILD = [0, -1, "1e-320", "1e308", "-1e308", "1e999", "NaN", "-Inf", "99999999999", "3*1", "1,5", "1/2", "T", "'x'", ""]
EDGES = {
    "domain%kind": ["'channel'", "'box' flow%stream=0", "box"],
    **{f"domain%{side}": [-1000, -1.3, 1.3, 1000] for side in ("left", "right", "bottom", "top")},
    "domain%casing": [1e-9, 2, 1000],
    "mesh%cells": [4, 5.5, 1001],
    "mesh%stretch": [1, 1.001],
    "mesh%wake": [1000],
    "mesh%shift": ["1 -1", "0.5"],
    "flow%reynolds": [0.1, 1e4],
    "flow%stream": [10],
    "flow%lid": [10],
    **{f"motion%{name}": [-10, 1] for name in ("spin", "surge", "heave")},
    **{f"motion%{name}": [-360, 45] for name in ("angle", "pitch")},
    "motion%frequency": [10],
    "particles%schmidt": [0.01, 100],
    "particles%damkohler": [1e9],
    "particles%loading": [0.9],
    "particles%erosion": [1],
    "time%unit": [1e-9, 1000],
    "time%duration": [1e9],
    "time%window": [1e-9],
    "time%step": [1e-15, 0.001],
    "output%samples": [1, 10000],
    "output%vtk": ["'fields.vtk'", "'.'"],
}
CHANGE = st.one_of(st.tuples(st.just(key), st.sampled_from(own) | st.sampled_from(WILD)) for key, own in EDGES.items())
PIECES = [*"&$/!'\"=,;*()%:?-#\t\r\n\0\ufeff ", "&end", "(2)", "(9:1)", "x y\n", "nan", "1e999", " 0 0\n"]
POINTS = st.lists(st.sampled_from([0, 0.5, -0.5, 1, -1, 1e-9, 100, 1e-300, "NaN"]), min_size=6, max_size=10)


def case(changes=(), points=None):
    outline = {"outline%points": " ".join(map(str, points))} if points else {"outline%file": "'shape.txt'"}
    return "\n".join(["&case", *(f"{key} = {value}" for key, value in (SOUND | outline | dict(changes)).items()), "/"])


def test_solver(fuzz, solver):
    def run(texts):
        Path("shape.txt").write_text(texts[1], encoding="utf-8")
        command = ["prlimit", f"--cpu={CPU_SECONDS}", f"--as={MEMORY}", solver.program]
        done = subprocess.run(command, input=texts[0].encode(), env=ONE_THREAD, capture_output=True)
        lines = [json.loads(line, parse_constant=pytest.fail) for line in done.stdout.splitlines()]
        if done.returncode == 0:
            assert "results" in lines[-1]
            return
        complaint = done.stderr.decode(errors="replace")
        assert (3 <= done.returncode <= 10, "error: " in complaint) == (True, True), complaint
        raise InvalidArgument(complaint, field="input")

    values = st.builds(case, st.lists(CHANGE, max_size=4)) | st.builds(case, points=POINTS)
    outlines = st.tuples(st.just(case()), spoilt(st.just(OUTLINE), PIECES))
    fuzz(st.tuples(values | spoilt(st.just(case()), PIECES), st.just(OUTLINE)) | outlines, run, batch=60)
