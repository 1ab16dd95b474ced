"""A run's life, with real processes: every way to end, and the death of the service."""

import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import grpc
import pytest

from leadline import errors
from leadline.v1 import simulation_pb2 as pb
from tests.simulation.service import ServiceProcess, results, simulator, until

RESULT = """echo '{"results": {"y": 1.5}}'"""
# Prints the ids of its supervisor, itself and a child.
FAMILY = "sleep 60 & echo $PPID $$ $!; wait"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    service = ServiceProcess(tmp_path_factory.mktemp("runs"))
    yield service
    service.close()


def states():
    listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid=,stat="], capture_output=True, text=True, check=True).stdout
    return [(int(pid), int(parent), state[0]) for pid, parent, state in map(str.split, listing.splitlines())]


def alive(pids):
    return [pid for pid, _, state in states() if pid in pids and state != "Z"]


def family(service, run):
    return [int(pid) for pid in until(lambda: service.get(run).log).split()]


def gated(gate):
    return f"until [ -e {gate} ]; do sleep 0.02; done"


def test_a_run_shows_progress_and_log_then_results_until_released(service, tmp_path):
    run = service.script(f"""cat >&2; echo '{{"progress": 0.25}}'; {gated(tmp_path / "go")}; {RESULT}; echo bye""")
    until(lambda: service.get(run).progress == 0.25)
    assert (service.get(run).state, service.get(run).log) == (pb.RUN_STATE_RUNNING, '{"parameters": {"x": 0.5}}\n')
    (tmp_path / "go").touch()
    ended = service.end(run)
    assert (results(ended), ended.progress) == ({"y": 1.5}, 1)
    assert service.call("CancelRun", id=run).run == ended
    for _ in range(2):
        service.call("ReleaseRun", id=run)
    assert not (service.folder / "runs" / run).exists()
    for method in ("GetRun", "CancelRun"):
        with pytest.raises(errors.NotFound):
            service.call(method, id=run)


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("true", "printed no result"),
        ("""echo '{"progress": 1}'""", "printed no result"),
        ("""echo '{"results": {"y": null}}'""", "printed no result"),
        ("exit 3", "exit status 3"),
        ("no-such-solver", "a command is not found"),
        (f"{RESULT}; exit 1", "exit status 1"),
        ("kill -9 $$", "killed by signal 9"),
        ("""echo '{"results": {"y": NaN}}'""", "results.y: is nan"),
        ("""echo '{"results": {"y": 1e999}}'""", "results.y: is inf"),
        ("""echo '{"results": {"y": true}}'""", "give a number"),
        ("""echo '{"results": {"y": 1'""", "not valid JSON"),
        ("""printf '{"results": {"y": 1}'; head -c 4200000 /dev/zero | tr '\\0' ' '; echo '}'""", "larger than 4 MB"),
        ("""printf '{"results":'; head -c 99999 /dev/zero | tr '\\0' '['""", "not valid JSON"),
    ],
)
def test_a_run_with_no_sound_result_is_lost(service, script, reason):
    run = service.end(service.script(script))
    assert (run.state, list(run.results)) == (pb.RUN_STATE_LOST, [])
    assert reason in run.reason


@pytest.mark.parametrize(
    ("text", "mode", "remedy"),
    [
        (None, 0, "was not found. In `command`"),
        ("#!/absent/python\n", 0o755, "the interpreter on its first line"),
        ("#!/bin/sh\n", 0o644, "chmod +x"),
        ("print(1)\n", 0o755, "#!/usr/bin/env"),
    ],
)
def test_a_program_that_cannot_start_is_lost_with_the_remedy(service, tmp_path, text, mode, remedy):
    program = tmp_path / "solver"
    if text:
        program.write_text(text)
        program.chmod(mode)
    run = service.end(service.script("", shell=str(program)))
    assert run.state == pb.RUN_STATE_LOST
    assert f"'{program}' could not start" in run.reason
    assert remedy in run.reason


