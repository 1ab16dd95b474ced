from urllib.request import urlopen

import pytest

import leadline
from leadline import errors
from tests.support.calls import Api, refused, until
from tests.support.servers import ServerProcess
from tests.support.simulations import loop_spec


@pytest.fixture(scope="module")
def driver(tmp_path_factory, simulations, candidate):
    options = ("--simulation", simulations.address, "--candidate", candidate.address)
    with ServerProcess(tmp_path_factory.mktemp("loops"), "coordinator", *options) as running:
        yield running


@pytest.fixture
def loops(driver):
    with leadline.connect(driver.address) as connected:
        yield connected


def test_a_slot_is_refilled_while_the_others_still_run_until_the_budget_is_spent(loops, simulations, name):
    campaign = loops.create(loop_spec(name, parallel=2))
    uid = campaign.uid
    simulations.await_running(uid, "1-1", "2-1")
    simulations.end(f"{uid}-2-1", y=2, log="converged")
    simulations.await_running(uid, "1-1", "3-1")
    simulations.end(f"{uid}-3-1", "failed", "diverged")
    simulations.await_running(uid, "1-1", "4-1")
    simulations.end(f"{uid}-4-1", y=4)
    simulations.end(f"{uid}-1-1", y=1)
    assert campaign.wait(30).state == "finished"
    assert [trial.reason or trial.results["y"] for trial in campaign.trials()] == [1, 2, "diverged", 4]
    assert (campaign.record(2).log, simulations.peak[uid]) == ("converged", 2)
    until(lambda: not simulations.held(uid))


def test_a_lost_run_gets_another_attempt_at_the_same_trial(loops, simulations, name):
    campaign = loops.create(loop_spec(name, budget=1))
    uid = campaign.uid
    simulations.await_running(uid, "1-1")
    simulations.end(f"{uid}-1-1", "lost", "killed")
    simulations.await_running(uid, "1-2")
    simulations.end(f"{uid}-1-2", y=1)
    assert campaign.wait(30).state == "finished"
    assert [event.kind for event in campaign.record(1).history] == ["suggested", "retried", "completed"]
    first, second = (simulations.started[f"{uid}-1-{attempt}"] for attempt in (1, 2))
    assert (first.parameters, first.seed) == (second.parameters, second.seed)


@pytest.mark.parametrize(
    ("end", "cause"),
    [({"state": "lost", "reason": "crashed"}, "crashed"), ({}, "no result"), ({"w": 1}, "unknown result 'w'")],
)
def test_three_lost_runs_pause_the_loop_with_the_cause_and_the_log(loops, simulations, name, end, cause):
    campaign = loops.create(loop_spec(name))
    for attempt in (1, 2, 3):
        simulations.await_running(campaign.uid, f"1-{attempt}")
        simulations.end(f"{campaign.uid}-1-{attempt}", log="Segmentation fault", **end)
    status = campaign.wait(30)
    assert (status.state, status.lost, status.spent) == ("paused", 1, 0)
    assert cause in status.reason
    assert campaign.record(1).log == "Segmentation fault"
    campaign.resume()
    simulations.await_running(campaign.uid, "2-1")


def test_a_paused_loop_collects_what_runs_and_starts_nothing(loops, simulations, name):
    campaign = loops.create(loop_spec(name))
    simulations.await_running(campaign.uid, "1-1")
    campaign.pause()
    simulations.end(f"{campaign.uid}-1-1", y=1)
    until(lambda: not simulations.held(campaign.uid))
    assert [trial.state for trial in campaign.trials()] == ["completed"]


def test_an_added_trial_waits_for_a_slot_and_an_abandoned_one_frees_it(loops, simulations, name):
    campaign = loops.create(loop_spec(name))
    simulations.await_running(campaign.uid, "1-1")
    campaign.add({"x": 0.25})
    campaign.abandon(1)
    simulations.await_running(campaign.uid, "2-1")
    assert simulations.started[f"{campaign.uid}-2-1"].parameters[0].number == 0.25
    assert simulations.peak[campaign.uid] == 1


def test_a_loop_ends_when_its_space_does(loops, simulations, name):
    campaign = loops.create(loop_spec(name, parameters=[{"name": "x", "values": [0.5]}]))
    simulations.await_running(campaign.uid, "1-1")
    simulations.end(f"{campaign.uid}-1-1", y=1)
    assert campaign.wait(30).reason == "every setting has been tried"


def test_deleting_a_campaign_stops_its_runs(loops, simulations, name):
    uid = loops.create(loop_spec(name, parallel=2)).uid
    simulations.await_running(uid, "1-1", "2-1")
    loops.delete(name)
    assert simulations.held(uid) == []


def test_a_run_that_ends_while_the_coordinator_is_down_is_collected(driver, loops, simulations, name):
    campaign = loops.create(loop_spec(name, budget=1))
    simulations.await_running(campaign.uid, "1-1")
    driver.kill()
    simulations.end(f"{campaign.uid}-1-1", y=7)
    driver.start()
    assert campaign.wait(30).state == "finished"
    assert campaign.best().results == {"y": 7}


