"""The one mapping between Leadline's errors and gRPC statuses (AIP-193), in both directions."""

from typing import cast

import grpc
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from leadline import errors

# A status travels twice in the trailers, once percent-encoded, and gRPC's default limit on those is 8 kB.
_MOST_MESSAGE_BYTES = 1200
_TOO_MANY_CALLS = "Concurrent RPC limit exceeded"  # gRPC's own refusal, which it tells only in words


def to_status(error: errors.Error) -> grpc.Status:
    message = str(error).encode(errors="replace")[:_MOST_MESSAGE_BYTES].decode(errors="ignore")
    status = status_pb2.Status(code=grpc.StatusCode[error.code].value[0], message=message)
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=error.code, domain="leadline"))
    if isinstance(error, errors.Overloaded):
        status.details.add().Pack(error_details_pb2.RetryInfo(retry_delay={"nanos": 100_000_000}))
    if error.field:
        violation = {"field": error.field, "description": message.removeprefix(f"{error.field}: ")}
        status.details.add().Pack(error_details_pb2.BadRequest(field_violations=[violation]))
    return rpc_status.to_status(status)


def from_rpc_error(failure: grpc.RpcError) -> errors.Error:
    kind = errors.BY_CODE.get(failure.code().name, errors.Error)
    status = rpc_status.from_call(cast(grpc.Call, failure))
    if kind is errors.ResourceExhausted:
        if (failure.details() or "").startswith(_TOO_MANY_CALLS):
            return errors.Overloaded("the server has too many calls under way; try again shortly")
        if status is not None and any(detail.Is(error_details_pb2.RetryInfo.DESCRIPTOR) for detail in status.details):
            kind = errors.Overloaded
    bad_request = error_details_pb2.BadRequest()
    if status is not None and any(detail.Unpack(bad_request) for detail in status.details):
        violation = bad_request.field_violations[0]
        return kind(violation.description, field=violation.field)
    return kind(failure.details() or failure.code().name)