@pytest.mark.parametrize("status", [0, 4])
def test_the_simulator_can_say_that_a_design_failed(service, status):
    run = service.end(service.script(f"""printf %s '{{"failed": "clogged \\ud800"}}'; exit {status}"""))
    assert (run.state, run.reason) == (pb.RUN_STATE_FAILED, "clogged ?")


def test_a_large_partial_result_is_taken_and_leaves_the_log_readable(service):
    fields = "head -c 4000000 /dev/zero | tr '\\0' a"
    run = service.end(
        service.script(f"""echo hi; printf '{{"results":{{"y":2,"z":null}},"f":"'; {fields}; echo '"}}'""")
    )
    assert results(run) == {"y": 2}
    assert run.log.startswith("hi\n")


def test_a_flood_of_output_keeps_only_its_tail(service):
    run = service.end(service.script(f"head -c 50000000 /dev/zero; echo; seq 500000 >&2; printf '\\377' >&2; {RESULT}"))
    assert results(run) == {"y": 1.5}
    assert "\n500000\n" in run.log
    assert sum(path.stat().st_size for path in (service.folder / "runs" / run.id).iterdir()) < 30_000


def test_endless_output_does_not_outrun_the_time_limit(service):
    assert "time limit of 0.3 s" in service.end(service.script("yes", time_limit=0.3)).reason


def test_simulators_run_single_threaded(service):
    assert service.end(service.script("echo $OMP_NUM_THREADS $OPENBLAS_NUM_THREADS")).log == "1 1\n"


@pytest.mark.parametrize(
    ("how", "reason"),
    [("cancel", "cancelled"), ("supervisor", "worker process was killed"), ("simulator", "killed by signal 9")],
)
def test_a_stopped_run_is_lost_and_leaves_no_process(service, how, reason):
    run = service.script(FAMILY)
    pids = family(service, run)
    assert len(alive(pids)) == 3
    if how == "cancel":
        assert service.call("CancelRun", id=run).run.state == pb.RUN_STATE_LOST
    else:
        os.kill(pids[how == "simulator"], signal.SIGKILL)
    ended = service.end(run)
    assert ended.state == pb.RUN_STATE_LOST
    assert reason in ended.reason
    until(lambda: not alive(pids))
    assert (service.process.pid, "Z") not in [(parent, state) for _, parent, state in states()]


def test_a_solver_in_a_process_group_of_its_own_ends_with_its_run(service):
    run = service.script("timeout 20 sh -c 'echo $PPID $$; exec sleep 20'; true")
    pids = family(service, run)
    assert os.getpgid(pids[1]) == pids[0]
    service.call("CancelRun", id=run)
    began = time.monotonic()
    until(lambda: not alive(pids))
    assert time.monotonic() - began < 10


def test_a_run_can_be_cancelled_or_released_as_it_starts(service):
    assert "cancelled" in service.call("CancelRun", id=service.script("sleep 60")).run.reason
    service.call("ReleaseRun", id=service.script("sleep 60", id="again"))
    assert results(service.end(service.script(RESULT, id="again"))) == {"y": 1.5}


def test_racing_starts_run_once_and_other_inputs_are_refused(service, tmp_path):
    script = f"echo >> {tmp_path}/starts; {RESULT}"
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: service.script(script, id="raced"), range(8))) == {"raced"}
    service.end("raced")
    service.script(script, id="raced", time_limit=60, shell="/bin/sh")  # the defaults, spelt out
    with pytest.raises(errors.AlreadyExists):
        service.script(RESULT, id="raced")
    assert (tmp_path / "starts").read_text() == "\n"


