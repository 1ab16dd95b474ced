"""Trains each family's prior from its sources, once and beside the calls. The store says what is left to train."""

import contextvars
import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from cachetools import LRUCache

from leadline.errors import Cancelled, Error, FailedPrecondition, Unavailable
from leadline.v1 import model_pb2, surrogate_pb2
from leadline.v1.surrogate_pb2_grpc import SurrogateServiceStub
from leadline_services import deadline
from leadline_services.coordinator.callers import Caller
from leadline_services.coordinator.records.evidence import Evidence
from leadline_services.coordinator.store.books import Store
from leadline_services.coordinator.store.ledger import CampaignRow, Ledger
from leadline_services.runtime.backends import Backend

log = logging.getLogger(__name__)

_CACHE_BYTES = 2**28
_AT_ONCE = 8  # trainings; each holds one of the surrogate's threads
_POLL_SECONDS = 0.1
_CHANGED = "the campaign changed while it learnt from its sources; try again"

Key = tuple[str, str, bytes]  # the campaign's uid, the family, and the digest of what it is trained on


@dataclass
class _Training:
    caller: Caller
    progress: float = 0.0
    prior: Future[model_pb2.Prior] = field(init=False)


class Priors:
    def __init__(self, store: Store, surrogate: Backend[SurrogateServiceStub]) -> None:
        self._store = store
        self._surrogate = surrogate
        self._known: LRUCache[tuple[str, int, str], model_pb2.Prior] = LRUCache(
            _CACHE_BYTES, getsizeof=lambda prior: min(prior.ByteSize(), _CACHE_BYTES)
        )
        self._running: dict[Key, _Training] = {}
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(_AT_ONCE, "leadline-priors")
        self._stopping = threading.Event()
        self._eager = False

    def start(self) -> None:
        """From now on, training does not wait for the first need. A short command would only cut it off."""
        self._eager = True
        self.nudge()

    def nudge(self) -> None:
        if self._eager:
            with self._store.read() as books:
                wanted = [key for ledger in books.untrained() for key in _awaited(ledger)]
            for key in wanted:
                self._training(key)

    def stop(self) -> None:
        with self._lock:
            self._stopping.set()
            running = list(self._running.values())
        for training in running:
            training.caller.hang_up()
        self._threads.shutdown()

    def waiting_for(self, ledger: Ledger) -> str:
        if not (ledger.definition.transfers and (keys := _awaited(ledger))):
            return ""
        shares = [training.progress for key in keys if (training := self._running.get(key))]
        if not shares:
            return "it will learn from its sources before the next suggestion"
        total = max(ledger.prior_count(), 1)
        return f"learning from its sources, {int(10 * (total - len(keys) + sum(shares)) / total) * 10}% done"

    def prior(self, campaign: CampaignRow, evidence: Evidence) -> model_pb2.Prior | None:
        """Waits for the training. None for a family without sources."""
        if not evidence.definition.transfers:
            return None
        family = evidence.family.name
        with self._lock:
            prior = self._known.get((campaign.uid, campaign.revision, family))
        if prior is None:
            with self._store.read() as books:
                if (ledger := books.find_by_uid(campaign.uid)) is None or ledger.campaign.revision != campaign.revision:
                    raise Unavailable(_CHANGED)
                digest, prior = ledger.prior(family)
            if digest is None:
                return None
            if prior is None:
                prior = self._wait((campaign.uid, family, digest))
            with self._lock:
                self._known[campaign.uid, campaign.revision, family] = prior
        return prior

    def fit[Answer](
        self,
        campaign: CampaignRow,
        evidence: Evidence,
        results: Sequence[str],
        send: Callable[[surrogate_pb2.FitRequest], Answer],
    ) -> Answer:
        """Sends a fit with any prior. One that the surrogate no longer takes is trained again, once."""
        prior = self.prior(campaign, evidence)
        try:
            return send(evidence.fit_request(results, prior))
        except FailedPrecondition as refusal:
            if prior is None or refusal.field != "prior":
                raise
        with self._store.write() as books:
            if ledger := books.find_by_uid(campaign.uid):
                ledger.discard_prior(evidence.family.name, prior.stamp)
        with self._lock:
            self._known.pop((campaign.uid, campaign.revision, evidence.family.name), None)
        return send(evidence.fit_request(results, self.prior(campaign, evidence)))

    def _wait(self, key: Key) -> model_pb2.Prior:
        if (training := self._training(key)) is None:
            raise Unavailable("the server is stopping")
        while not wait([training.prior], _POLL_SECONDS).done:
            deadline.check()
        return training.prior.result()

    def _training(self, key: Key) -> _Training | None:
        with self._lock:
            if key not in self._running and not self._stopping.is_set():
                training = _Training(Caller(self._stopping))
                training.prior = self._threads.submit(contextvars.Context().run, self._run, key, training)
                self._running[key] = training
            return self._running.get(key)

    def _run(self, key: Key, training: _Training) -> model_pb2.Prior:
        deadline.caller.set(training.caller)  # not whoever asked first, who may give up
        try:
            deadline.check()
            return self._train(key, training)
        except Cancelled:
            raise Unavailable("the server is stopping") from None
        except Error as error:
            log.info("training ended without a prior", extra={"uid": key[0], "cause": str(error)})
            raise
        finally:
            training.caller.hang_up()
            with self._lock:
                del self._running[key]

    def _train(self, key: Key, training: _Training) -> model_pb2.Prior:
        uid, family, digest = key
        with self._store.read() as books:
            ledger, prior = _still_wanted(books.find_by_uid(uid), key)
            if prior is not None:
                return prior
            request = surrogate_pb2.WatchMetaTrainRequest(training=ledger.training(family))
        for update in self._surrogate.stream(lambda stub: stub.WatchMetaTrain, request):
            training.progress = update.progress
            with self._store.read() as books:
                _still_wanted(books.find_by_uid(uid), key)
        with self._store.write() as books:
            ledger, prior = _still_wanted(books.find_by_uid(uid), key)
            if prior is None:  # or another coordinator was first
                ledger.store_prior(family, digest, prior := update.prior)
        return prior


def _awaited(ledger: Ledger) -> list[Key]:
    """What the campaign's next suggestion would wait for."""
    untrained = ledger.untrained() if ledger.definition.strategy.uses_model else []
    return [(ledger.campaign.uid, family, digest) for family, digest in untrained]


def _still_wanted(ledger: Ledger | None, key: Key) -> tuple[Ledger, model_pb2.Prior | None]:
    digest, prior = ledger.prior(key[1]) if ledger else (None, None)
    if ledger is None or digest != key[2]:
        raise Unavailable(_CHANGED)
    return ledger, prior
