"""SIGKILL at random moments, under clients that retry and a closed loop."""

import copy
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from leadline.v1 import campaign_pb2 as pb
from tests.support.calls import Api, spec, until
from tests.support.history import History, violations
from tests.support.servers import ServerProcess
from tests.support.simulations import loop_spec
from tests.support.traffic import Scheduler

KILLS = 6
PARAMETERS = [
    {"name": "x", "min": 0.1, "max": 5, "step": 0.1},
    {"name": "kind", "choices": list("abcdefgh")},
    {"name": "dose", "values": [1, 2, 5]},
]


@pytest.fixture(scope="module")
def histories(tmp_path_factory, simulations, candidate):
    options = ("--simulation", simulations.address, "--candidate", candidate.address)
    chance, stop = random.Random(0), threading.Event()

    def end_a_run():
        if running := simulations.running(uid):
            id = chance.choice(running)
            if id.endswith("-3") or chance.random() < 0.7:
                simulations.end(id, y=chance.random())
            else:
                simulations.end(id, "lost", "evicted")

    def count_calls():
        end_a_run()
        return sum(len(scheduler.calls) for scheduler in schedulers)

    with ServerProcess(tmp_path_factory.mktemp("kills"), "coordinator", *options) as server:
        api = Api(server)
        api.CreateCampaign(spec=spec("lab", parameters=PARAMETERS))
        api.CreateCampaign(spec=spec("small", parameters=PARAMETERS, budget=25))
        uid = api.CreateCampaign(spec=loop_spec("loop", budget=60, parallel=3)).campaign.uid
        schedulers = [Scheduler(api, name, seed) for seed, name in enumerate(["lab"] * 3 + ["small"] * 2)]
        with ThreadPoolExecutor(len(schedulers)) as pool:
            working = [pool.submit(scheduler.run, stop) for scheduler in schedulers]
            try:
                for _ in range(KILLS):
                    enough = count_calls() + chance.randint(10, 40)
                    until(lambda enough=enough: count_calls() >= enough)
                    time.sleep(chance.random() / 100)
                    server.kill()
                    server.start()
            finally:
                stop.set()
        for work in working:
            work.result()
        assert sum(scheduler.retries for scheduler in schedulers) > 0, "no kill met a call"
        for scheduler in schedulers:
            for call in scheduler.calls:
                if call.answers:
                    scheduler.send(call)
        until(lambda: end_a_run() or api.GetCampaign(campaign="loop").campaign.state != pb.CAMPAIGN_STATE_ACTIVE)
        return {
            "lab": History([call for s in schedulers[:3] for call in s.calls], *api.snapshot("lab")),
            "small": History([call for s in schedulers[3:] for call in s.calls], *api.snapshot("small")),
            "loop": History([], *api.snapshot("loop"), simulations.peak[uid]),
        }


def test_the_promises_hold_through_kills(histories):
    for history in histories.values():
        assert violations(history) == []
    assert histories["loop"].campaign.completed == 60


def first_plate(history):
    return next(call for call in history.calls if call.answers and len(call.reports) > 1)


def drop_a_trial(history):
    history.trials.pop()


def answer_differently(history):
    first_plate(history).answers[-1].trials[0].id += 1


def make_a_trial_twice(history):
    history.trials.append(copy.deepcopy(history.trials[0]))


def store_half_a_plate(history):
    id = first_plate(history).request.request_id
    history.events.remove(next(event for event in history.events if event.reason == id))


def apply_a_refused_call(history):
    history.events[-1].reason = next(call.request.request_id for call in history.calls if call.refused)


def change_a_result(history):
    next(trial for trial in history.trials if trial.results).results[0].value += 1


def leave_the_grid(history):
    history.trials[0].parameters[0].number = 0.15


def pass_the_budget(history):
    history.campaign.spec.budget -= 1


def run_too_many(history):
    history.most_runs_at_once = 4


def stall(history):
    history.campaign.state = pb.CAMPAIGN_STATE_ACTIVE


@pytest.mark.parametrize(
    ("promise", "name", "damage"),
    [
        (1, "lab", drop_a_trial),
        (2, "lab", answer_differently),
        (2, "lab", make_a_trial_twice),
        (3, "lab", store_half_a_plate),
        (3, "lab", apply_a_refused_call),
        (4, "lab", change_a_result),
        (5, "lab", leave_the_grid),
        (5, "lab", make_a_trial_twice),
        (6, "loop", pass_the_budget),
        (6, "loop", run_too_many),
        (7, "loop", stall),
    ],
)
def test_the_checker_catches_a_broken_history(histories, promise, name, damage):
    history = copy.deepcopy(histories[name])
    damage(history)
    reindexed = History(history.calls, history.campaign, history.trials, history.events, history.most_runs_at_once)
    assert promise in dict(violations(reindexed))
