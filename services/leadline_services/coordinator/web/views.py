"""What the pages need so that a large campaign opens at once. Unlike the gateway's calls, these are not public."""

from collections.abc import Callable
from typing import Any

import numpy as np

from leadline import json_input
from leadline.errors import NotFound, unknown
from leadline.v1 import coordinator_pb2 as api
from leadline_services.coordinator import messages, paging
from leadline_services.coordinator.reading import ranking
from leadline_services.coordinator.records.evidence import Evidence, gather
from leadline_services.coordinator.records.lifecycle import State
from leadline_services.coordinator.store.books import Store
from leadline_services.coordinator.store.ledger import Ledger
from leadline_services.coordinator.web import gateway
from leadline_services.objectives import record_holders

# It has what every view takes: a campaign and, for a list, where to begin and how many.
Question = api.ListEventsRequest


def answer(store: Store, name: str, body: bytes) -> dict[str, Any]:
    if name not in VIEWS:
        raise NotFound(unknown("view", name, VIEWS))
    question = json_input.read(body, Question())
    with store.read() as books:
        return VIEWS[name](books.open(question.campaign), question)


def _pulse(ledger: Ledger, _: Question) -> dict[str, Any]:
    """Differs after every change."""
    return {"lastEvent": ledger.campaign.last_event}


def _trials(ledger: Ledger, question: Question) -> dict[str, Any]:
    """The trials after an id, so that a table can begin at the end."""
    found = ledger.trials(None, after=question.after, limit=max(0, min(question.page_size, paging.LARGEST)))
    return gateway.write(api.ListTrialsResponse(trials=messages.write_trials(ledger.definition, found)))


def _progress(ledger: Ledger, _: Question) -> dict[str, Any]:
    return {"families": [_measured(evidence) for evidence in gather(ledger)]}


def _measured(evidence: Evidence) -> dict[str, Any]:
    """A family's completed trials by column. `values` and `records` have an entry for each objective."""
    completed, scores = evidence.teaching(State.COMPLETED), ranking.by_measurement(evidence)
    counts = np.isin(evidence.ids, scores.ids)  # in the space and within the constraints
    columns = [evidence.values(objective.name) for objective in evidence.definition.objectives]
    records = []
    for values, merits in zip(columns, scores.merits.T, strict=True):
        holder = record_holders(merits)
        records.append({"ids": scores.ids.tolist(), "values": values[counts][holder].tolist()})
    return {
        "name": evidence.family.name,
        "ids": evidence.ids[completed].tolist(),
        "counts": counts[completed].tolist(),
        "values": [values[completed].tolist() for values in columns],  # a missing one is NaN, and null in JSON
        "records": records,
    }


VIEWS: dict[str, Callable[[Ledger, Question], dict[str, Any]]] = {
    "pulse": _pulse,
    "trials": _trials,
    "progress": _progress,
}
