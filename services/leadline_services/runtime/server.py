"""Serves servicers over gRPC, with health, reflection, metrics, logs and the mapping from errors to statuses."""

import functools
import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import grpc
from google.protobuf import message_factory
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError, Message
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from prometheus_client import Counter, Histogram

from leadline import errors, limits, status
from leadline_services import deadline
from leadline_services.runtime import INSTANCE_HEADER, LOOPBACK

_THREADS = 512  # made on demand; a stream or a queued suggestion holds one
_OPTIONS = (("grpc.so_reuseport", 0), ("grpc.enable_channelz", 0))  # nothing serves channelz's records
_CALLS = Counter("leadline_calls", "Calls answered", ["service", "method", "code"])
_SECONDS = Histogram("leadline_call_seconds", "Time to answer a call", ["service", "method"])

log = logging.getLogger(__name__)


class Server:
    """A running server. A servicer has one method for each RPC, which takes the request and raises Leadline errors."""

    def __init__(
        self,
        servicers: Mapping[ServiceDescriptor, object],
        *,
        host: str = LOOPBACK,
        port: int = 0,
        message_bytes: int = limits.MESSAGE_BYTES,
        instance: str = "",
    ) -> None:
        self._instance = instance
        self._draining = threading.Event()
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="leadline-call")
        self._server = grpc.server(
            self._threads,
            maximum_concurrent_rpcs=_THREADS,
            options=[*_OPTIONS, ("grpc.max_receive_message_length", message_bytes)],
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
        reflection.enable_server_reflection(names, self._server)
        host = f"[{host}]" if ":" in host else host
        try:
            self.address = f"{host}:{self._server.add_insecure_port(f'{host}:{port}')}"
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

    def _handler(self, method: MethodDescriptor, answer: Callable[[Message], Any]) -> "grpc.RpcMethodHandler[Any, Any]":
        request_class = message_factory.GetMessageClass(method.input_type)

        def parse(body: bytes) -> Message:
            try:
                return request_class.FromString(body)
            except DecodeError:
                raise errors.InvalidArgument(f"the request is not a valid {method.input_type.full_name}") from None

        def unary(body: bytes, context: grpc.ServicerContext) -> bytes:
            with self._serving(method, context):
                return bytes(answer(parse(body)).SerializeToString())

        def stream(body: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
            # A stream yields None while it has nothing to say, so that it can be ended from here.
            with self._serving(method, context):
                for response in answer(parse(body)):
                    deadline.check()
                    if self._draining.is_set():
                        raise errors.Unavailable("the server is stopping; call again")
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
