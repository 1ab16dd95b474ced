// One trial: its setting, results and history, with its shape, picture and log.

import { call, follow, getCampaign } from "../api.js";
import { badge, facts, fill, h, section, table } from "../dom.js";
import { reportForm } from "../forms.js";
import { colour, drawOutlines, frame, release } from "../plots.js";
import * as words from "../words.js";

async function picture(request) {
  try {
    const { picture } = await call("DrawPicture", request);
    return section("Picture", h("img", { src: `data:image/png;base64,${picture}`, alt: "The flow and the deposit" }));
  } catch (error) {
    // Most simulators leave no fields to draw.
    if (!["FAILED_PRECONDITION", "INVALID_ARGUMENT"].includes(error.status)) throw error;
  }
}

function history(events) {
  const results = (event) => words.pairs(event.results).map((pair) => pair.join(" ")).join(", ");
  const rows = events.map((event) => [words.time(event.time), event.kind, results(event), event.reason]);
  return section("History", table("History", ["When", "What", "Results", "Reason"], rows));
}

export default async function trial(root, { name, query, signal }) {
  const request = { campaign: name, trialId: query.get("id") }, { spec } = await getCampaign(name);
  let look;
  look = await follow(signal, () => call("GetTrial", request), async ({ trial, history: events, log }) => {
    const outline = words.familyOf(spec, trial.family)?.shape && frame("Outline"), drawn = h("div");
    const notes = [trial.family, trial.origin, trial.checkOf && `of trial ${trial.checkOf}`, trial.reason, trial.exclusionReason];
    release(root);
    fill(root,
      section([`Trial ${trial.id} `, badge(words.state(trial.state)), " ", trial.excluded && badge("excluded")],
        h("p.faint", notes.filter(Boolean).join(" · ")),
        facts(words.pairs(trial.results)),
        facts([...words.setting(spec, trial.family, trial.parameters), ...words.pairs(trial.labels)]),
        facts(words.pairs(trial.actual).map(([name, value]) => [`${name}, as run`, value])),
        h("details", h("summary", "Enter or correct its results"), reportForm(spec, trial, () => look?.()))),
      outline && section("Shape", outline),
      drawn,
      log && section("Log", h("pre", { tabIndex: 0 }, log)),
      history(events));
    if (outline) await drawOutlines(outline, [{ name: trial.family, colour: colour(0), request }]);
    if (spec.simulator) fill(drawn, await picture(request));
  });
}
