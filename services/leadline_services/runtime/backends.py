"""Calls from the coordinator to the other services, whether they run elsewhere or as its own child processes."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Protocol

import grpc

from leadline import errors, patience, status
from leadline.credentials import Credentials, Metadata
from leadline.defaults import CONFIG_VARIABLE
from leadline_services import deadline
from leadline_services.runtime import INTERNAL_MESSAGE_BYTES
from leadline_services.runtime.process import without_secrets

_LONGEST_CALL = 3600.0  # seconds, where the caller set no deadline
_LONGEST_BRIEF_CALL = 60.0
# A service gets this share of the caller's time, so that the caller hears which service was silent.
_SHARE_OF_DEADLINE = 0.9
_PAUSES = (0.0, 0.05, 0.2, 0.75)  # seconds before each further attempt; a longer outage is the caller's to wait out
_FAILURES = (grpc.FutureCancelledError, grpc.RpcError, ValueError, errors.Unavailable)
_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", INTERNAL_MESSAGE_BYTES),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_channelz", 0),
    # By default gRPC waits up to two minutes before it looks again for a service that was down.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
]
_REPLICA_OPTIONS = [
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),  # by default 30 s
    # A node that is lost closes no connection, so only pings show that a long call will never be answered.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.ping_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
]
# The maths is single-threaded: its matrices are small, and results must not depend on the number of cores.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Or each thread that has ever served a call would keep memory for the largest matrices that it has seen.
SHARED_MEMORY_POOLS = {"MALLOC_ARENA_MAX": "1", "MKL_DISABLE_FAST_MM": "1"}


class Location(Protocol):
    def reach(self, timeout: float) -> tuple[grpc.Channel, Metadata]: ...

    def close(self) -> None: ...


class Remote:
    """A service that someone else runs. Calls go in turn to every address that its name has."""

    def __init__(self, address: str, credentials: Credentials | None = None, *, replicas: bool = True) -> None:
        self._credentials = credentials or Credentials()
        options = _CHANNEL_OPTIONS + _REPLICA_OPTIONS if replicas else _CHANNEL_OPTIONS
        self._channel = self._credentials.channel(address, address, options)

    def reach(self, timeout: float) -> tuple[grpc.Channel, Metadata]:
        return self._channel, self._credentials.metadata()

    def close(self) -> None:
        self._channel.close()


class Child:
    """Services in a process of their own, which starts on first need, starts again if it dies, and ends with us."""

    def __init__(self, services: Sequence[str], data: Path, config: Path | None = None) -> None:
        # -P: a file in the user's working folder must not shadow a library.
        self._command = [sys.executable, "-P", "-m", "leadline_services.child", str(data), *services]
        self._variables = ONE_THREAD | SHARED_MEMORY_POOLS | ({CONFIG_VARIABLE: str(config)} if config else {})
        self._log = data / f"{services[0]}.log"
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._remote: Future[Remote] = Future()
        self._closed = False

    def reach(self, timeout: float) -> tuple[grpc.Channel, Metadata]:
        with self._lock:
            if self._closed:
                raise errors.Unavailable("the server is stopping")
            if self._process is None or self._process.poll() is not None:
                self._stop()
                self._start()
            remote = self._remote
        try:
            return remote.result(timeout).reach(timeout)
        except TimeoutError:
            raise errors.Unavailable("it is still starting") from None

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._stop()

    def _start(self) -> None:
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=without_secrets() | self._variables,
                start_new_session=True,  # Ctrl-C is for the parent, which then closes its children in order
            )
        self._remote = Future()
        threading.Thread(target=self._await_address, args=(self._process, self._remote), daemon=True).start()

    def _await_address(self, process: subprocess.Popen[bytes], remote: Future[Remote]) -> None:
        assert process.stdout is not None
        with process.stdout:
            address, _, token = process.stdout.readline().decode().strip().partition(" ")
        if address:
            remote.set_result(Remote(address, Credentials(token, ""), replicas=False))
        else:
            remote.set_exception(errors.Unavailable(f"it could not start; see {self._log.name} in the data folder"))

    def _stop(self) -> None:
        if self._process is None:
            return
        assert self._process.stdin is not None
        self._process.kill()  # it holds no state, and its calls have been drained or given up
        self._process.wait()
        self._process.stdin.close()
        if self._remote.exception() is None:
            self._remote.result().close()


class Backend[Stub]:
    """One service, called with the deadline of the call that is being served.

    Every call of these services may be repeated, so one that a replica drops or has no room for is sent again.
    """

    def __init__(
        self, name: str, stub_class: Callable[[grpc.Channel], Stub], location: Location, longest: float = _LONGEST_CALL
    ) -> None:
        self._longest = longest
        self._name = name
        self._stub_class = stub_class
        self._location = location
        self._connected: tuple[grpc.Channel, Stub] | None = None

    def call[Request, Response](
        self,
        method: Callable[[Stub], grpc.UnaryUnaryMultiCallable[Request, Response]],
        request: Request,
        *,
        brief: bool = False,
    ) -> Response:
        """Ends when the caller hangs up, unless it is `brief`: watching for that costs a thread for each call."""
        pauses = iter(_PAUSES)
        while True:
            try:
                stub, metadata = self._stub()
                send: Any = method(stub)
                if brief:
                    response: Response = send(request, timeout=_patience(_LONGEST_BRIEF_CALL), metadata=metadata)
                else:
                    pending = send.future(request, timeout=_patience(self._longest), metadata=metadata)
                    deadline.on_end(pending.cancel)
                    response = pending.result()
            except _FAILURES as failure:
                self._recover(failure, pauses)
            else:
                return response

    def stream[Request, Response](
        self, method: Callable[[Stub], grpc.UnaryStreamMultiCallable[Request, Response]], request: Request
    ) -> Iterator[Response]:
        """Ends when the caller hangs up. If its replica goes, it begins again on another."""
        pauses = iter(_PAUSES)
        while True:
            try:
                stub, metadata = self._stub()
                answers = method(stub)(request, timeout=_patience(self._longest), metadata=metadata)
                deadline.on_end(answers.cancel)
                yield from answers
            except _FAILURES as failure:
                self._recover(failure, pauses)
            else:
                return

    def _stub(self) -> tuple[Stub, Metadata]:
        channel, metadata = self._location.reach(_patience(self._longest))
        connected = self._connected
        if connected is None or connected[0] is not channel:
            connected = self._connected = channel, self._stub_class(channel)
        return connected[1], metadata

    def _recover(self, failure: Exception, pauses: Iterator[float]) -> None:
        """Returns when it is time for another attempt, or raises."""
        passing = isinstance(failure, grpc.RpcError) and (patience.is_outage(failure) or patience.is_overload(failure))
        pause = next(pauses, None)
        if not passing or pause is None or _patience(self._longest) < 2 * pause:
            raise self._explained(failure) from None
        time.sleep(pause)
        deadline.check()

    def _explained(self, failure: Exception) -> errors.Error:
        if isinstance(failure, grpc.FutureCancelledError):
            return errors.Cancelled("the call was cancelled")
        if isinstance(failure, grpc.RpcError):
            error = status.from_rpc_error(failure)
        else:  # ValueError is gRPC's word for a closed channel: another call has just replaced a dead child
            error = failure if isinstance(failure, errors.Error) else errors.Unavailable("it is starting again")
        if isinstance(error, errors.Overloaded):
            return error
        if isinstance(error, errors.Unauthenticated | errors.PermissionDenied):  # no fault of the caller's token
            problem = f"the {self._name} service refuses the coordinator's token"
            return errors.Unavailable(f"{problem}; give the coordinator one that may write, in LEADLINE_TOKEN_FILE")
        if isinstance(error, errors.Unavailable | errors.DeadlineExceeded | errors.Cancelled):
            return errors.Unavailable(f"the {self._name} service did not answer ({error}); try again")
        return error


def _patience(longest: float) -> float:
    return deadline.remaining(longest) * _SHARE_OF_DEADLINE
