"""What an operator would alert on. Coordinators that share a database report the same gauges, so take their `max`."""

import math
import threading
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import partial

import prometheus_client as prometheus
from cachetools import TTLCache, cached

from leadline.errors import Error
from leadline.v1.campaign_pb2 import CampaignState
from leadline_services.coordinator.records import campaigns
from leadline_services.coordinator.records.lifecycle import State
from leadline_services.coordinator.store.books import Store

RUNS_LOST = prometheus.Counter("leadline_runs_lost", "Simulations that ended through no fault of their design.")
_CAMPAIGNS = prometheus.Gauge("leadline_campaigns", "Campaigns in the store.", ["state"])
_PENDING = prometheus.Gauge("leadline_trials_pending", "Trials in the store that have not ended.")
_FRESH_SECONDS = 1


def watch(store: Store) -> None:
    """The gauges are read when they are scraped, and are NaN while the store does not answer."""

    @cached(TTLCache(1, _FRESH_SECONDS), lock=threading.Lock())
    def totals() -> Mapping[str, float]:
        counts: Counter[str] = Counter()
        try:
            with store.read() as books:
                for ledger in books.ledgers(0, None):
                    counts[CampaignState.Name(campaigns.state_of(ledger)[0])] += 1
                    counts[State.PENDING] += ledger.count(State.PENDING)
        except Error:
            return defaultdict(lambda: math.nan)
        return counts

    def total(key: str) -> float:
        return totals()[key]

    _PENDING.set_function(partial(total, State.PENDING))
    for state in CampaignState.keys()[1:]:
        _CAMPAIGNS.labels(state.removeprefix("CAMPAIGN_STATE_").lower()).set_function(partial(total, state))
