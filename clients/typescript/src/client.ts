/** Campaigns and their trials. */
import { fromJson, type JsonValue } from "@bufbuild/protobuf";
import { Connection } from "./connection.js";
import { refuse } from "./errors.js";
import { CampaignSpecSchema } from "./generated/leadline/v1/campaign_pb.js";
import type { Labels, Offer, Report, Results, Setting, Spec, State, Trial } from "./values.js";
import { readOffer, readTrial, writeLabels, writeReport, writeResults, writeSetting, writeState } from "./values.js";

/** An id that you can make again keeps a write safe across a crash of your own program. */
export interface Write {
  requestId?: string;
}

/** `shortfall` says why there are fewer than were asked for, such as "budget". */
export type Suggestions = Trial[] & { shortfall: string };

export class Client extends Connection {
  /** An identical campaign that exists is returned. */
  async create(spec: Spec, { requestId }: Write = {}): Promise<Campaign> {
    const { campaign } = await this.call("createCampaign", { spec: readSpec(spec), requestId });
    return new Campaign(this, campaign!.spec!.name);
  }

  async campaign(name: string): Promise<Campaign> {
    const { campaign } = await this.call("getCampaign", { campaign: name });
    return new Campaign(this, campaign!.spec!.name);
  }
}

export class Campaign {
  readonly #connection: Connection;

  constructor(connection: Connection, readonly name: string) {
    this.#connection = connection;
  }

  async suggest(count = 1, options: Write & { fixed?: Setting; labels?: Labels; family?: string } = {}): Promise<Suggestions> {
    if (count === 0) return Object.assign([], { shortfall: "" }); // on the wire, 0 means 1
    const { trials, shortfall } = await this.#connection.call("suggestTrials", {
      ...options,
      campaign: this.name,
      count,
      fixed: writeSetting(options.fixed, "fixed"),
      labels: writeLabels(options.labels),
    });
    return Object.assign(trials.map(readTrial), { shortfall });
  }

  /** A result from elsewhere or, without results, a trial to run. */
  async add(parameters: Setting, results?: Results, { requestId }: Write = {}): Promise<Trial> {
    const trial = { parameters: writeSetting(parameters, "parameters"), results: writeResults(results) };
    const { trials } = await this.#connection.call("addTrials", { campaign: this.name, trials: [trial], requestId });
    return readTrial(trials[0]);
  }

  async report(trialId: number, results: Results, options: Write & Pick<Report, "sds" | "actual" | "labels"> = {}): Promise<Trial> {
    return (await this.reportMany([{ ...options, trialId, results }], options))[0];
  }

  /** The design itself does not work. */
  async fail(trialId: number, reason = "", options: Write = {}): Promise<Trial> {
    return (await this.reportMany([{ trialId, state: "failed", reason }], options))[0];
  }

  /** A mishap that is not the design's fault. */
  async lose(trialId: number, reason = "", options: Write = {}): Promise<Trial> {
    return (await this.reportMany([{ trialId, state: "lost", reason }], options))[0];
  }

  /** Stored whole or not at all. */
  async reportMany(reports: Report[], { requestId }: Write = {}): Promise<Trial[]> {
    const request = { campaign: this.name, reports: reports.map(writeReport), requestId };
    return (await this.#connection.call("reportTrials", request)).trials.map(readTrial);
  }

  /** Without a count, the campaign's own, or else 4. */
  async alternatives(count?: number, { requestId }: Write = {}): Promise<Offer> {
    const { offer } = await this.#connection.call("offerAlternatives", { campaign: this.name, count, requestId });
    return readOffer(offer!);
  }

  async choose(offerId: number, index: number, options: Write & { chooser?: string; reason?: string } = {}): Promise<Trial> {
    const { trial } = await this.#connection.call("chooseAlternative", { ...options, campaign: this.name, offerId, index });
    return readTrial(trial!);
  }

  async trials(state?: State): Promise<Trial[]> {
    const request = { campaign: this.name, state: writeState(state), pageSize: 1000, pageToken: "" };
    const trials: Trial[] = [];
    do {
      const page = await this.#connection.call("listTrials", request);
      trials.push(...page.trials.map(readTrial));
      request.pageToken = page.nextPageToken;
    } while (request.pageToken);
    return trials;
  }

  async best(): Promise<Trial | undefined> {
    const { leaders, recommended } = await this.#connection.call("getBest", { campaign: this.name });
    return leaders.length ? readTrial(leaders[recommended].trial!) : undefined;
  }
}

function readSpec(spec: Spec) {
  // JSON drops what is undefined, but would also turn NaN into null, which means unset.
  const keepNaN = (_: string, value: unknown) => (typeof value === "number" && !Number.isFinite(value) ? `${value}` : value);
  try {
    return fromJson(CampaignSpecSchema, JSON.parse(JSON.stringify(spec, keepNaN)) as JsonValue);
  } catch (failure) {
    return refuse("spec", (failure as Error).message);
  }
}
