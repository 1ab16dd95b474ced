// The API's messages as people read them.

export const number = (value, digits = 5) => {
  const rounded = Math.abs(value) >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits));
  const extreme = rounded !== 0 && (Math.abs(rounded) < 1e-4 || Math.abs(rounded) >= 1e9);
  return extreme ? Number(value.toPrecision(digits)).toExponential() : String(rounded);
};
export const show = (value, digits) => (typeof value === "number" ? number(value, digits) : (value ?? ""));
export const percent = (share) => `${Math.round(100 * share)}%`;
export const count = (amount, noun) => `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
export const time = (text) => new Date(text).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const state = (constant) => constant.split("_").at(-1).toLowerCase();
export const titled = ({ name, unit }) => (unit ? `${name} (${unit})` : name);

// Of a Value or a Measurement.
export const valueOf = (each) => each.number ?? each.text ?? each.value;
export const byName = (values) => new Map(values.map((each) => [each.name, valueOf(each)]));
export const pairs = (values) => values.map((each) => [each.name, show(valueOf(each))]);

export const resultNames = (spec) => [...spec.objectives.map((objective) => objective.name), ...spec.results];
export const goal = ({ name, goal, target }) =>
  target === undefined ? `${goal} ${name}` : `bring ${name} to ${number(target)}`;
export const familyOf = (spec, name) => spec.families.find((family) => family.name === name);

export function parametersOf(spec, family) {
  const all = [...spec.parameters, ...(familyOf(spec, family)?.parameters ?? [])];
  return new Map(all.map((parameter) => [parameter.name, parameter]));
}

// A setting is to be run as it reads, so it keeps more digits than a result.
export function setting(spec, family, values, digits = 7) {
  const known = parametersOf(spec, family);
  return values.map((each) => [titled(known.get(each.name) ?? each), show(valueOf(each), digits)]);
}

export function progress({ spec, spent, completed }) {
  return spec.budget === undefined ? count(completed, "result") : `${spent} of ${count(spec.budget, "trial")} used`;
}
