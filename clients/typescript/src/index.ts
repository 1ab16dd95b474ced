import { Client } from "./client.js";
import type { Options } from "./connection.js";

export { Campaign, Client, type Suggestions, type Write } from "./client.js";
export type { Options } from "./connection.js";
export {
  AlreadyExists, Cancelled, DeadlineExceeded, FailedPrecondition, InvalidArgument, LeadlineError, NotFound,
  PermissionDenied, ResourceExhausted, Unauthenticated, Unavailable,
} from "./errors.js";
export type { Labels, Offer, Option, Report, Results, Setting, Spec, State, Trial } from "./values.js";

/** The first call makes the connection. */
export function connect(address = "localhost:7410", options: Options = {}): Client {
  return new Client(address, options);
}
