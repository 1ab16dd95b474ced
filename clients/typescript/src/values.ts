/** Plain values, and their conversion to and from the generated messages. */
import { refuse } from "./errors.js";
import * as messages from "./generated/leadline/v1/campaign_pb.js";
import type { Estimate, Value } from "./generated/leadline/v1/space_pb.js";

export type Setting = Record<string, number | string>;
/** A result that is null or left out is not measured. */
export type Results = Record<string, number | null | undefined>;
export type Labels = Record<string, string>;
export type Spec = Omit<messages.CampaignSpecJson, "seed"> & { seed?: number | string };

const STATES = ["pending", "completed", "failed", "lost", "abandoned"] as const; // as TrialState, from 1
export type State = (typeof STATES)[number];

export interface Trial {
  id: number;
  state: State;
  parameters: Setting;
  actual: Setting;
  results: Record<string, number>;
  sds: Record<string, number>;
  labels: Labels;
  reason: string;
  family: string;
  excluded: boolean;
}

export interface Report {
  trialId: number;
  results?: Results;
  state?: Exclude<State, "pending">;
  reason?: string;
  sds?: Results;
  actual?: Setting;
  labels?: Labels;
  correction?: boolean;
}

export interface Option {
  parameters: Setting;
  utility: number;
  prediction: Record<string, Omit<Estimate, "$typeName" | "name">>;
  family: string;
}

export interface Offer {
  id: number;
  options: Option[];
}

/** The encoder would turn "", true or [] into a number without a word. */
function numeric(value: unknown, field: string): number {
  return typeof value === "number" ? value : refuse(field, `must be a number, not of type ${typeof value}`);
}

export function writeSetting(setting: Setting = {}, field: string) {
  return Object.entries(setting).map(([name, value]) => ({
    name,
    kind:
      typeof value === "string"
        ? { case: "text" as const, value }
        : { case: "number" as const, value: numeric(value, `${field}.${name}`) },
  }));
}

export function writeResults(results: Results = {}, sds: Results = {}) {
  const cell = (from: Results, name: string, field: string) =>
    Object.hasOwn(from, name) && from[name] != null ? numeric(from[name], `${field}.${name}`) : undefined;
  const names = Object.keys({ ...results, ...sds });
  return names.map((name) => ({ name, value: cell(results, name, "results"), sd: cell(sds, name, "sds") }));
}

export function writeLabels(labels: Labels = {}) {
  return Object.entries(labels).map(([name, value]) => ({ name, value: String(value) }));
}

export function writeState(state?: State): messages.TrialState {
  if (state !== undefined && !STATES.includes(state)) refuse("state", `use one of ${STATES.join(", ")}`);
  return STATES.indexOf(state!) + 1;
}

export function writeReport({ trialId, results, sds, state, reason, actual, labels, correction }: Report) {
  return {
    trialId,
    reason,
    correction,
    results: writeResults(results, sds),
    state: writeState(state),
    actual: writeSetting(actual, "actual"),
    labels: writeLabels(labels),
  };
}

function byName<Item extends { name: string }, Plain>(items: Item[], plain: (item: Item) => Plain | undefined) {
  const entries = items.map((item) => [item.name, plain(item)]).filter(([, value]) => value !== undefined);
  return Object.fromEntries(entries) as Record<string, Plain>;
}

const readSetting = (values: Value[]): Setting => byName(values, (value) => value.kind.value);

export function readTrial(trial: messages.Trial): Trial {
  return {
    id: trial.id,
    state: STATES[trial.state - 1],
    parameters: readSetting(trial.parameters),
    actual: readSetting(trial.actual),
    results: byName(trial.results, (result) => result.value),
    sds: byName(trial.results, (result) => result.sd),
    labels: byName(trial.labels, (label) => label.value),
    reason: trial.reason,
    family: trial.family,
    excluded: trial.excluded,
  };
}

export function readOffer(offer: messages.Offer): Offer {
  const options = offer.options.map(({ parameters, utility, prediction, family }) => ({
    parameters: readSetting(parameters),
    utility,
    prediction: byName(prediction?.estimates ?? [], ({ $typeName, name, ...estimate }) => estimate),
    family,
  }));
  return { id: offer.id, options };
}
