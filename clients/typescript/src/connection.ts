/** Calls to the coordinator, with deadlines and retries. */
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { create, type DescMethod, fromBinary, type MessageInitShape, type MessageShape, toBinary } from "@bufbuild/protobuf";
import { Client as Channel, type Metadata, type ServiceError, status } from "@grpc/grpc-js";
import { Credentials, isLoopback } from "./credentials.js";
import { Cancelled, refuse } from "./errors.js";
import { explain, passes, wasConnected } from "./failures.js";
import { CoordinatorService } from "./generated/leadline/v1/coordinator_pb.js";

export interface Options {
  /** By default LEADLINE_TOKEN, or else the file LEADLINE_TOKEN_FILE. */
  token?: string;
  /** The path of a PEM file; by default LEADLINE_TLS_CA. */
  ca?: string;
  /** Seconds for one call with all its attempts. */
  timeout?: number;
}

type Methods = typeof CoordinatorService.method;
type Named<Kind> = { [M in keyof Methods]: Methods[M]["methodKind"] extends Kind ? M : never }[keyof Methods];
type Request<M extends keyof Methods> = MessageInitShape<Methods[M]["input"]>;
type Response<M extends keyof Methods> = MessageShape<Methods[M]["output"]>;

// In seconds.
const ORDINARY = 120;
const LONG = 24 * 3600;
const OUTAGE = 60; // outlasts a server's drain and restart
const FIRST_CONTACT = 2; // a server that has never answered is most likely not there
const FIRST_PAUSE = 0.05;
const LONGEST_PAUSE = 1;
const LONG_CALLS = new Set<keyof Methods>([
  "suggestTrials", "offerAlternatives", "getBest", "predict", "assessModel", "getSlices", "fitTable", "simulate",
  "restoreCampaigns",
]);
const CHANNEL_OPTIONS = {
  "grpc.max_receive_message_length": -1,
  "grpc.enable_retries": 0,
  "grpc.enable_channelz": 0,
  // By default gRPC waits up to two minutes before it looks again for a server that was down.
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 1000,
  "grpc.dns_min_time_between_resolutions_ms": 1000,
  "grpc.keepalive_time_ms": 360_000, // servers refuse more than one ping in five minutes
};

const now = () => performance.now() / 1000;
const path = (method: DescMethod) => `/${method.parent.typeName}/${method.name}`;
const same = (bytes: Buffer) => bytes;

export class Connection {
  readonly #credentials: Credentials;
  readonly #channel: Channel;
  readonly #timeout?: number;
  #everConnected = false;
  #closed = false;

  constructor(readonly address: string, { token, ca, timeout }: Options = {}) {
    if (!/^([\w.-]+|\[[\da-fA-F:.]+\]):\d{1,5}$/.test(address)) refuse("address", "give HOST:PORT, such as localhost:7410");
    if (timeout !== undefined && !(Number.isFinite(timeout) && timeout > 0)) {
      refuse("timeout", "give a number of seconds above 0");
    }
    this.#timeout = timeout;
    this.#credentials = new Credentials(token, ca);
    const options = { ...CHANNEL_OPTIONS, "grpc.enable_http_proxy": Number(!isLoopback(address)) };
    // The scheme keeps a host named like one, such as "unix", a host.
    this.#channel = new Channel(`dns:///${address}`, this.#credentials.channel(address), options);
  }

  /** Any unary call. A write without a request id is given one. */
  async call<M extends Named<"unary">>(name: M, request: Request<M>): Promise<Response<M>> {
    const method: DescMethod = CoordinatorService.method[name];
    const requestId = "requestId" in method.input.field ? (request as { requestId?: string }).requestId || randomUUID() : undefined;
    const body = encode(method, { ...request, requestId });
    const deadline = now() + (this.#timeout ?? (LONG_CALLS.has(name) ? LONG : ORDINARY));
    let downSince: number | undefined;
    for (let pause = FIRST_PAUSE; ; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
      const metadata = this.#metadata();
      const outcome = await new Promise<Buffer | ServiceError>((resolve) => {
        const options = { deadline: Date.now() + 1000 * (deadline - now()) };
        this.#channel.makeUnaryRequest(path(method), same, same, body, metadata, options, (failure, answer) =>
          resolve(failure ?? answer!),
        );
      });
      this.#everConnected ||= Buffer.isBuffer(outcome) || wasConnected(outcome);
      if (Buffer.isBuffer(outcome)) return fromBinary(method.output, outcome) as Response<M>;
      if (outcome.code === status.UNAUTHENTICATED && this.#tokenHasChanged(metadata)) continue;

      downSince ??= now();
      const allowed = this.#everConnected ? (this.#timeout ?? OUTAGE) : FIRST_CONTACT;
      // The last attempt needs time of its own, or the outage would show as a missed deadline.
      if (!passes(outcome) || now() - downSince > allowed || deadline - now() < 2 * pause) {
        throw explain(outcome, this.address, requestId);
      }
      await sleep(500 * pause * (1 + Math.random()));
    }
  }

  /** Any stream. It has no deadline, and is not resumed after a break. Leaving the loop hangs up. */
  async *stream<M extends Named<"server_streaming">>(name: M, request: Request<M>): AsyncGenerator<Response<M>> {
    const method: DescMethod = CoordinatorService.method[name];
    const stream = this.#channel.makeServerStreamRequest(path(method), same, same, encode(method, request), this.#metadata());
    try {
      for await (const answer of stream) yield fromBinary(method.output, answer) as Response<M>;
    } catch (failure) {
      throw explain(failure as ServiceError, this.address);
    } finally {
      stream.on("error", () => {}).cancel();
    }
  }

  close(): void {
    this.#closed = true;
    this.#channel.close();
  }

  #metadata(): Metadata {
    if (this.#closed) throw new Cancelled("the client is closed; connect again");
    return this.#credentials.metadata();
  }

  #tokenHasChanged(refused: Metadata): boolean {
    this.#credentials.reread();
    return this.#metadata().get("authorization")[0] !== refused.get("authorization")[0];
  }
}

function encode(method: DescMethod, request: object): Buffer {
  try {
    return Buffer.from(toBinary(method.input, create(method.input, request as never)));
  } catch (failure) {
    return refuse("request", (failure as Error).message);
  }
}
