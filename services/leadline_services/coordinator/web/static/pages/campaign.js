// One campaign, live. Nothing here waits for a model.

import { call, followCampaign, view, write } from "../api.js";
import { address, badge, facts, fill, form, h, link, section, table } from "../dom.js";
import { GREY, axis, colour, draw, drawOutlines, frame, plain } from "../plots.js";
import * as words from "../words.js";

const PAGE_SIZE = 25;
const MOST_SHAPES = 8;
const MANY_POINTS = 500;

const trialLink = (name, id, text = id) => link(text, "trial", { name, id });

function summary(campaign, changed) {
  const { spec } = campaign, state = words.state(campaign.state);
  const counts = ["pending", "failed", "lost", "abandoned"].filter((each) => campaign[each]);
  const parts = [spec.objectives.map(words.goal).join(", "), words.progress(campaign)];
  const verb = state === "paused" ? "Resume" : "Pause";
  const toggle = () => write(`${verb}Campaign`, { campaign: spec.name }).then(changed);
  return [
    h("div.row",
      h("p", badge(state), " ", [...parts, ...counts.map((each) => `${campaign[each]} ${each}`)].join(" · ")),
      state !== "finished" && form(toggle, h("button", verb))),
    h(state === "finished" ? "p.faint" : "p.warning", campaign.reason),
  ];
}

function best(spec, { leaders, recommended }) {
  if (!leaders.length) return section("Best measured", h("p.faint", "No result counts yet."));
  const { trial, check } = leaders[recommended];
  const title = leaders.length > 1 ? `The most balanced of ${leaders.length} on the Pareto front: ` : "Best measured: ";
  return section([title, trialLink(spec.name, trial.id, `trial ${trial.id}`), trial.family && ` (${trial.family})`],
    facts([...words.pairs(trial.results), ...words.pairs(check?.results ?? []).map(([name, value]) => [`${name}, checked`, value])]),
    facts(words.setting(spec, trial.family, trial.parameters)));
}

function families({ spec, families }) {
  const rows = families.map((family) => [
    family.name,
    family.trials,
    family.bestTrialId ? trialLink(spec.name, family.bestTrialId) : "",
    ...spec.objectives.map(({ name }) => words.show(words.byName(family.bestResults).get(name))),
    family.chance === undefined ? "" : words.percent(family.chance),
  ]);
  const headings = ["Family", "Trials", "Best trial", ...spec.objectives.map(({ name }) => name), "Chance of holding the optimum"];
  return rows.length > 0 && section("Families", table("Families", headings, rows));
}

function trialTable(spec, trials) {
  const results = words.resultNames(spec), hasFamilies = spec.families.length > 0;
  const row = (trial) => {
    const values = words.byName([...trial.results, ...trial.parameters]);
    const labels = trial.labels.map(({ name, value }) => `${name}: ${value}`);
    return [
      trialLink(spec.name, trial.id),
      badge(trial.excluded ? "excluded" : words.state(trial.state)),
      ...(hasFamilies ? [trial.family] : []),
      ...[...results, ...spec.parameters.map(({ name }) => name)].map((name) => words.show(values.get(name))),
      [trial.origin !== "suggested" && trial.origin, trial.reason, ...labels].filter(Boolean).join(" · "),
    ];
  };
  const headings = ["Trial", "State", ...(hasFamilies ? ["Family"] : []), ...results, ...spec.parameters.map(words.titled), "Notes"];
  return table("Trials", headings, trials.map(row));
}

// The newest trials first. Returns its section, and a function that brings it up to date.
function trialPages() {
  const body = h("div"), place = h("p.faint", { role: "status" });
  const turn = (text, step) => h("button", { onclick: () => ((page += step), show(campaign)) }, text);
  const newer = turn("Newer", -1), older = turn("Older", 1), pager = h("div.row", newer, older, place);
  let page = 0, campaign;
  async function show(latest) {
    campaign = latest;
    const total = latest.pending + latest.completed + latest.failed + latest.lost + latest.abandoned;
    const wanted = (page = Math.max(0, Math.min(page, Math.ceil(total / PAGE_SIZE) - 1)));
    const last = total - page * PAGE_SIZE, after = Math.max(0, last - PAGE_SIZE);
    const { trials } = await view("trials", { campaign: latest.spec.name, after, pageSize: last - after });
    if (wanted !== page) return;
    fill(body, total ? trialTable(latest.spec, trials.reverse()) : h("p.faint", "There are none yet."));
    place.textContent = `${last} to ${after + 1} of ${total}`;
    [pager.hidden, newer.disabled, older.disabled] = [total <= PAGE_SIZE, page === 0, after === 0];
  }
  return [section("Trials", pager, body), show];
}

