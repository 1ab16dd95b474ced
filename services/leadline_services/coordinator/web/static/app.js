// Shows the page that the address names, as in #/trial?name=coupling&id=3.

import { fill, h, link } from "./dom.js";
import campaign from "./pages/campaign.js";
import campaigns from "./pages/campaigns.js";
import choose from "./pages/choose.js";
import model from "./pages/model.js";
import results from "./pages/results.js";
import trial from "./pages/trial.js";
import { release } from "./plots.js";

const PAGES = new Map(Object.entries({ campaign, choose, model, results, trial }));
const TABS = { campaign: "Overview", model: "Model", results: "Enter results", choose: "Choose" };
const main = document.querySelector("main");
let visit;

async function open() {
  const url = new URL(location.hash.slice(1), location.origin), page = url.pathname.slice(1);
  const name = PAGES.has(page) ? url.searchParams.get("name") : null, root = h("div");
  visit?.abort();
  visit = new AbortController();
  document.title = name ? `${name} · ${TABS[page] ?? "Trial"} · Leadline` : "Leadline";
  document.getElementById("outage").textContent = "";
  const tab = ([to, text]) => Object.assign(link(text, to, { name }), { ariaCurrent: to === page ? "page" : null });
  fill(document.querySelector("nav"), name && Object.entries(TABS).map(tab));
  release(main);
  main.replaceChildren(h("h1", name ?? "Campaigns"), root);
  try {
    await (name ? PAGES.get(page) : campaigns)(root, { name, query: url.searchParams, signal: visit.signal });
  } catch (error) {
    root.prepend(h("p.error", { role: "alert" }, error.message));
  }
}

addEventListener("hashchange", () => {
  open();
  main.focus();
  scrollTo(0, 0);
});
open();
