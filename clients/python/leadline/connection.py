"""Calls to the coordinator, with retries, paging and streams that resume. It is the only part that does network I/O."""

import math
import threading
import uuid
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import grpc

from leadline import errors, interruption, limits, patience, scalars
from leadline.credentials import Metadata, is_this_machine
from leadline.locations import Location
from leadline.patience import Patience
from leadline.v1 import campaign_pb2
from leadline.v1 import coordinator_pb2 as api
from leadline.v1.coordinator_pb2_grpc import CoordinatorServiceStub

_LARGEST_PAGE = 1_000
_CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_retries", 0),  # a Connection does its own
    ("grpc.enable_channelz", 0),
    # By default gRPC waits up to two minutes before it looks again for a server that was down.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    ("grpc.min_reconnect_backoff_ms", 3_000),  # despite its name, the time allowed for connecting
    ("grpc.dns_min_time_between_resolutions_ms", 1_000),  # by default a server that moved is lost for 30 s
    # Notices a server that vanished without a word. Servers refuse more than one ping in five minutes.
    ("grpc.keepalive_time_ms", 360_000),
)


@dataclass(frozen=True)
class _Route:
    address: str
    metadata: Metadata
    stub: CoordinatorServiceStub


class Connection:
    """Threads may share one. Methods are named as in the proto."""

    def __init__(self, location: Location, timeout: float | None) -> None:
        if timeout is not None and not 0 < scalars.number(timeout, "timeout") < math.inf:
            raise errors.InvalidArgument(f"is {timeout}; give a number of seconds above 0", field="timeout")
        self._location = location
        self._timeout = None if timeout is None else float(timeout)
        self._lock = threading.Lock()
        self._channels: dict[str, grpc.Channel] = {}
        self._closed = threading.Event()
        self._ever_connected = not location.may_be_mistyped
        self._route = self._locate()

    @property
    def address(self) -> str:
        return self._route.address

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            for channel in self._channels.values():  # first, so that an embedded server has no calls to wait for
                channel.close()
        self._location.close()

    def write(self, method: str, request: Any, request_id: str | None) -> Any:
        """Makes a call that has one effect, however often it is sent."""
        request.request_id = ("" if request_id is None else scalars.text(request_id, "request_id")) or uuid.uuid4().hex
        return self.call(method, request)

    def call(self, method: str, request: Any) -> Any:
        limits.at_most(request.ByteSize(), limits.MESSAGE_BYTES, "bytes", "request")
        time_left = Patience(
            self._timeout, patience.LONG_SECONDS if method in patience.LONG_CALLS else patience.ORDINARY_SECONDS
        )
        while True:
            route = self._open_route()
            try:
                response = self._send(getattr(route.stub, method), request, time_left.remaining(), route.metadata)
            except grpc.RpcError as failure:
                self._recover(failure, route, time_left, getattr(request, "request_id", ""))
            else:
                self._ever_connected = True
                return response

    def pages(self, method: str, request: Any) -> Iterator[Any]:
        request.page_size = _LARGEST_PAGE
        while True:
            page = self.call(method, request)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def watch(self, request: api.WatchEventsRequest) -> Generator[campaign_pb2.Event]:
        time_left = Patience(self._timeout, math.inf)
        while True:
            route = self._open_route()
            stream = self._start(route.stub.WatchEvents, request, None, route.metadata)
            try:
                for response in interruption.cancellable(stream):
                    request.after = response.event.sequence
                    yield response.event
            except grpc.RpcError as failure:
                # Each break starts a new outage.
                if patience.was_connected(failure) and not patience.is_overload(failure):
                    time_left = Patience(self._timeout, math.inf)
                self._recover(failure, route, time_left, "")
            finally:
                stream.cancel()

    def simulate(self, request: api.SimulateRequest, progress: Callable[[float], object]) -> api.SimulateResponse:
        """Like the call Simulate, and like it starts the run anew after an outage."""
        limits.at_most(request.ByteSize(), limits.MESSAGE_BYTES, "bytes", "request")

        def follow(updates: Iterator[api.WatchSimulationResponse]) -> api.SimulateResponse:
            for update in updates:
                progress(update.progress)
                if update.HasField("end"):
                    return update.end
            raise errors.Unavailable("the server did not say how the run ended; try again")

        return self._read_whole("WatchSimulation", api.WatchSimulationRequest(simulation=request), follow)

    def back_up(self, request: api.BackUpCampaignsRequest, file: BinaryIO) -> None:
        """Begins the file anew after an outage, since its parts must be of one moment."""

        def save(parts: Iterator[api.BackUpCampaignsResponse]) -> None:
            file.truncate(file.seek(0))
            file.writelines(each.part for each in parts)

        self._read_whole("BackUpCampaigns", request, save)

    def _read_whole[Answer](self, method: str, request: Any, read: Callable[[Iterator[Any]], Answer]) -> Answer:
        """For a stream that cannot resume: after an outage, `read` gets it again from its start."""
        time_left = Patience(self._timeout, patience.LONG_SECONDS)
        while True:
            route = self._open_route()
            stream = self._start(getattr(route.stub, method), request, time_left.remaining(), route.metadata)
            try:
                return read(interruption.cancellable(stream))
            except grpc.RpcError as failure:
                self._recover(failure, route, time_left, "")
            finally:
                stream.cancel()

    def _send(self, method: Any, request: Any, timeout: float, metadata: Metadata) -> Any:
        if interruption.current.get() is None:  # a future costs a second thread
            return self._start(method, request, timeout, metadata)
        return interruption.cancellable(self._start(method.future, request, timeout, metadata)).result()

    def _start(self, method: Any, request: Any, timeout: float | None, metadata: Metadata) -> Any:
        try:
            return method(request, timeout=timeout, metadata=metadata)
        except ValueError:  # from gRPC, if another thread has just closed the channel
            self._open_route()
            raise

    def _recover(self, failure: grpc.RpcError, route: _Route, time_left: Patience, request_id: str) -> None:
        """Returns when it is time for another attempt, or raises."""
        interruption.check()
        self._ever_connected |= patience.was_connected(failure)
        if failure.code() == grpc.StatusCode.UNAUTHENTICATED and self._token_has_changed(route):
            return
        passing = patience.is_outage(failure) or patience.is_overload(failure)
        pause = time_left.pause(ever_connected=self._ever_connected) if passing else None
        if pause is None:
            raise patience.explain(failure, self.address, request_id, ever_connected=self._ever_connected) from None
        if not self._closed.wait(pause):
            self._route = self._locate()

    def _token_has_changed(self, refused: _Route) -> bool:
        """Its file may have been rotated, or another server may have taken the folder."""
        self._route = self._locate()
        return self._route.metadata != refused.metadata

    def _open_route(self) -> _Route:
        interruption.check()
        if self._closed.is_set():
            raise errors.Cancelled("the client is closed; connect again")
        return self._route

    def _locate(self) -> _Route:
        address, metadata = self._location.locate()
        with self._lock:
            if address not in self._channels:
                proxy = ("grpc.enable_http_proxy", int(not is_this_machine(address)))
                # The scheme keeps a host named like one, such as "unix", a host.
                self._channels[address] = self._location.credentials.channel(
                    address, f"dns:///{address}", (*_CHANNEL_OPTIONS, proxy)
                )
            return _Route(address, metadata, CoordinatorServiceStub(self._channels[address]))
