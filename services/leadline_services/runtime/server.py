"""Serves servicers over gRPC, with TLS, tokens, health, reflection, metrics, logs, and errors as statuses."""

import functools
import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import grpc
from google.protobuf import message_factory
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError, Message
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2_grpc
from prometheus_client import Counter, Histogram

from leadline import errors, limits, patience, status
from leadline_services import deadline
from leadline_services.runtime import INSTANCE_HEADER, LOOPBACK
from leadline_services.runtime.access import OPEN, READS, Access, Tokens
from leadline_services.runtime.places import Places

_THREADS = 640  # made on demand; every call under way holds one
MOST_STREAMS = MOST_LONG_CALLS = 256  # which leaves threads for reports and health checks
_OPTIONS = (
    ("grpc.so_reuseport", 0),
    ("grpc.enable_channelz", 0),  # nothing serves its records
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),  # a coordinator pings, to notice a lost node
)
# A caller looks a name up again only when a connection ends, and so finds new replicas. Calls under way carry on.
_REPLICA_OPTIONS = (("grpc.max_connection_age_ms", 15_000),)
_CALLS = Counter("leadline_calls", "Calls answered", ["service", "method", "code"])
_SECONDS = Histogram("leadline_call_seconds", "Time to answer a call", ["service", "method"])

log = logging.getLogger(__name__)


