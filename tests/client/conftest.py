import json
import shlex

import pytest
from typer.testing import CliRunner

import leadline
from leadline.cli.app import app
from leadline.defaults import FOLDER_VARIABLE, SERVER_VARIABLE


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv(SERVER_VARIABLE, raising=False)
    monkeypatch.delenv(FOLDER_VARIABLE, raising=False)


@pytest.fixture
def spec(name):
    return {
        "name": name,
        "seed": 7,
        "strategy": "random",
        "parameters": [
            {"name": "temperature", "min": 30, "max": 110, "step": 5, "unit": "°C"},
            {"name": "loading", "min": 0.1, "max": 5000, "log": True},
            {"name": "ligand", "choices": ["XPhos", "SPhos", "Café"]},
        ],
        "objectives": [{"name": "yield", "goal": "maximize"}],
        "results": ["impurity"],
    }


@pytest.fixture
def loop_spec(name):
    simulator = {"name": "park-ramirez", "settings": {"stages": 2}}
    return {"name": name, "strategy": "random", "simulator": simulator, "budget": 4, "parallel": 2}


@pytest.fixture
def client(server):
    with leadline.connect(server.address) as connected:
        yield connected


@pytest.fixture
def campaign(client, spec):
    return client.create(spec)


class Terminal:
    """Runs `leadline` commands in this process."""

    def __init__(self, address):
        self._runner = CliRunner(env={SERVER_VARIABLE: address})

    def __call__(self, line, status=0, typed=None):
        result = self._runner.invoke(app, shlex.split(line, comments=True), input=typed, catch_exceptions=False)
        assert result.exit_code == status, f"leadline {line}\n{result.output}"
        return result

    def json(self, line):
        return json.loads(self(f"{line} --json").stdout)


@pytest.fixture
def cli(server):
    return Terminal(server.address)
