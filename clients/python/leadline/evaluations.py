"""What `optimize` and the gest-api generator share: opening a campaign, and reading what a program returned."""

import math
import time
import uuid
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from leadline import limits, scalars
from leadline.client import Campaign, Client
from leadline.errors import AlreadyExists, NotFound, quoted
from leadline.v1 import campaign_pb2
from leadline.values import Report


def fresh_name(stem: str) -> str:
    return f"{stem[:60]}-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"


def open_campaign(client: Client, spec: campaign_pb2.CampaignSpec, *, resume: bool) -> Campaign:
    """Creates a campaign, or finds the same one. Its stored budget stays, and it may have gained results."""
    with suppress(NotFound):
        stored = client.campaign(spec.name)
        if not resume and stored.trials():
            problem = f"{quoted(spec.name)} has trials already; pass resume=True to go on from them, or another name"
            raise AlreadyExists(problem, field="name")
        spec = campaign_pb2.CampaignSpec.FromString(spec.SerializeToString())
        spec.ClearField("budget")
        spec.MergeFrom(campaign_pb2.CampaignSpec(budget=stored.spec.get("budget")))
        spec.results.extend([name for name in stored.spec.get("results", ()) if name not in spec.results])
    return client.create(spec)


def outcome(trial_id: int, outputs: Mapping[str, Any], objectives: Collection[str]) -> Report:
    """Numbers are results and text is labels. A trial has failed if no objective has a usable number."""
    given = {name: scalars.plain(value) for name, value in outputs.items()}
    numbers = {name: float(value) for name, value in given.items() if _is_usable(value)}  # type: ignore[arg-type]
    texts = {name: value for name, value in given.items() if isinstance(value, str)}
    for name in objectives:
        if given.get(name) is not None:
            scalars.number(given[name], name)
    labels = {name: text[: limits.TEXT_LENGTH] for name, text in texts.items()}
    if numbers.keys() & set(objectives):
        return Report(trial_id, numbers, labels=labels)
    reason = ", ".join(f"{name} is {given.get(name)}" for name in objectives)
    return Report(trial_id, state="failed", reason=reason, labels=labels)


def _is_usable(value: Any) -> bool:
    is_numeric = isinstance(value, bool) or scalars.is_number(value)
    return is_numeric and abs(value) <= limits.MAGNITUDE and not math.isnan(value)