class _Gate(grpc.ServerInterceptor):
    """Refuses a call before its request is read. It stands before health and reflection too."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens

    def check(self, path: str, metadata: Any) -> None:
        scheme, _, token = dict(metadata).get("authorization", "").partition(" ")
        self._tokens.check(token.strip() if scheme.lower() == "bearer" else "", writing=path not in READS)

    def intercept_service(self, continuation: Any, handler_call_details: Any) -> Any:
        handler, path = continuation(handler_call_details), handler_call_details.method
        try:
            self.check(path, handler_call_details.invocation_metadata)
        except errors.Error as error:
            # A stranger's own words become no label and no line of the log.
            service, _, method = path.rpartition(".")[2].partition("/") if handler else ("unknown", "", "unknown")
            _metrics(service, method, error.code)[0].inc()
            log.info("call", extra={"method": method, "code": error.code})
            refusal = status.to_status(error)
            return grpc.stream_stream_rpc_method_handler(lambda _, context: context.abort_with_status(refusal))
        return handler


class _Reflection(reflection.ReflectionServicer):
    """Its calls are streams too, which tools keep open for as long as they run."""

    def __init__(self, names: list[str], streams: Places) -> None:
        super().__init__(names)
        self._streams = streams

    def ServerReflectionInfo(self, request_iterator: Any, context: Any) -> Any:
        try:
            with self._streams.one():
                yield from super().ServerReflectionInfo(request_iterator, context)
        except errors.Overloaded as error:
            context.abort_with_status(status.to_status(error))


class Server:
    """A running server. A servicer has one method for each RPC, which takes the request and raises Leadline errors.

    `local_address` is for callers on this machine that a certificate's names would shut out. It asks for tokens too.
    """

    def __init__(
        self,
        servicers: Mapping[ServiceDescriptor, object],
        *,
        host: str = LOOPBACK,
        port: int = 0,
        message_bytes: int = limits.MESSAGE_BYTES,
        instance: str = "",
        access: Access = OPEN,
        replica: bool = False,
    ) -> None:
        access.require_safe(host)
        self._gate = _Gate(access.tokens) if access.tokens else None
        self._instance = instance
        self._draining = threading.Event()
        self._streams = Places(MOST_STREAMS, "streams open; close one, or use the unary call")
        self._long_calls = Places(MOST_LONG_CALLS, "long calls under way; try again shortly")
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="leadline-call")
        self._server = grpc.server(
            self._threads,
            maximum_concurrent_rpcs=_THREADS,
            interceptors=[self._gate] if self._gate else None,
            options=[
                *_OPTIONS,
                *(_REPLICA_OPTIONS if replica else ()),
                ("grpc.max_receive_message_length", message_bytes),
            ],
        )
        self._health = health.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        for service, servicer in servicers.items():
            handlers = {
                method.name: self._handler(method, getattr(servicer, method.name)) for method in service.methods
            }
            self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service.full_name, handlers)])
            self._health.set(service.full_name, health_pb2.HealthCheckResponse.SERVING)
        names = [*(service.full_name for service in servicers), health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflector = _Reflection(names, self._streams)
        reflection_pb2_grpc.add_ServerReflectionServicer_to_server(reflector, self._server)  # type: ignore[no-untyped-call]
        host = f"[{host}]" if ":" in host else host
        try:
            self.address = self.local_address = self._listen(host, port, access.tls)
            if access.tls and instance:
                self.local_address = self._listen(LOOPBACK, 0, None)
        except RuntimeError:
            problem = f"cannot listen on {host}:{port}; stop what is using it, or choose another port"
            raise errors.FailedPrecondition(problem, field="port") from None
        self._server.start()

    def stop(self, grace: float) -> None:
        """Takes no more calls, and gives those under way `grace` seconds to end."""
        self._health.enter_graceful_shutdown()
        self._draining.set()
        self._server.stop(grace).wait()
        self._threads.shutdown()

    def _listen(self, host: str, port: int, tls: tuple[Path, Path] | None) -> str:
        if tls is None:
            return f"{host}:{self._server.add_insecure_port(f'{host}:{port}')}"
        chain, key = (file.read_bytes() for file in tls)
        return f"{host}:{self._server.add_secure_port(f'{host}:{port}', grpc.ssl_server_credentials([(key, chain)]))}"

    def _handler(self, method: MethodDescriptor, answer: Callable[[Message], Any]) -> grpc.RpcMethodHandler[Any, Any]:
        request_class = message_factory.GetMessageClass(method.input_type)
        path = f"/{method.containing_service.full_name}/{method.name}"
        place = self._long_calls.one if method.name in patience.LONG_CALLS else nullcontext

        def parse(body: bytes) -> Message:
            try:
                return request_class.FromString(body)
            except DecodeError:
                raise errors.InvalidArgument(f"the request is not a valid {method.input_type.full_name}") from None

        def unary(body: bytes, context: grpc.ServicerContext) -> bytes:
            with self._serving(method, context), place():
                return bytes(answer(parse(body)).SerializeToString())

        def stream(body: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
            # A stream yields None while it has nothing to say, so that it can be ended from here.
            with self._serving(method, context), self._streams.one():
                for response in answer(parse(body)):
                    deadline.check()
                    if self._draining.is_set():
                        raise errors.Unavailable("the server is stopping; call again")
                    if self._gate:  # its token may have been withdrawn
                        self._gate.check(path, context.invocation_metadata())
                    if response is not None:
                        yield response.SerializeToString()

        if method.server_streaming:
            return grpc.unary_stream_rpc_method_handler(stream)
        return grpc.unary_unary_rpc_method_handler(unary)

    @contextmanager
    def _serving(self, method: MethodDescriptor, context: grpc.ServicerContext) -> Iterator[None]:
        started, code = time.perf_counter(), "OK"
        service = method.containing_service.name
        deadline.caller.set(context)
        try:
            if dict(context.invocation_metadata()).get(INSTANCE_HEADER, self._instance) != self._instance:
                raise errors.Unavailable("another server has taken this port")
            yield
        except Exception as failure:
            if isinstance(failure, errors.Error):
                error = failure
            else:
                log.exception("call crashed", extra={"method": method.name})
                error = errors.Error(f"{service}.{method.name} hit a fault in Leadline; see the server's log")
            code = error.code
            context.abort_with_status(status.to_status(error))
        finally:
            deadline.caller.set(None)
            seconds = time.perf_counter() - started
            calls, durations = _metrics(service, method.name, code)
            calls.inc()
            durations.observe(seconds)
            level = logging.DEBUG if code == "OK" else logging.INFO
            log.log(level, "call", extra={"method": method.name, "code": code, "seconds": round(seconds, 6)})


@functools.cache
def _metrics(service: str, method: str, code: str) -> tuple[Counter, Histogram]:
    return _CALLS.labels(service, method, code), _SECONDS.labels(service, method)
