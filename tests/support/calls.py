"""The coordinator as a generated client sees it, and small campaigns to call it with."""

import time
from contextlib import contextmanager

import grpc
import pytest

from leadline import status
from leadline.v1 import coordinator_pb2 as pb
from leadline.v1.coordinator_pb2_grpc import CoordinatorServiceStub


class Api:
    """`api.GetTrial(campaign=..., trial_id=...)` makes one call, with no retries, and raises Leadline's errors."""

    def __init__(self, server):
        self.channel = server.channel()
        self.stub = CoordinatorServiceStub(self.channel)

    def send(self, method, request, timeout=120, **options):
        try:
            return getattr(self.stub, method)(request, timeout=timeout, **options)
        except grpc.RpcError as failure:
            raise status.from_rpc_error(failure) from None

    def __getattr__(self, method):
        kind = getattr(pb, f"{method}Request")
        return lambda timeout=120, **fields: self.send(method, kind(**fields), timeout)

    def everything(self, method, field, **fields):
        items, token = [], ""
        while True:
            page = getattr(self, method)(page_size=1000, page_token=token, **fields)
            items += getattr(page, field)
            if not (token := page.next_page_token):
                return items

    def snapshot(self, campaign):
        """The campaign, its trials and its events."""
        return (
            self.GetCampaign(campaign=campaign).campaign,
            self.everything("ListTrials", "trials", campaign=campaign),
            self.everything("ListEvents", "events", campaign=campaign),
        )


def spec(name, **changes):
    return {
        "name": name,
        "strategy": "random",
        "parameters": [{"name": "x", "min": 0, "max": 1}],
        "objectives": [{"name": "y", "goal": "maximize"}],
        "results": ["z"],
    } | changes


def values(**setting):
    return [{"name": name, "text" if isinstance(value, str) else "number": value} for name, value in setting.items()]


def named(**pairs):
    """Measurements or labels."""
    return [{"name": name, "value": value} for name, value in pairs.items()]


@contextmanager
def refused(kind, field, saying=""):
    with pytest.raises(kind) as caught:
        yield
    assert caught.value.field == field
    assert saying in caught.value.problem


def until(condition, seconds=60):
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.01)
    return value