// A family's trials that count, or else those that do not, with `x` and `y` giving the value in a row.
function points(family, counts, x, y, style) {
  const rows = [...family.ids.keys()].filter((row) => family.counts[row] === counts);
  const marker = { size: rows.length > MANY_POINTS ? 4 : 8, ...style };
  const customdata = rows.map((row) => family.ids[row]), hovertemplate = "trial %{customdata}<br>%{x}, %{y}<extra></extra>";
  return { x: rows.map((row) => x[row]), y: rows.map((row) => y[row]), customdata, hovertemplate, mode: "markers", marker };
}

function scatter(families, x, y) {
  return families.flatMap((family, at) => [
    { ...points(family, true, x(family), y(family), { color: colour(at), opacity: 0.6 }), name: plain(family.name || "trials") },
    { ...points(family, false, x(family), y(family), { color: GREY, symbol: "x-thin-open" }), name: "outside the limits" },
  ]);
}

function convergence(families, objective, index) {
  const records = families.map(({ name, records }, at) => ({
    x: records[index].ids, y: records[index].values, name: "best so far", showlegend: !name,
    mode: "lines", line: { shape: "hv", color: colour(at) }, hoverinfo: "skip",
  }));
  const traces = [...scatter(families, ({ ids }) => ids, ({ values }) => values[index]), ...records];
  const few = families.every(({ ids }) => ids.every((id) => id <= 10));
  return [traces, { xaxis: axis("trial", few ? { dtick: 1 } : {}), yaxis: axis(objective.name) }];
}

function pareto(families, leaders, objectives, across, up) {
  const value = (index) => ({ trial }) => words.byName(trial.results).get(objectives[index].name);
  const front = {
    x: leaders.map(value(across)), y: leaders.map(value(up)), name: "Pareto front", mode: "markers", hoverinfo: "skip",
    marker: { symbol: "circle-open", size: 14, color: colour(1), line: { width: 2 } },
  };
  const traces = [...scatter(families, ({ values }) => values[across], ({ values }) => values[up]), front];
  return [traces, { xaxis: axis(words.goal(objectives[across])), yaxis: axis(words.goal(objectives[up])) }];
}

function bestShapes({ spec, families }) {
  return families
    .map(({ name, bestTrialId }, at) => ({ name, colour: colour(at), request: { campaign: spec.name, trialId: bestTrialId } }))
    .filter(({ name, request }) => request.trialId && words.familyOf(spec, name).shape)
    .slice(0, MOST_SHAPES);
}

// Returns the plots' grid, and a function that brings them up to date.
function charts() {
  const grid = h("div.grid"), frames = new Map();
  async function show(campaign, { families }, { leaders }) {
    const { objectives, name } = campaign.spec, wanted = new Map(), shapes = bestShapes(campaign);
    if (families.some(({ ids }) => ids.length)) {
      objectives.forEach((objective, at) => {
        wanted.set(`Convergence of ${objective.name}`, (plot) => draw(plot, ...convergence(families, objective, at)));
        objectives.slice(0, at).forEach((other, across) => {
          wanted.set(`Pareto front: ${other.name} and ${objective.name}`, (plot) => draw(plot, ...pareto(families, leaders, objectives, across, at)));
        });
      });
    }
    if (shapes.length) wanted.set("The best shape of each family", (plot) => drawOutlines(plot, shapes));
    const added = [...wanted.keys()].filter((title) => !frames.has(title));
    for (const title of added) frames.set(title, grid.appendChild(section(title, frame(title))).lastChild);
    for (const [title, plot] of frames) plot.parentNode.hidden = !wanted.has(title);
    await Promise.all([...wanted].map(([title, paint]) => paint(frames.get(title))));
    for (const title of added) {
      frames.get(title).on?.("plotly_click", ({ points: [{ customdata: id }] }) => id && location.assign(address("trial", { name, id })));
    }
  }
  return [grid, show];
}

export default async function campaign(root, visit) {
  const head = h("div"), standings = h("div"), [grid, showCharts] = charts(), [trials, showTrials] = trialPages();
  let look;
  look = await followCampaign(visit, async (campaign) => {
    const request = { campaign: visit.name };
    const [leading, measured] = await Promise.all([
      call("GetBest", { ...request, measuredOnly: true }), view("progress", request), showTrials(campaign),
    ]);
    if (!head.parentNode) root.append(head, grid, standings, trials);
    fill(head, summary(campaign, () => look?.()), best(campaign.spec, leading));
    fill(standings, families(campaign));
    await showCharts(campaign, measured, leading);
  });
}
