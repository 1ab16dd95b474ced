// An offer's options side by side: what is predicted of each, and what each would do.

import { call } from "./api.js";
import { section } from "./dom.js";
import { GREY, axis, colour, draw, drawOutlines, errorBars, frame, named, plain } from "./plots.js";
import * as words from "./words.js";

const MOST_COMPARED = 16; // parameters in one plot

// The options, and the best trial behind them.
function contenders({ options, best }) {
  const all = options.map((option, at) => ({ ...option, name: String(at), colour: colour(at) }));
  return best ? [{ ...best, name: "best", colour: GREY, dash: "dot" }, ...all] : all;
}

function predictions({ options, best }, result) {
  const traces = options.flatMap(({ prediction }, at) => {
    const { median, lower, upper, trueLower, trueUpper } = prediction.estimates.find(({ name }) => name === result);
    const bar = (low, high, thickness) => ({
      x: [median], y: [at], mode: "markers", hoverinfo: "x", marker: { size: 13, color: "#fff", line: { color: colour(at), width: 3 } },
      error_x: errorBars([median], [low], [high], { color: colour(at), thickness, width: 0 }),
    });
    return [bar(lower, upper, 1.5), bar(trueLower, trueUpper, 7)];
  });
  const record = best && words.byName(best.results).get(result);
  if (record !== undefined) {
    const line = { color: GREY, dash: "dot" }, y = [-0.5, options.length - 0.5];
    traces.unshift({ x: [record, record], y, mode: "lines+text", text: ["best", ""], textposition: "top center", cliponaxis: false, line, hoverinfo: "x" });
  }
  const yaxis = axis("", { ...named(options.map((_, at) => String(at))), range: [options.length - 0.5, -0.5], ticklabelstandoff: 6 });
  return [traces, { showlegend: false, xaxis: axis(`${result} (95%: thick true, thin measured)`), yaxis }];
}

// Each stage holds its value until the next begins.
function profile(offer, name, stages) {
  const traces = contenders(offer).map(({ name, colour, dash, parameters }) => {
    const values = words.byName(parameters), y = stages.map((stage) => values.get(stage.name));
    const x = [...y.keys(), y.length].map((at) => at + 0.5);
    return { x, y: [...y, y.at(-1)], name, mode: "lines", line: { shape: "hv", color: colour, dash, width: 2.5 }, hoverinfo: "name+y" };
  });
  const yaxis = axis(words.titled({ name, unit: stages[0].unit }), { type: stages[0].log ? "log" : "linear" });
  return [traces, { xaxis: axis("stage of time", { dtick: Math.ceil(stages.length / 12) }), yaxis }];
}

function placeInRange({ min, max, values, log }, value) {
  const ends = values.length ? [Math.min(...values), Math.max(...values)] : [min, max];
  const [low, high, at] = [...ends, value].map((each) => (log ? Math.log(each) : each));
  return (at - low) / (high - low || 1);
}

function positions(offer, numbers) {
  const traces = contenders(offer).map(({ name, colour, dash, parameters }, at, all) => {
    const values = words.byName(parameters), apart = (0.5 * at) / all.length - 0.25; // or equal values would hide each other
    return {
      x: numbers.map((parameter) => placeInRange(parameter, values.get(parameter.name))), y: numbers.map((_, row) => row + apart),
      text: numbers.map((parameter) => plain(`${parameter.name} ${words.show(values.get(parameter.name))}`)),
      name, mode: "markers", marker: { color: colour, size: 11, symbol: dash ? "diamond-open" : "circle" }, hoverinfo: "name+text",
    };
  });
  const xaxis = axis("", { tickvals: [0, 0.5, 1], ticktext: ["lowest", "middle", "highest"], range: [-0.05, 1.05] });
  return [traces, { xaxis, yaxis: axis("", { ...named(numbers.map(({ name }) => name)), range: [numbers.length - 0.5, -0.5] }) }];
}

async function outlines(plot, offer, shape) {
  const { shapes } = await call("ListShapeFamilies", {});
  const own = new Set(shapes.find(({ name }) => name === shape).parameters.map(({ name }) => name));
  const request = ({ parameters }) => ({ shape, parameters: parameters.filter(({ name }) => own.has(name)) });
  await drawOutlines(plot, contenders(offer).map((each) => ({ ...each, request: request(each) })));
}

// Adds the plots to `grid`.
export async function compare(grid, spec, offer) {
  const [{ family, prediction }] = offer.options, parameters = [...words.parametersOf(spec, family).values()];
  const shape = words.familyOf(spec, family)?.shape, plots = [];
  const add = (title, figure) => plots.push([title, (plot) => draw(plot, ...figure)]);
  for (const { name } of prediction?.estimates ?? []) add(`Predicted ${name}`, predictions(offer, name));
  for (const name of new Set(parameters.map((each) => each.profile).filter(Boolean))) {
    add(`${name} over time`, profile(offer, name, parameters.filter((each) => each.profile === name)));
  }
  const numbers = parameters.filter((each) => !each.profile && !each.choices.length).slice(0, MOST_COMPARED);
  if (shape) plots.push(["Shapes", (plot) => outlines(plot, offer, shape)]);
  else if (numbers.length > 1) add("Where the settings lie in their ranges", positions(offer, numbers));
  const frames = plots.map(([title]) => grid.appendChild(section(title, frame(title))).lastChild);
  await Promise.all(plots.map(([, paint], at) => paint(frames[at])));
}
