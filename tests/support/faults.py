"""Two coordinators on one PostgreSQL, with retrying clients and random faults, for tests and `make bench-faults`."""

import os
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from urllib.parse import quote

import grpc

from leadline import errors
from leadline.v1 import campaign_pb2 as pb
from tests.support.calls import Api, spec, until
from tests.support.history import History, violations
from tests.support.relay import Relay
from tests.support.servers import ServerProcess
from tests.support.simulations import MockSimulations, loop_spec
from tests.support.traffic import Scheduler

PARAMETERS = [{"name": "x", "min": 0.1, "max": 500, "step": 0.1}, {"name": "kind", "choices": list("abcdefgh")}]
_PATIENCE = 1.5  # seconds that a client gives each attempt
_LONGEST_FREEZE = 3.0  # seconds; longer than the time-outs below
_TIME_OUTS = "-c idle_in_transaction_session_timeout=2s -c lock_timeout=1s"
_RECONNECT = [("grpc.initial_reconnect_backoff_ms", 100), ("grpc.max_reconnect_backoff_ms", 100)]
_RUN_SECONDS = 0.5  # between the ends of a loop's runs


@dataclass
class Outcome:
    histories: dict
    faults: Counter
    retries: int
    stale_starts: int
    runs_left: int

    def violations(self):
        return [(name, *broken) for name, history in self.histories.items() for broken in violations(history)]


class Balancer(Api):
    """Sends each attempt to either coordinator. One that it gives up on may still be carried out later."""

    def __init__(self, ports):
        channels = [partial(grpc.insecure_channel, f"127.0.0.1:{port}", _RECONNECT) for port in ports]
        self.apis = [Api(SimpleNamespace(channel=channel)) for channel in channels]

    def send(self, method, request, timeout=None, **_):
        try:
            return random.choice(self.apis).send(method, request, _PATIENCE)
        except errors.DeadlineExceeded as error:
            raise errors.Unavailable(str(error)) from None


class Simulations(MockSimulations):
    """A coordinator that thaws may start a run that the other has stored and released. It counts as running."""

    def __init__(self):
        self.stale, self._released = [], set()
        super().__init__()

    def StartRun(self, request):
        answer = super().StartRun(request)
        if request.id in self._released:
            self.stale.append(request.id)
        return answer

    def ReleaseRun(self, request):
        self._released.add(request.id)
        return super().ReleaseRun(request)


class Rig:
    def __init__(self, stack, folder, postgres, candidate, chance):
        self.postgres, self.chance = postgres, chance
        self.simulations = Simulations()
        stack.callback(self.simulations.stop)
        self.to_database = stack.enter_context(closing(Relay(postgres.port)))
        url = postgres.new_database().replace(f":{postgres.port}/", f":{self.to_database.port}/")
        options = ("--database", f"{url}?options={quote(_TIME_OUTS)}", "--candidate", candidate.address)
        options += ("--simulation", self.simulations.address)
        with ThreadPoolExecutor() as pool:  # together, so that they race to make the tables
            starting = [pool.submit(ServerProcess, folder / name, "coordinator", *options) for name in "ab"]
        self.servers = [stack.enter_context(each.result()) for each in starting if not each.exception()]
        for each in starting:
            each.result()
        self.to_servers = [stack.enter_context(closing(Relay(server.port))) for server in self.servers]

    def kill_a_coordinator(self):
        (server := self.chance.choice(self.servers)).kill()
        server.start()

    def freeze_a_coordinator(self):
        self._freeze(self.chance.choice(self.servers).process.send_signal)

    def kill_the_database(self):
        self.postgres.kill()
        self.postgres.start()

    def freeze_the_database(self):
        self._freeze(self.postgres.signal)

    def drop_the_clients(self):
        self.chance.choice(self.to_servers).cut()

    def drop_the_database(self):
        self.to_database.cut()

    def lose_the_answer_to_a_commit(self):
        self.to_database.cut_at = b"COMMIT\0"
        until(lambda: not self.to_database.cut_at)

    def _freeze(self, send):
        send(signal.SIGSTOP)
        try:
            # A few outlast a closed loop's lease, so that both coordinators then drive it.
            time.sleep(7 if self.chance.random() < 0.1 else _LONGEST_FREEZE * self.chance.random() ** 2)
        finally:
            send(signal.SIGCONT)