def test_a_wait_ends_with_a_matching_run_even_one_started_meanwhile(service):
    service.script("sleep 60", id="wait-b")
    waiting = service.stub.ListRuns.future(pb.ListRunsRequest(prefix="wait-", wait=60))
    service.end(service.script(RESULT))
    with pytest.raises(grpc.FutureTimeoutError):
        waiting.result(0.1)
    service.script(RESULT, id="wait-a")
    listed = [(run.id, run.state, run.log) for run in waiting.result(20).runs]
    assert listed == [("wait-a", pb.RUN_STATE_COMPLETED, ""), ("wait-b", pb.RUN_STATE_RUNNING, "")]
    assert [run.state for run in service.call("ListRuns", prefix="wait-b", wait=0.05).runs] == [pb.RUN_STATE_RUNNING]


def test_runs_outlive_the_service(service, tmp_path):
    finishing = service.script(f"echo $PPID; {gated(tmp_path / 'down')}; {RESULT}")
    continuing = service.script(f"echo $PPID; {gated(tmp_path / 'up')}; {RESULT}")
    killed, cancelled = service.script(FAMILY), service.script(FAMILY)
    pids = {run: family(service, run) for run in (finishing, continuing, killed, cancelled)}
    overdue = service.script(f"echo $PPID $$ > {tmp_path}/p; mv {tmp_path}/p {tmp_path}/pids; sleep 60", time_limit=1.5)
    until((tmp_path / "pids").exists)
    service.kill()
    (tmp_path / "down").touch()
    os.kill(pids[killed][0], signal.SIGKILL)
    until(lambda: not alive([*pids[finishing], *pids[killed], *map(int, (tmp_path / "pids").read_text().split())]))
    service.launch()
    assert results(service.get(finishing)) == {"y": 1.5}
    assert "time limit" in service.get(overdue).reason
    assert "killed" in service.end(killed).reason
    assert "cancelled" in service.call("CancelRun", id=cancelled).run.reason
    assert service.get(continuing).state == pb.RUN_STATE_RUNNING
    (tmp_path / "up").touch()
    assert results(service.end(continuing)) == {"y": 1.5}


def test_a_start_cut_short_at_any_point_runs_once_when_retried(service, tmp_path):
    def start(number):
        return service.script(f"echo {number} >> {tmp_path}/starts; {RESULT}", id=f"cut-{number:02}")

    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(start, number) for number in range(16)]
        calls[3].result()
        service.kill()
    service.launch()
    assert all(results(service.end(start(number))) for number in range(16))
    assert sorted(map(int, (tmp_path / "starts").read_text().split())) == list(range(16))


def test_folders_left_by_a_crash_or_a_power_cut_are_settled(service):
    runs = service.folder / "runs"
    service.end(service.script(RESULT, id="whole"))
    service.kill()
    for name in ("unstarted", "emptied", ".scratch-1"):
        (runs / name).mkdir()
        os.mkfifo(runs / name / "bell")
        for file in ("job.json", "input"):
            shutil.copy(runs / "whole" / file, runs / name)
    (runs / "emptied" / "job.json").write_text("")
    (runs / "whole" / "end").write_text("")
    service.launch()
    assert results(service.end("unstarted")) == {"y": 1.5}
    assert service.end("emptied").state == service.end("whole").state == pb.RUN_STATE_LOST
    assert not (runs / ".scratch-1").exists()


def test_callers_that_race_start_no_more_runs_than_a_group_has_slots(service, tmp_path):
    def start(run_id):
        script = simulator("script", script=f"{gated(tmp_path / 'go')}; {RESULT}")
        with suppress(errors.ResourceExhausted):
            fields = {"simulator": script, "parameters": [{"name": "x", "number": 0.5}], "group": "few-", "slots": 2}
            return service.call("StartRun", id=run_id, **fields).run.id

    with ThreadPoolExecutor(8) as pool:
        first, _ = filter(None, pool.map(start, [f"few-{n}" for n in range(8)]))
    assert (start(first), start("few-late")) == (first, None)
    (tmp_path / "go").touch()
    service.end(first)
    assert start("few-late") == "few-late"
