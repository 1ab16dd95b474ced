/** What a call throws. Each class is one gRPC status code. */
import { status } from "@grpc/grpc-js";

export class LeadlineError extends Error {
  constructor(
    message: string,
    /** The path of the input at fault, or empty. */
    readonly field = "",
    /** Of a write: after Unavailable or DeadlineExceeded, send it again with this. */
    readonly requestId = "",
  ) {
    super(message);
    this.name = new.target.name;
  }
}

export class InvalidArgument extends LeadlineError {}
export class NotFound extends LeadlineError {}
export class AlreadyExists extends LeadlineError {}
export class FailedPrecondition extends LeadlineError {}
export class ResourceExhausted extends LeadlineError {}
export class Unauthenticated extends LeadlineError {}
export class PermissionDenied extends LeadlineError {}
export class Unavailable extends LeadlineError {}
export class DeadlineExceeded extends LeadlineError {}
export class Cancelled extends LeadlineError {}

export const BY_CODE: Partial<Record<status, typeof LeadlineError>> = {
  [status.INVALID_ARGUMENT]: InvalidArgument,
  [status.NOT_FOUND]: NotFound,
  [status.ALREADY_EXISTS]: AlreadyExists,
  [status.FAILED_PRECONDITION]: FailedPrecondition,
  [status.RESOURCE_EXHAUSTED]: ResourceExhausted,
  [status.UNAUTHENTICATED]: Unauthenticated,
  [status.PERMISSION_DENIED]: PermissionDenied,
  [status.UNAVAILABLE]: Unavailable,
  [status.CANCELLED]: Unavailable, // a server that stops cancels the calls that outlast its drain
  [status.DEADLINE_EXCEEDED]: DeadlineExceeded,
};

export function refuse(field: string, problem: string): never {
  throw new InvalidArgument(`${field}: ${problem}`, field);
}
