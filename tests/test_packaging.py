"""What the wheel holds and what it asks for."""

import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from leadline_services.simulation import solver

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """The wheel, unpacked."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as archive:
        archive.extractall(folder / "unpacked")
    return folder / "unpacked"


def files_under(folder):
    return {
        path.relative_to(folder)
        for path in folder.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }


def brought_by(distribution):
    """Every distribution that installing this one brings, with no extras."""
    found, waiting = {}, [distribution]
    while waiting:
        for requirement in map(Requirement, waiting.pop().requires or ()):
            name = canonicalize_name(requirement.name)
            if name not in found and (not requirement.marker or requirement.marker.evaluate({"extra": ""})):
                found[name] = metadata.distribution(name)
                waiting.append(found[name])
    return set(found)


@pytest.mark.parametrize(
    ("source", "packed"),
    [
        ("clients/python/leadline", "leadline"),
        ("services/leadline_services", "leadline_services"),
        ("examples", "*.data/data/share/leadline/examples"),
    ],
)
def test_the_wheel_holds_every_file(wheel, source, packed):
    held = {path for path in files_under(next(wheel.glob(packed))) if "solver_image" not in path.parts}
    assert held == files_under(ROOT / source)


def test_the_wheel_finds_the_solver_from_its_own_sources(wheel):
    """The cache's key is of the sources, so one path means that the wheel holds all that the build reads."""
    code = "from leadline_services.simulation import solver; print(solver.__file__, solver.binary(), sep='\\n')"
    module, binary = subprocess.check_output([sys.executable, "-c", code], cwd=wheel, text=True).splitlines()
    assert Path(module).is_relative_to(wheel)
    assert Path(binary) == solver.binary()


def test_the_wheel_declares_the_command(wheel):
    (command,) = metadata.Distribution.at(next(wheel.glob("*.dist-info"))).entry_points
    assert (command.group, command.name) == ("console_scripts", "leadline")
    assert callable(command.load())


def test_the_client_alone_brings_no_maths_and_no_database(wheel):
    brought = brought_by(metadata.Distribution.at(next(wheel.glob("*.dist-info"))))
    assert {"grpcio", "typer"} <= brought
    assert not brought & {"torch", "numpy", "scipy", "sqlalchemy", "matplotlib"}
