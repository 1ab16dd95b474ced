// What the model believes: how far to trust it, what matters, and its predictions along one parameter or two.

import { call, followCampaign } from "../api.js";
import { field, fill, h, section, select, table } from "../dom.js";
import { GREY, axis, colour, draw, errorBars, frame, load, named, release } from "../plots.js";
import * as words from "../words.js";

const MOST_SHOWN = 12; // parameters, the most important first

const estimatesOf = (predictions, result) => predictions.map(({ estimates }) => estimates.find(({ name }) => name === result));

// Where a slice's values stand, and its axis.
function along(parameter, slice) {
  const values = slice.values.map(words.valueOf), title = words.titled(parameter);
  if (!parameter.choices.length) return [values, axis(title, { type: parameter.log ? "log" : "linear" })];
  return [[...values.keys()], axis(title, named(values))];
}

function importance({ importances }) {
  const shown = importances.slice(0, MOST_SHOWN);
  const bars = { type: "bar", orientation: "h", x: shown.map(({ share }) => share), marker: { color: colour(0) }, hoverinfo: "x" };
  const yaxis = axis("", { ...named(shown.map(({ parameter }) => parameter)), autorange: "reversed", ticklabelstandoff: 6 });
  return [[bars], { xaxis: axis("share of the effect", { tickformat: ".0%" }), yaxis }];
}

function agreement({ measured, predicted, lower, upper }) {
  const ends = [Math.min(...measured), Math.max(...measured)];
  const error_y = errorBars(predicted, lower, upper, { width: 0, thickness: 1, color: "#0072b255" });
  const traces = [
    { x: ends, y: ends, mode: "lines", line: { color: GREY, dash: "dot" }, hoverinfo: "skip" },
    { x: measured, y: predicted, error_y, mode: "markers", marker: { color: colour(0) }, hoverinfo: "x+y" },
  ];
  return [traces, { showlegend: false, xaxis: axis("measured"), yaxis: axis("predicted from the others") }];
}

function cut(parameter, slice, result, range) {
  const [x, xaxis] = along(parameter, slice), estimates = estimatesOf(slice.predictions, result);
  const [y, lower, upper] = ["median", "trueLower", "trueUpper"].map((key) => estimates.map((each) => each[key]));
  const edge = { x, mode: "lines", line: { width: 0 }, hoverinfo: "skip" }, middle = { x, y, hoverinfo: "x+y" };
  const traces = parameter.choices.length
    ? [{ ...middle, mode: "markers", marker: { color: colour(0), size: 9 }, error_y: errorBars(y, lower, upper) }]
    : [{ ...edge, y: lower }, { ...edge, y: upper, fill: "tonexty", fillcolor: "#0072b22e" }, { ...middle, mode: "lines", line: { color: colour(0) } }];
  const barred = y.map((value, at) => (slice.allowed[at] ? null : value));
  traces.push({ x, y: barred, mode: "markers", marker: { symbol: "x", color: GREY }, hoverinfo: "skip" });
  return [traces, { showlegend: false, xaxis, yaxis: axis(result, { range: [...range] }) }];
}

// Predictions over two parameters: the median, and the width of its interval.
async function maps(request, parameters, names, result) {
  const { through, slices } = await call("GetSlices", { ...request, along: names });
  const [across, up] = slices, others = through.filter(({ name }) => !names.includes(name));
  const settings = up.values.flatMap((y) => across.values.map((x) => ({ parameters: [...others, x, y] })));
  const estimates = estimatesOf((await call("Predict", { ...request, settings })).predictions, result);
  const map = (value, colorscale, reversescale) => {
    const [[x, xaxis], [y, yaxis]] = slices.map((slice) => along(parameters.get(slice.parameter), slice));
    const z = y.map((_, row) => estimates.slice(row * x.length, (row + 1) * x.length).map(value));
    return [[{ type: "heatmap", x, y, z, colorscale, reversescale, hoverinfo: "x+y+z", colorbar: { thickness: 14 } }], { xaxis, yaxis }];
  };
  return [map((each) => each.median, "Viridis", false), map((each) => each.trueUpper - each.trueLower, "Blues", true)];
}

function physics({ equations, constants }) {
  const verdict = (contradicted) => (contradicted ? "contradicted" : "kept");
  return section("Physics",
    equations.filter(({ contradicted }) => contradicted).map(({ text }) =>
      h("p.error", { role: "alert" }, `The data contradict ${text}, so the model does without it.`)),
    constants.length > 0 && table("Constants", ["Constant", "Value", "95% interval"], constants.map(({ name, value, lower, upper }) =>
      [name, words.number(value, 4), `${words.number(lower, 4)} to ${words.number(upper, 4)}`])),
    table("Equations", ["Equation", "Residual", "Verdict"], equations.map(({ text, residual, contradicted }) =>
      [text, words.show(residual, 3), verdict(contradicted)])));
}

