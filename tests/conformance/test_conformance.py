"""One scenario from every client, against a real server with TLS and tokens."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.conformance.drivers import Refused, driver_for
from tests.support.servers import LEADLINE, ServerProcess, free_port

SPEC = {
    "seed": 7,
    "budget": 12,
    "parameters": [{"name": "heat", "min": 30, "max": 110}, {"name": "solvent", "choices": ["water", "éther"]}],
    "objectives": [{"name": "yield", "goal": "maximize"}],
}


class Lab:
    def __init__(self, folder, candidate):
        self.secrets, self.web_port = folder / "secrets", free_port()
        subprocess.run([LEADLINE, "secrets", self.secrets], check=True)
        files = {"--tls-cert": "tls.crt", "--tls-key": "tls.key", "--tokens": "tokens"}
        options = [f"{option}={self.secrets / file}" for option, file in files.items()]
        options += [f"--web-port={self.web_port}", f"--candidate={candidate.address}"]
        self.server = ServerProcess(folder / "data", "coordinator", *options)

    def token(self, right):
        return (self.secrets / f"{right}-token").read_text().strip()

    def run(self, language, name, *, restart):
        port = self.web_port if language == "http" else self.server.port
        with driver_for(language) as ask:

            def connect(token):
                ask("connect", address=f"localhost:{port}", token=token, ca=str(self.secrets / "ca.crt"))

            connect(self.token("write"))
            story = run_campaign(ask, name, self.across_a_restart if restart else lambda call: call())
            check_errors(ask, name)
            check_access(ask, name, connect, self.token("read"))
            assert ask("trials") == story["trials"], "a refused call changes nothing"
            return story

    def across_a_restart(self, call):
        self.server.kill()
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(call)
            time.sleep(0.2)
            waited = not answer.done()
            self.server.start()
            assert waited
            return answer.result()


def measure(trial):
    setting = trial["parameters"]
    return {"yield": 90 - (setting["heat"] - 80) ** 2 / 50 - 10 * (setting["solvent"] == "water")}


def run_campaign(ask, name, interrupted):
    assert ask("create", spec=SPEC | {"name": name}) == name
    assert ask("create", spec=SPEC | {"name": name}) == name

    plate = {"count": 8, "labels": {"plate": "P-1"}, "request_id": f"{name}/plate"}
    batch = ask("suggest", **plate)
    assert [(trial["id"], trial["state"], trial["labels"]) for trial in batch["trials"]] == [
        (number, "pending", {"plate": "P-1"}) for number in range(1, 9)
    ]
    assert {trial["parameters"]["solvent"] for trial in batch["trials"]} == {"water", "éther"}
    *run, clogged, last = batch["trials"]
    for trial in run:
        completed = trial | {"state": "completed", "results": measure(trial)}
        assert ask("report", id=trial["id"], results=measure(trial)) == completed
    assert ask("fail", id=clogged["id"], reason="clogged") == clogged | {"state": "failed", "reason": "clogged"}

    assert interrupted(lambda: ask("report", id=last["id"], results=measure(last)))["results"] == measure(last)
    assert ask("suggest", **plate) == batch, "the same id gives the first answer"

    offer = ask("alternatives", count=3)
    assert [list(option["means"]) for option in offer["options"]] == [["yield"]] * 3, "a model made them"
    chosen = ask("choose", id=offer["id"], index=1)
    assert (chosen["id"], chosen["parameters"]) == (9, offer["options"][1]["parameters"])
    rest = ask("suggest", count=5)
    assert (len(rest["trials"]), rest["shortfall"]) == (3, "budget")

    trials = ask("trials")
    assert [trial["state"] for trial in trials] == ["completed"] * 6 + ["failed", "completed"] + ["pending"] * 4
    assert trials[9:] == rest["trials"]
    assert ask("best")["results"]["yield"] == max(measure(trial)["yield"] for trial in [*run, last])
    return {"offer": offer, "trials": trials}


def refusal(ask, step, **arguments):
    with pytest.raises(Refused) as caught:
        ask(step, **arguments)
    return caught.value


def check_errors(ask, name):
    misspelt = refusal(ask, "report", id=9, results={"yeild": 1})
    assert (misspelt.kind, "did you mean 'yield'" in misspelt.message) == ("InvalidArgument", True)
    negative = refusal(ask, "suggest", count=-1)
    assert (negative.kind, negative.field) == ("InvalidArgument", "count")
    assert refusal(ask, "create", spec=SPEC | {"name": name, "bugdet": 3}).kind == "InvalidArgument"
    assert refusal(ask, "open", name="nothing").kind == "NotFound"
    assert refusal(ask, "create", spec=SPEC | {"name": name, "seed": 8}).kind == "AlreadyExists"
    assert refusal(ask, "suggest", count=2, request_id=f"{name}/plate").kind == "AlreadyExists"
    assert refusal(ask, "report", id=1, results={"yield": -1}).kind == "FailedPrecondition"


def check_access(ask, name, connect, read_token):
    for token in ("", "a-token-that-nobody-issued"):
        connect(token)
        assert refusal(ask, "open", name=name).kind == "Unauthenticated"
    connect(read_token)
    assert ask("open", name=name) == name
    assert refusal(ask, "fail", id=9, reason="").kind == "PermissionDenied"


@pytest.fixture(scope="module")
def lab(tmp_path_factory, candidate):
    lab = Lab(tmp_path_factory.mktemp("lab"), candidate)
    with lab.server:
        yield lab


@pytest.fixture(scope="module")
def undisturbed(lab):
    return lab.run("python", "undisturbed", restart=False)


@pytest.mark.parametrize("language", ["python", "typescript", "cpp", "http"])
def test_conformance(language, lab, undisturbed):
    assert lab.run(language, language, restart=True) == undisturbed
