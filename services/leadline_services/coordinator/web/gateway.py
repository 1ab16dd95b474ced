"""Every unary RPC of a service as JSON, in protobuf's own mapping. Calls go through the gRPC server, like any other."""

from typing import Any, TypeVar

import grpc
import orjson
from google.protobuf import json_format, message_factory
from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message

from leadline import status
from leadline.credentials import bearer
from leadline.errors import InvalidArgument, NotFound, unknown
from leadline_services.runtime.access import READS

Request = TypeVar("Request", bound=Message)

_OPTIONS = (("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0))
_LONGEST_PROBLEM = 500  # characters; protobuf quotes the input


class Gateway:
    def __init__(self, service: ServiceDescriptor, address: str) -> None:
        self._service = service
        self._methods = {method.name: method for method in service.methods if not method.server_streaming}
        self._channel = grpc.insecure_channel(f"dns:///{address}", _OPTIONS)

    def call(self, name: str, body: bytes, token: str) -> dict[str, Any]:
        """With the caller's own token: the gateway has none."""
        if (method := self._methods.get(name)) is None:
            raise NotFound(unknown("method", name, self._methods))
        request = read(body, message_factory.GetMessageClass(method.input_type)())
        send: grpc.UnaryUnaryMultiCallable[bytes, bytes]
        send = self._channel.unary_unary(self._path(name))
        try:
            answer = send(request.SerializeToString(), metadata=bearer(token))
        except grpc.RpcError as failure:
            raise status.from_rpc_error(failure) from None
        return write(message_factory.GetMessageClass(method.output_type).FromString(answer))

    def writes(self, name: str) -> bool:
        return name in self._methods and self._path(name) not in READS

    def _path(self, name: str) -> str:
        return f"/{self._service.full_name}/{name}"

    def close(self) -> None:
        self._channel.close()


def read(body: bytes, request: Request) -> Request:
    try:
        if not isinstance(fields := orjson.loads(body), dict):
            raise InvalidArgument("the request must be a JSON object, such as {}")
        return json_format.ParseDict(fields, request)
    except (orjson.JSONDecodeError, json_format.ParseError, OverflowError) as failure:
        problem = str(failure)[:_LONGEST_PROBLEM]
        raise InvalidArgument(f"the request is not a {request.DESCRIPTOR.name} in JSON: {problem}") from None


def write(message: Message) -> dict[str, Any]:
    """Only a field that can be unset is ever left out."""
    return json_format.MessageToDict(message, always_print_fields_with_no_presence=True)
