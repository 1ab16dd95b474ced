// The pending trials, each with a form for how it ended.

import { call, followCampaign, write } from "../api.js";
import { facts, field, fill, form, h, link, section } from "../dom.js";
import { readNumber, reportForm, resultFields, settingFields } from "../forms.js";
import { count, pairs, setting } from "../words.js";

const MOST_SHOWN = 100;
const SHORTFALLS = { budget: "The budget is used up.", invalid: "Too many shapes in a row were invalid." };

function suggestion(name, done) {
  const amount = h("input", { inputMode: "numeric", value: 1, required: true, pattern: "[1-9][0-9]*" });
  async function suggest() {
    const { trials, shortfall } = await write("SuggestTrials", { campaign: name, count: readNumber("count", amount.value) });
    await done(`Suggested ${count(trials.length, "trial")}. ${shortfall && (SHORTFALLS[shortfall] ?? "No other setting is left.")}`);
  }
  return form(suggest, h("div.row", field("How many", amount), h("button", "Suggest trials")));
}

function addition(spec, done) {
  const parameters = settingFields(spec), results = resultFields(spec);
  async function add() {
    const trial = { ...parameters.read(), results: results.read() };
    const { trials } = await write("AddTrials", { campaign: spec.name, trials: [trial] });
    for (const element of results.elements) element.control.value = "";
    await done(`Added trial ${trials[0].id}.`, trials[0].id - 1);
  }
  return h("details", h("summary", "Add a trial of your own"),
    form(add, h("p.faint", "With no results, it is a trial to run."), parameters.element, h("div.row", results.elements, h("button", "Add trial"))));
}

export default async function results(root, visit) {
  const { name } = visit, cards = new Map(), list = h("div"), more = h("section");
  const lead = h("p.faint"), news = h("p.done", { role: "status", tabIndex: -1 });
  let revision, look;
  // After a report, the keyboard moves on to the next trial, never back to one that was passed over.
  async function done(message, after = 0) {
    await look();
    news.textContent = message;
    ([...cards].find(([id]) => id > after)?.[1].querySelector("input") ?? news).focus();
  }
  const card = (spec, trial) =>
    section([link(`Trial ${trial.id}`, "trial", { name, id: trial.id }), trial.family && ` (${trial.family})`],
      facts([...setting(spec, trial.family, trial.parameters), ...pairs(trial.labels)]),
      reportForm(spec, trial, () => done(`Saved trial ${trial.id}.`, trial.id)));

  look = await followCampaign(visit, async ({ spec, pending, revision: latest }) => {
    const { trials } = await call("ListTrials", { campaign: name, state: "TRIAL_STATE_PENDING", pageSize: MOST_SHOWN });
    if (!revision) root.append(lead, news, list, more);
    if (revision !== latest) fill(more, !spec.simulator && suggestion(name, done), addition(spec, done));
    revision = latest;
    lead.textContent = !pending ? "No trial is waiting for results."
      : `${count(pending, "trial")} pending${pending > trials.length ? `; these are the first ${trials.length}` : ""}. ` +
        (spec.simulator ? "The simulator reports its own results." : "Leave a field empty if it was not measured.");
    // Cards that stay are left alone, so that what is being typed survives.
    for (const [id, element] of cards) {
      if (trials.some((trial) => trial.id === id)) continue;
      element.remove();
      cards.delete(id);
    }
    for (const trial of trials) if (!cards.has(trial.id)) cards.set(trial.id, list.appendChild(card(spec, trial)));
  });
}
