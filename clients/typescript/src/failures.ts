/** What a failed call means. */
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import { type ServiceError, status } from "@grpc/grpc-js";
import { BY_CODE, DeadlineExceeded, LeadlineError, Unavailable } from "./errors.js";

/** Whether it is an outage or a full queue, as opposed to a full disk or a message that is too large. */
export function passes(failure: ServiceError): boolean {
  if (failure.code !== status.RESOURCE_EXHAUSTED) return BY_CODE[failure.code] === Unavailable;
  return detail(failure, "RetryInfo") !== undefined || failure.details.startsWith("Concurrent RPC limit exceeded");
}

/** Whether the call got as far as a server. gRPC tells that only in words. */
export function wasConnected(failure: ServiceError): boolean {
  return !/^(No connection established|Name resolution failed)/.test(failure.details);
}

export function explain(failure: ServiceError, address: string, requestId = ""): LeadlineError {
  const kind = BY_CODE[failure.code] ?? LeadlineError;
  let message = failure.details;
  if (kind === Unavailable || kind === DeadlineExceeded) {
    message = `no answer from ${address} (${message.trim()})`;
    if (!wasConnected(failure)) message += "; check the address, the server, and the ca if it uses TLS";
    if (requestId) message += `; it may have been stored, so send it again with request id ${requestId}`;
  }
  const [violation] = fields(detail(failure, "BadRequest"), 1);
  return new kind(message, text(fields(violation, 1)[0]), requestId);
}

/** google.rpc.Status has its details in field 3, and each is an Any: its type is field 1 and its value field 2. */
function detail(failure: ServiceError, type: string): Uint8Array | undefined {
  const [encoded] = failure.metadata.get("grpc-status-details-bin") as Buffer[];
  const any = fields(encoded, 3).find((any) => text(fields(any, 1)[0]).endsWith(`/google.rpc.${type}`));
  return any && (fields(any, 2)[0] ?? new Uint8Array());
}

function fields(message: Uint8Array | undefined, wanted: number): Uint8Array[] {
  const found = [];
  for (const reader = new BinaryReader(message ?? new Uint8Array()); reader.pos < reader.len; ) {
    const [number, type] = reader.tag();
    if (number === wanted && type === WireType.LengthDelimited) found.push(reader.bytes());
    else reader.skip(type, number);
  }
  return found;
}

const text = (bytes?: Uint8Array) => new TextDecoder().decode(bytes);
