// Plotly, loaded on first need, and the kinds of trace that several pages draw.

import { call } from "./api.js";
import { h } from "./dom.js";

const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#b0568f", "#b88100", "#3d9fd6", "#6a4fb3", "#7a5230"];
// The buttons are listed, so that none of Plotly's own can send a plot elsewhere.
const CONFIG = { responsive: true, displaylogo: false, showTips: false, modeBarButtons: [["zoom2d", "resetScale2d"]] };
export const GREY = "#77838e";
let library;

export const colour = (index) => COLOURS[index % COLOURS.length];
// Plotly reads tags, entities and templates in every label. All that a user wrote must pass through here.
export const plain = (text) => String(text).replace(/[&<>%]/g, (sign) => `&#${sign.charCodeAt(0)};`);
export const axis = (title, more) => ({ title: { text: plain(title), standoff: 8 }, automargin: true, zeroline: false, ...more });
// Names stand at 0, 1, 2, ..., or Plotly would take some for numbers or dates.
export const named = (names) => ({ tickvals: names.map((_, at) => at), ticktext: names.map(plain) });
export const frame = (description) => h("div.plot", { role: "figure", ariaLabel: description });

// A page that waits for the model calls this early, so that the two waits overlap.
export function load() {
  library ??= new Promise((onload, onerror) => document.head.append(h("script", { src: "plotly.js", onload, onerror })));
  library.catch(() => (library = undefined));
  return library;
}

export async function draw(element, traces, layout) {
  await load().catch(() => {
    throw new Error("The plots could not be loaded.");
  });
  if (!element.isConnected) return;
  const common = {
    margin: { l: 50, r: 15, t: 25, b: 45 },
    font: { family: "system-ui, sans-serif", size: 13, color: "#1b2733" },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hovermode: "closest",
    dragmode: false, // so that a finger scrolls the page
    uirevision: "kept", // a zoom outlasts new results
  };
  await Plotly.react(element, traces, { ...common, ...layout }, CONFIG);
}

// Plots listen to the window, so they stay in memory until they are purged.
export function release(parent) {
  for (const element of parent.querySelectorAll(".js-plotly-plot")) Plotly.purge(element);
}

export const errorBars = (middle, lower, upper, more) => ({
  array: upper.map((value, at) => value - middle[at]),
  arrayminus: lower.map((value, at) => middle[at] - value),
  ...more,
});

// `shapes` are {name, colour, request}, each with a request for GetOutline.
export async function drawOutlines(element, shapes) {
  const built = await Promise.all(shapes.map(({ request }) => call("GetOutline", request)));
  const traces = built.flatMap(({ outline }, at) => {
    if (!outline) return [];
    const { name, colour, dash } = shapes[at], [x, y] = [outline.x, outline.y].map((each) => [...each, each[0]]);
    return { x, y, name: plain(name), mode: "lines", line: { color: colour, dash }, hoverinfo: "name" };
  });
  await draw(element, traces, { xaxis: axis("x (upstream is left)"), yaxis: axis("y", { scaleanchor: "x" }) });
}
