"""Every RPC of a service as JSON, in protobuf's own mapping. Calls go through the gRPC server, like any other."""

from collections.abc import Generator
from contextlib import nullcontext
from typing import Any

import grpc
from google.protobuf import json_format, message_factory
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message

from leadline import json_input, patience, status
from leadline.credentials import bearer
from leadline.errors import NotFound, unknown
from leadline_services.runtime.access import READS
from leadline_services.runtime.places import Places

# Many tools show nothing until an answer is whole, so a stream that has no end of its own gets one.
ENDLESS = frozenset({"WatchEvents"})
USUAL_SECONDS, MOST_SECONDS = 3, 60
STREAMS, LONG_CALLS = 16, 32  # at once; each holds one of the server's threads

_OPTIONS = (("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0))


class Gateway:
    """Calls carry the caller's own token: the gateway has none."""

    def __init__(self, service: ServiceDescriptor, address: str) -> None:
        self.service = service
        self._methods = {method.name: method for method in service.methods}
        self._channel = grpc.insecure_channel(f"dns:///{address}", _OPTIONS)
        self._streams = Places(STREAMS, "streams open over HTTP; try again shortly")
        self._long_calls = Places(LONG_CALLS, "long calls under way over HTTP; try again shortly")

    def method(self, name: str) -> MethodDescriptor:
        if name not in self._methods:
            raise NotFound(unknown("method", name, self._methods))
        return self._methods[name]

    def call(self, method: MethodDescriptor, body: bytes, token: str) -> dict[str, Any]:
        send: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self._channel.unary_unary(_path(method))
        try:
            with self._long_calls.one() if method.name in patience.LONG_CALLS else nullcontext():
                return _answer(method, send(_request(method, body), metadata=bearer(token)))
        except grpc.RpcError as failure:
            raise status.from_rpc_error(failure) from None

    def stream(self, method: MethodDescriptor, body: bytes, token: str, seconds: int) -> Generator[dict[str, Any]]:
        """An endless one lasts `seconds`. Closing the generator ends the call."""
        request, lasts = _request(method, body), seconds if method.name in ENDLESS else None
        send: grpc.UnaryStreamMultiCallable[bytes, bytes] = self._channel.unary_stream(_path(method))
        try:
            with self._streams.one():
                answers = send(request, timeout=lasts, metadata=bearer(token))
                try:
                    yield from (_answer(method, answer) for answer in answers)
                finally:
                    answers.cancel()
        except grpc.RpcError as failure:
            if lasts is None or failure.code() != grpc.StatusCode.DEADLINE_EXCEEDED:
                raise status.from_rpc_error(failure) from None

    def close(self) -> None:
        self._channel.close()


def writes(method: MethodDescriptor) -> bool:
    return _path(method) not in READS


def _path(method: MethodDescriptor) -> str:
    return f"/{method.containing_service.full_name}/{method.name}"


def _request(method: MethodDescriptor, body: bytes) -> bytes:
    return json_input.read(body, message_factory.GetMessageClass(method.input_type)()).SerializeToString()


def _answer(method: MethodDescriptor, answer: bytes) -> dict[str, Any]:
    return write(message_factory.GetMessageClass(method.output_type).FromString(answer))


def write(message: Message) -> dict[str, Any]:
    """Only a field that can be unset is ever left out."""
    return json_format.MessageToDict(message, always_print_fields_with_no_presence=True)
