// Fields for results and settings.

import { write } from "./api.js";
import { field, form, h, select, wideField } from "./dom.js";
import { byName, number, parametersOf, resultNames, titled } from "./words.js";

const ENDS = {
  completed: "completed",
  failed: "failed: the design does not work",
  lost: "lost: not the design's fault",
  abandoned: "abandoned",
};

// Undefined for an empty field, which is never 0.
export function readNumber(name, typed) {
  const text = typed.trim().replace("−", "-");
  if (!text) return undefined;
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    throw new Error(`${name}: ${text} could mean two numbers; write ${text.replace(",", "")} or ${text.replace(",", ".")}`);
  }
  const value = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text.replace(",", ".")) : NaN;
  if (!Number.isFinite(value)) throw new Error(`${name}: “${text}” is not a number; write one such as 63.2`);
  return value;
}

const numberInput = (properties) => h("input", { inputMode: "decimal", ...properties });

export function resultFields(spec, stored = new Map()) {
  const inputs = resultNames(spec).map((name) => [name, numberInput({ value: stored.get(name) ?? "" })]);
  return {
    elements: inputs.map(([name, input]) => field(name, input)),
    // Those that differ from what is stored. One that was emptied has no value.
    read: () =>
      inputs
        .map(([name, input]) => ({ name, value: readNumber(name, input.value) }))
        .filter(({ name, value }) => value !== stored.get(name)),
  };
}

function parameterField(parameter, start = "") {
  const { name, choices, values } = parameter, listed = choices.length ? choices : values;
  const control = listed.length ? select(listed, { required: true }) : numberInput({ required: true });
  if (!listed.length) control.placeholder = `${number(parameter.min)} to ${number(parameter.max)}`;
  control.value = start;
  const read = () => (choices.length ? { name, text: control.value } : { name, number: readNumber(name, control.value) });
  return { element: field(titled(parameter), control), read };
}

// A value for every parameter of a family that the person picks. `start` is a trial or an option to begin from.
export function settingFields(spec, start) {
  const family = select(spec.families.map((each) => each.name), { onchange: lay });
  const element = h("div.row"), values = byName(start?.parameters ?? []);
  const picker = spec.families.length ? [field("Family", family)] : [];
  let fields;
  function lay() {
    fields = [...parametersOf(spec, family.value).values()].map((each) => parameterField(each, values.get(each.name)));
    element.replaceChildren(...fields.map((each) => each.element));
  }
  if (start?.family) family.value = start.family;
  lay();
  return {
    element: h("div", h("div.row", picker), element),
    read: () => ({ family: family.value, parameters: fields.map((each) => each.read()) }),
  };
}

// Says how a trial ended or, if it has results or has failed, corrects that.
export function reportForm(spec, trial, saved) {
  const correction = ["TRIAL_STATE_COMPLETED", "TRIAL_STATE_FAILED"].includes(trial.state);
  const results = resultFields(spec, byName(trial.results)), reason = h("input", { required: correction });
  const end = h("select", Object.entries(ENDS).map(([value, words]) => h("option", { value }, words)));
  const why = wideField("Reason", reason);
  end.value = trial.state === "TRIAL_STATE_FAILED" ? "failed" : "completed";
  end.onchange = () => {
    for (const element of results.elements) element.hidden = end.value !== "completed";
    why.hidden = !correction && end.value === "completed";
  };
  end.onchange();
  async function save() {
    const report = { trialId: trial.id, state: `TRIAL_STATE_${end.value.toUpperCase()}`, correction };
    if (!why.hidden) report.reason = reason.value;
    if (end.value === "completed") {
      report.results = results.read();
      if (!report.results.length) throw new Error("Enter a new result, or choose another outcome.");
    }
    await write("ReportTrials", { campaign: spec.name, reports: [report] });
    await saved();
  }
  const button = h("button.primary", correction ? "Save correction" : "Save");
  return form(save, h("div.row", results.elements, field("Outcome", end), why, button));
}
