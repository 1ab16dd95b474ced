import subprocess

import pytest

from benchmarks.cfd.solver import ONE_THREAD, Solver, built


@pytest.fixture(scope="session")
def solver():
    return Solver(built("deposition-checked"))


@pytest.fixture
def launch(solver, tmp_path):
    """Runs the text of an input, whatever comes of it."""

    def launch(text, *arguments):
        command = [solver.program, *arguments]
        return subprocess.run(command, input=text, cwd=tmp_path, env=ONE_THREAD, capture_output=True, text=True)

    return launch