def test_a_loop_waits_visibly_for_a_service_that_is_down_and_then_catches_up(loops, simulations, name):
    campaign, doomed = loops.create(loop_spec(name, budget=1)), loops.create(loop_spec(f"{name}-doomed"))
    simulations.await_running(campaign.uid, "1-1")
    simulations.await_running(doomed.uid, "1-1")
    simulations.stop()
    try:
        until(lambda: "simulation service" in campaign.status().reason)
        loops.delete(doomed.name)
        simulations.end(f"{campaign.uid}-1-1", y=1)
    finally:
        simulations.start()
    assert campaign.wait(30).state == "finished"
    until(lambda: not simulations.held(doomed.uid))


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"budget": None}, "budget"),
        ({"parallel": 0}, "parallel"),
        ({"parameters": [{"name": "x", "min": 0, "max": 2}]}, "parameters[0]"),
        ({"parameters": [{"name": "x", "choices": ["a"]}]}, "parameters[0]"),
        ({"parameters": [{"name": "w", "min": 0, "max": 1}]}, "parameters[0]"),
        ({"objectives": [{"name": "w", "goal": "maximize"}]}, "objectives[0].name"),
    ],
)
def test_a_loop_must_suit_its_simulator(driver, name, changes, field):
    with refused(errors.InvalidArgument, field):
        Api(driver).CreateCampaign(spec=loop_spec(name, **changes))


def test_a_single_simulation_is_stopped_at_its_deadline(driver, simulations):
    with pytest.raises(errors.DeadlineExceeded):
        Api(driver).Simulate(simulator={"name": "mock"}, timeout=0.7)
    assert any(id.startswith("once") for id in simulations.started)
    until(lambda: not simulations.held("once"))


def test_a_shipped_simulator_runs_in_a_loop_and_alone_with_the_same_result(client, name):
    assert "park-ramirez" in [simulator.name for simulator in client.simulators()]
    campaign = client.create(loop_spec(name, simulator={"name": "park-ramirez"}, budget=3, parallel=2))
    assert campaign.wait(60).completed == 3
    best = campaign.best()
    assert client.simulate("park-ramirez", best.parameters).results == best.results


def test_an_update_wakes_a_finished_loop_and_reaches_its_runs(loops, simulations, name):
    campaign = loops.create(loop_spec(name, budget=1))
    simulations.await_running(campaign.uid, "1-1")
    simulations.end(f"{campaign.uid}-1-1", y=1)
    assert campaign.wait(30).state == "finished"
    with pytest.raises(leadline.FailedPrecondition, match="only its time_limit"):
        campaign.update(simulator={"name": "mock", "settings": {"stages": 3}})
    campaign.update(budget=4, parallel=2, time_limit=90)
    simulations.await_running(campaign.uid, "2-1", "3-1")
    assert simulations.started[f"{campaign.uid}-2-1"].simulator.time_limit == 90


def test_fewer_slots_let_running_simulations_finish(loops, simulations, name):
    campaign = loops.create(loop_spec(name, parallel=3))
    simulations.await_running(campaign.uid, "1-1", "2-1", "3-1")
    campaign.update(parallel=1)
    for trial in (1, 3, 2):
        simulations.end(f"{campaign.uid}-{trial}-1", y=1)
        until(lambda trial=trial: campaign.trial(trial).state == "completed", 10)
    simulations.await_running(campaign.uid, "4-1")


def test_a_run_that_cannot_begin_shows_its_cause_until_it_does(loops, simulations, name):
    campaign = loops.create(loop_spec(name, budget=1))
    simulations.await_running(campaign.uid, "1-1")
    (run,) = simulations.held(campaign.uid)
    run.waiting_for = "the quota is full"
    until(lambda: campaign.status().reason == "trial 1 is waiting: the quota is full")
    run.waiting_for = ""
    until(lambda: not campaign.status().reason)
    loops.delete(name)


def test_a_wide_loop_fills_every_slot_and_the_metrics_follow_it(driver, loops, simulations, name):
    def metrics():
        with urlopen(f"http://127.0.0.1:{driver.metrics_port}/metrics") as page:
            lines = [line.rpartition(" ") for line in page.read().decode().splitlines() if line.startswith("leadline")]
        return {metric: float(value) for metric, _, value in lines}

    others = loops.campaigns()
    before = metrics()
    uid = loops.create(loop_spec(name, budget=200, parallel=150)).uid
    simulations.await_running(uid, *(f"{trial}-1" for trial in range(1, 151)))
    simulations.end(f"{uid}-1-1", "lost", "evicted")
    expected = {
        "leadline_runs_lost_total": before["leadline_runs_lost_total"] + 1,
        "leadline_trials_pending": sum(status.pending for status in others) + 150,
        'leadline_campaigns{state="active"}': sum(status.state == "active" for status in others) + 1,
    }
    until(lambda: expected.items() <= metrics().items())
    assert simulations.peak[uid] == 150
    loops.delete(name)
