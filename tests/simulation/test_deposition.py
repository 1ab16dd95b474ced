"""The simulator `deposition`, and the building of its solver."""

import json
import math
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from leadline.errors import AlreadyExists, FailedPrecondition, InvalidArgument
from leadline.v1 import simulation_pb2 as pb
from leadline_services import outlines
from leadline_services.simulation import solver
from leadline_services.simulation.simulators.bodies import SHAPES
from leadline_services.simulation.simulators.deposition import RESOLUTIONS
from tests.simulation.service import results, simulator

DIAMOND = {"x": [9, 8, 7, 8], "y": [0, 1, 0, -1]}


@pytest.fixture(scope="module", autouse=True)
def _built():
    solver.binary()


def brief(table=None, **settings):
    return simulator("deposition", table, **{"resolution": "draft", "duration": 0.5} | settings)


def as_table(outline):
    return {"columns": [{"name": name, "numbers": numbers} for name, numbers in outline.items()]}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_gives_what_is_described(simulation, shape):
    described = simulation.describe(brief(shape=shape))
    assert described.exact
    assert set(results(simulation.run(brief(shape=shape), {}))) == {"deposition_rate", *described.results}


def test_the_defaults_are_the_solver_s_own(simulation):
    mesh = " ".join(f"{key}={value}" for key, value in RESOLUTIONS["draft"].items())
    points = " ".join(map(str, outlines.normalised(SHAPES["circle"].outline()).ravel()))
    case = f"&case {mesh} time%duration=0.5 time%window=0.1 outline%points={points}\n/\n"
    alone = json.loads(subprocess.check_output([solver.binary()], input=case, text=True).splitlines()[-1])
    assert results(simulation.run(brief(), {})) == pytest.approx(alone["results"], rel=1e-6, abs=1e-9)


def test_spin_gives_lift_and_damkohler_0_no_deposit(simulation):
    measured = results(simulation.run(brief(motion="compound", damkohler=0, duration=2), {}))
    assert measured["lift"] < -0.1
    assert measured["deposition_rate"] == 0


def test_an_outline_replaces_the_shape_as_a_table_does(simulation):
    simulation.call("StartRun", id="outlined", simulator=brief(), outline=DIAMOND)
    assert results(simulation.end("outlined")) == results(simulation.run(brief(as_table(DIAMOND)), {}))
    with pytest.raises(AlreadyExists):
        simulation.call("StartRun", id="outlined", simulator=brief())


def test_an_outline_is_centred_on_its_centroid_and_scaled():
    triangle = np.array([[0, 0], [0, 3], [3, 0], [2, 0], [1, 0]])  # clockwise, with its points bunched
    assert outlines.normalised(triangle + 1e6) == pytest.approx((triangle - 1) * math.sqrt(math.pi / 18))


@pytest.mark.parametrize(("y", "words"), [([0, 1, 0, 1], "crosses itself"), ([0, 0, 0, 0], "flat")])
def test_an_impossible_outline_fails(simulation, y, words):
    run = simulation.run(brief(as_table({"x": [0, 1, 1, 0], "y": y})), {})
    assert run.state == pb.RUN_STATE_FAILED
    assert words in run.reason


@pytest.mark.parametrize(
    ("message", "field"),
    [
        (brief(reynolds="1 output%vtk='x'"), "settings.reynolds"),
        (brief(shape="foil.dat"), "settings.shape"),
        (brief(spin=1), "settings.spin"),
        (brief(window=2), "settings.window"),
        (brief(as_table({"x": [0, 1, math.nan], "y": [0, 0, 1]})), "table"),
        (brief(as_table(DIAMOND), shape="square"), "table"),
    ],
)
def test_bad_settings_are_refused(simulation, message, field):
    with pytest.raises(InvalidArgument) as refusal:
        simulation.describe(message)
    assert refusal.value.field == f"simulator.{field}"


def test_first_uses_at_once_share_one_build(tmp_path, monkeypatch):
    recipe = f"all:\n\techo built >> {tmp_path}/builds; sleep 0.2; mkdir build; touch build/deposition\n"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(solver, "_sources", lambda: {"Makefile": recipe.encode()})
    with ThreadPoolExecutor() as pool:
        (built,) = set(pool.map(lambda _: solver.binary(), range(4)))
    assert (tmp_path / "builds").read_text() == "built\n"
    recipe += "\n"
    assert solver.binary() != built


def test_a_missing_compiler_is_named(tmp_path, monkeypatch):
    (tmp_path / "make").symlink_to(shutil.which("make"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(FailedPrecondition, match=r"without gfortran; .*apt-get install"):
        solver.binary()
