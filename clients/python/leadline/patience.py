"""When to send a call again, and when to give up. It only decides; the connection sends and sleeps."""

import random
import time

import grpc

from leadline import errors
from leadline.defaults import CA_VARIABLE

ORDINARY_SECONDS = 120.0
LONG_SECONDS = 24 * 3600.0  # for streams, and for these calls
LONG_CALLS = frozenset(
    {"SuggestTrials", "OfferAlternatives", "GetBest", "Predict", "AssessModel", "GetSlices", "FitTable", "Simulate"}
    | {"RestoreCampaigns"}
)
_OUTAGE_SECONDS = 60.0  # outlasts a server's drain and restart
_FIRST_CONTACT_SECONDS = 2.0  # a server that has never answered is most likely not there
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0
# A server that stops cancels the calls that outlast its drain.
_OUTAGES = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
_JITTER = random.SystemRandom()  # leaves the caller's seeded generator alone


def is_outage(failure: grpc.RpcError) -> bool:
    return failure.code() in _OUTAGES


def is_overload(failure: grpc.RpcError) -> bool:
    """A full queue, as opposed to a full disk or a message that is too large."""
    from leadline import status  # slow to import, and needed only after a failure

    return isinstance(status.from_rpc_error(failure), errors.Overloaded)


def was_connected(failure: grpc.RpcError) -> bool:
    """Whether the call got as far as a server. gRPC tells that only in words."""
    details = (failure.details() or "").lower()
    return not details.startswith(("failed to connect", "errors resolving", "dns resolution failed", "empty address"))


class Patience:
    """The time left for one call with all its attempts. `timeout` is the user's, and `usual` applies without it."""

    def __init__(self, timeout: float | None, usual: float) -> None:
        self._deadline = time.monotonic() + (timeout or usual)
        self._longest_outage = timeout or _OUTAGE_SECONDS
        self._down_since: float | None = None
        self._pause = _FIRST_PAUSE

    def remaining(self) -> float:
        return self._deadline - time.monotonic()

    def pause(self, *, ever_connected: bool) -> float | None:
        """Seconds to wait before the next attempt, or None to give up."""
        now = time.monotonic()
        if self._down_since is None:
            self._down_since = now
        pause = self._pause * _JITTER.uniform(0.5, 1)
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        allowed = self._longest_outage if ever_connected else _FIRST_CONTACT_SECONDS
        # The last attempt needs time of its own, or the outage would show as a missed deadline.
        if now - self._down_since > allowed or self.remaining() < 2 * pause:
            return None
        return pause


def explain(failure: grpc.RpcError, address: str, request_id: str, *, ever_connected: bool) -> errors.Error:
    """The error that ends a call."""
    from leadline import status

    error = status.from_rpc_error(failure)
    again = f"; it may have been stored, so send it again with request id {request_id}" if request_id else ""
    if is_outage(failure) and not ever_connected:
        return errors.Unavailable(_never_reached(address, (failure.details() or "").lower()))
    if is_outage(failure):
        cause = str(error) if was_connected(failure) else f"the server at {address} has stopped answering"
        return errors.Unavailable(cause + again)
    if isinstance(error, errors.DeadlineExceeded):
        return errors.DeadlineExceeded(f"the server at {address} did not answer in time{again or '; allow it longer'}")
    return error


def _never_reached(address: str, details: str) -> str:
    if any(word in details for word in ("handshake", "certificate", "verification")):
        return f"no TLS connection to {address}; its certificate must cover that name, and be signed by {CA_VARIABLE}"
    problem = f"no server answers at {address}; check the address, or start `leadline serve`"
    hung_up = any(word in details for word in ("closed", "reset", "end of tcp"))
    return f"{problem}; if it uses TLS, set {CA_VARIABLE}" if hung_up else problem