FAULTS = (
    Rig.kill_a_coordinator,
    Rig.freeze_a_coordinator,
    Rig.kill_the_database,
    Rig.freeze_the_database,
    Rig.drop_the_clients,
    Rig.drop_the_database,
    Rig.lose_the_answer_to_a_commit,
)


def run(folder, postgres, candidate, *, faults, clients, seed=0):
    chance, stop, settled = random.Random(seed), threading.Event(), threading.Event()
    plan = chance.sample((FAULTS * faults)[:faults], faults)
    with ExitStack() as stack:
        rig = Rig(stack, folder, postgres, candidate, chance)
        api, balancer = Api(rig.servers[0]), Balancer([relay.port for relay in rig.to_servers])
        labs = {"lab": None, "other-lab": None, "third-lab": None, "small": 4 * faults}
        for name, budget in labs.items():
            api.CreateCampaign(spec=spec(name, parameters=PARAMETERS, budget=budget))
        loops = {
            api.CreateCampaign(spec=loop_spec(name, budget=3 * faults, parallel=slots)).campaign.uid: name
            for name, slots in (("loop", 1), ("wide-loop", 4))
        }
        schedulers = [(name, Scheduler(balancer, name, n)) for n, name in enumerate(([*labs] * clients)[:clients])]

        def simulate():
            ending = random.Random(seed)
            while not settled.wait(0.01 if stop.is_set() else _RUN_SECONDS):
                for running in filter(None, map(rig.simulations.running, loops)):
                    id = ending.choice(running)
                    if id.endswith("-3") or ending.random() < 0.8:
                        rig.simulations.end(id, y=ending.random())
                    else:
                        rig.simulations.end(id, "lost", "evicted")

        def calls():
            for work in working:
                if work.done():
                    work.result()
            return sum(len(scheduler.calls) for _, scheduler in schedulers)

        def has_ended(name):
            with suppress(errors.Unavailable):
                return api.GetCampaign(campaign=name).campaign.state != pb.CAMPAIGN_STATE_ACTIVE

        def ask_again(scheduler):
            answered = [call for call in scheduler.calls if call.answers]
            for call in random.Random(seed).sample(answered, min(len(answered), faults)):
                scheduler.send(call)

        pool = stack.enter_context(ThreadPoolExecutor(2 * clients + 1))
        stack.callback(settled.set)
        stack.callback(stop.set)
        working = [pool.submit(simulate), *(pool.submit(scheduler.run, stop) for _, scheduler in schedulers)]
        for fault in plan:
            enough = calls() + chance.randint(5, 25)
            until(lambda enough=enough: calls() >= enough)
            fault(rig)
        stop.set()
        for work in working[1:]:
            work.result()
        list(pool.map(ask_again, [scheduler for _, scheduler in schedulers]))
        with suppress(AssertionError):  # the checker says what has not ended
            until(lambda: time.sleep(0.2) or all(map(has_ended, loops.values())), 60 + faults)
            until(lambda: not rig.simulations.held(""))
        histories = {
            name: History([call for own, each in schedulers if own == name for call in each.calls], *api.snapshot(name))
            for name in labs
        }
        histories |= {name: History([], *api.snapshot(name), rig.simulations.peak[uid]) for uid, name in loops.items()}
        counts = Counter(fault.__name__.replace("_", " ") for fault in plan)
        retries = sum(scheduler.retries for _, scheduler in schedulers)
        return Outcome(histories, counts, retries, len(rig.simulations.stale), len(rig.simulations.held("")))


def run_without_flushing(folder, postgres, candidate):
    """Breaks promise 1 on purpose: commits are answered before they are written, and then the database is killed."""
    url = f"{postgres.new_database()}?options={quote('-c synchronous_commit=off')}"
    with ServerProcess(folder, "coordinator", "--database", url, "--candidate", candidate.address) as server:
        api, stop = Api(server), threading.Event()
        api.CreateCampaign(spec=spec("lab", parameters=PARAMETERS))
        postgres.sql("CHECKPOINT")
        writers = "SELECT pid FROM pg_stat_activity WHERE backend_type IN ('walwriter', 'background writer')"
        for (pid,) in postgres.sql(writers):
            os.kill(pid, signal.SIGSTOP)
        scheduler = Scheduler(api, "lab", 0)
        (working := threading.Thread(target=scheduler.run, args=(stop,), daemon=True)).start()
        try:
            until(lambda: len(scheduler.calls) > 10)
        finally:
            stop.set()
            working.join(10)
            postgres.kill()
            postgres.start()
        return History(scheduler.calls, *api.snapshot("lab"))
