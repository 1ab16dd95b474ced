"""Outages, and finding the process that holds a folder."""

import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import leadline
from tests.support.servers import LEADLINE, ServerProcess, free_port

SETTING = {"temperature": 60, "loading": 1.5, "ligand": "XPhos"}


def command(*words):
    done = subprocess.run([LEADLINE, *words, "--json"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_call_and_a_stream_survive_a_restart(tmp_path, spec):
    with ServerProcess(tmp_path) as server, leadline.connect(server.address) as client, ThreadPoolExecutor() as pool:
        campaign = client.create(spec)
        with closing(campaign.watch()) as events:
            assert next(events).sequence == 1
            server.kill()
            adding = pool.submit(campaign.add, SETTING, {"yield": 1})
            server.start()
            assert [adding.result()] == campaign.trials()
            assert next(events).sequence == 2


def test_an_address_that_never_answers_fails_in_seconds():
    address, start = f"127.0.0.1:{free_port()}", time.monotonic()
    with leadline.connect(address) as client, pytest.raises(leadline.Unavailable, match=f"answers at {address}"):
        client.campaigns()
    assert time.monotonic() - start < 15


@pytest.mark.parametrize("address", ["http://localhost:7410", "", "localhost:port", "localhost:99999"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(leadline.InvalidArgument, match="HOST:PORT"):
        leadline.connect(address)


def test_others_connect_to_the_holder_of_a_folder_and_take_over_when_it_leaves(spec):
    with leadline.local("data") as holder, leadline.local("data") as guest:
        holder.create(spec).add(SETTING, {"yield": 1})
        assert command("best", spec["name"], "--data", "data")["results"] == {"yield": 1}
        campaign = guest.campaign(spec["name"])
        holder.close()
        assert campaign.add(SETTING, {"yield": 2}).id == 2


def test_commands_that_start_together_on_one_folder_all_get_through(spec):
    with leadline.local() as client:
        client.create(spec)
    words = ["add", spec["name"], *(f"{name}={value}" for name, value in SETTING.items())]
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda _: command(*words)["id"], range(4))) == [1, 2, 3, 4]


def test_a_loop_waits_until_something_drives_it(loop_spec):
    Path("loop.json").write_text(json.dumps(loop_spec))
    command("create", "loop.json")
    assert command("status", loop_spec["name"])["spent"] == 0
    assert not list(Path(".leadline").glob("runs/*"))
    with leadline.local() as client:
        status = client.campaign(loop_spec["name"]).wait(timeout=60)
    assert (status.state, status.completed) == ("finished", 4)


def test_a_script_that_never_closes_its_client_still_ends(spec):
    script = f"import leadline; events = leadline.local().create({spec!r}).watch(); print(next(events).kind)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (0, "created\n")


def test_a_run_resumes_after_ctrl_c_and_after_a_kill(loop_spec):
    Path("loop.json").write_text(json.dumps({**loop_spec, "budget": 12}))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job would pass on ignoring it
    for sent, status in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        with subprocess.Popen([LEADLINE, "run", "loop.json"], stderr=subprocess.PIPE, text=True) as running:
            assert any("completed" in line for line in running.stderr)
            running.send_signal(sent)
            assert running.wait(60) == status
    answer = command("run", "loop.json")
    trials = command("trials", loop_spec["name"])
    assert [trial["state"] for trial in trials] == ["completed"] * 12
    assert answer["best"]["luckiest"] == max(trials, key=lambda trial: trial["results"]["protein"])
