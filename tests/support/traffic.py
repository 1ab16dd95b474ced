"""A lab's scheduler that keeps calling through faults, and records its calls for `history.violations`."""

import random
import time
import uuid

from leadline import errors
from leadline.v1 import coordinator_pb2 as pb
from tests.support.calls import named
from tests.support.history import Call


class Scheduler:
    """Works on a campaign whose results are `y` and `z`."""

    def __init__(self, api, campaign, seed):
        self._api, self._campaign, self._random = api, campaign, random.Random(seed)
        self.calls = []
        self.retries = 0

    def run(self, stop):
        while not stop.is_set():
            id = uuid.uuid4().hex
            count = self._random.randint(1, 4)
            request = pb.SuggestTrialsRequest(
                campaign=self._campaign, count=count, labels=named(call=id), request_id=id
            )
            if ids := [trial.id for trial in self._make(request).trials]:
                self._work_through(ids)
            else:
                time.sleep(0.02)

    def _work_through(self, ids):
        chance = self._random.random
        if chance() < 0.3:
            assert self._report([*ids, 10**6], y=chance()) is None
        if chance() < 0.3:
            self._report(ids, state="TRIAL_STATE_LOST")
            if chance() < 0.5:
                return
        self._report(ids, y=chance())
        if chance() < 0.3:
            self._report(ids, z=chance())
        if chance() < 0.3:
            assert self._report(ids, y=2.0) is None
            self._report(ids, correction=True, y=2.0)

    def _report(self, ids, state=None, correction=False, **results):
        id = uuid.uuid4().hex
        same = {"state": state, "results": named(**results), "correction": correction, "reason": id}
        reports = [same | {"trial_id": trial_id} for trial_id in ids]
        return self._make(pb.ReportTrialsRequest(campaign=self._campaign, reports=reports, request_id=id))

    def _make(self, request):
        self.calls.append(call := Call(request))
        self.send(call)
        return call.answers[0] if call.answers else None

    def send(self, call):
        """Sends a call until it is answered or refused."""
        method = call.request.DESCRIPTOR.name.removesuffix("Request")
        give_up = time.monotonic() + 90
        while True:
            assert time.monotonic() < give_up, f"nothing answers {method}"
            try:
                call.answers.append(self._api.send(method, call.request, wait_for_ready=True))
            except errors.Unavailable, errors.Cancelled:
                self.retries += 1
                time.sleep(0.02)
                continue
            except errors.NotFound, errors.FailedPrecondition:
                call.refused = True
            return