function transfer({ name, method, directions, sources, setAside }) {
  const latent = directions.length > 0 ? `, in ${words.count(directions.length, "dimension")}` : "";
  return section(`Transfer: ${name}`,
    h("p", `Learnt from ${words.count(sources.length, "source")} by ${method}${latent}.`,
      setAside && " None of them helps, so they are set aside and the default model is used."),
    directions.length > 0 && table(`Directions of ${name}`, ["Direction", "Share", "Inputs"], directions.map(({ share, loadings }, at) =>
      [String(at + 1), words.percent(share), loadings.map(({ parameter, weight }) => `${parameter} ${weight.toFixed(2)}`).join(", ")])),
    table(`Sources of ${name}`, ["Source", "Rows", "Weight", "Agreement"], sources.map((source) =>
      [source.name, String(source.rows), source.weight.toFixed(2), source.agreement?.toFixed(2) ?? ""])));
}

// Keeps the choice if it is still on offer.
function offer(control, options, otherwise = options[0]) {
  const chosen = options.includes(control.value) ? control.value : otherwise;
  control.replaceChildren(...select(options).children);
  control.value = chosen;
  control.parentNode.hidden = options.length < 2;
}

export default async function model(root, visit) {
  const [family, result, across, up] = Array.from({ length: 4 }, () => select([], { onchange: () => show() }));
  const status = h("p.faint", { role: "status" }), trust = h("p.faint"), centre = h("p.faint"), cuts = h("div.grid.small");
  const [shares, fit, median, doubt] = ["Importance", "Predicted against measured", "Predicted map", "Uncertainty map"].map(frame);
  const mapped = section("Maps", h("div.row", field("Across", across), field("Up", up)),
    h("p.faint", "The other parameters stay as in the slices. Constraints are not drawn."),
    h("div.grid", section("Prediction", median), section("Uncertainty: width of the 95% interval", doubt)));
  const findings = h("div");
  const body = h("div", { hidden: true },
    h("div.grid", section("Importance", shares), section("How far to trust the model", fit, trust)),
    section("Slices", centre, cuts), mapped);
  const pickers = h("div.row", { hidden: true }, field("Family", family), field("Result", result));
  let spec, turn = Promise.resolve();
  root.append(pickers, status, findings, body);
  load();

  async function paint() {
    status.textContent = "Asking the model…";
    const assessed = await call("AssessModel", { campaign: visit.name, family: family.value });
    offer(family, spec.families.map(({ name }) => name), assessed.family);
    fill(findings, assessed.findings?.physics && physics(assessed.findings.physics), assessed.findings?.transfer.map(transfer));
    offer(result, assessed.assessments.map(({ name }) => name));
    if (assessed.assessments.length === 0) {
      [pickers.hidden, body.hidden] = [false, true];
      status.textContent = "The rest of the model shows once there are 2 results.";
      return;
    }
    const request = { campaign: visit.name, family: assessed.family }, parameters = words.parametersOf(spec, assessed.family);
    const assessment = assessed.assessments.find(({ name }) => name === result.value), shown = assessment.name;
    const ranked = assessment.importances.map(({ parameter }) => parameter);
    pickers.hidden = body.hidden = false;
    trust.textContent = `Its typical error is ${words.number(assessment.error, 3)}, against ${words.number(assessment.baselineError, 3)} ` +
      `for guessing the mean. ${words.percent(assessment.coverage)} of the measurements lie in their 95% intervals.`;
    const [{ through, slices }] = await Promise.all([
      call("GetSlices", { ...request, along: ranked.slice(0, MOST_SHOWN) }),
      draw(shares, ...importance(assessment)), draw(fit, ...agreement(assessment)),
    ]);
    const estimates = estimatesOf(slices.flatMap(({ predictions }) => predictions), shown);
    const low = Math.min(...estimates.map((each) => each.trueLower)), high = Math.max(...estimates.map((each) => each.trueUpper));
    const range = [low - (high - low) / 20, high + (high - low) / 20]; // one scale, so that slices can be compared
    centre.textContent = `One parameter varies while the others stay at the best trial: ${words.pairs(through).map((pair) => pair.join(" ")).join(", ")}. ` +
      "Bands and bars hold the true value with 95% probability; crosses break a constraint.";
    if (cuts.children.length !== slices.length) {
      release(cuts);
      fill(cuts, slices.map(() => frame("")));
    }
    for (const [at, slice] of slices.entries()) {
      cuts.children[at].ariaLabel = `${shown} along ${slice.parameter}`;
      await draw(cuts.children[at], ...cut(parameters.get(slice.parameter), slice, shown, range));
    }
    mapped.hidden = ranked.length < 2;
    if (!mapped.hidden) {
      offer(across, ranked);
      offer(up, ranked.filter((name) => name !== across.value));
      const drawn = await maps(request, parameters, [across.value, up.value], shown);
      await Promise.all([draw(median, ...drawn[0]), draw(doubt, ...drawn[1])]);
    }
    status.textContent = `The model of ${shown}, from ${words.count(assessment.measured.length, "measurement")}.`;
  }

  const show = () => (turn = turn.then(paint).catch((error) => {
    body.hidden = true;
    fill(findings);
    status.textContent = error.message;
  }));
  await followCampaign(visit, (campaign) => ((spec = campaign.spec), show()));
}
