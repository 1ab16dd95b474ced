// The choice between an offer's options, and the choices that were made before.

import { call, followCampaign, write } from "../api.js";
import { compare } from "../comparison.js";
import { facts, field, fill, form, h, link, section, table, wideField } from "../dom.js";
import { settingFields } from "../forms.js";
import { colour, release } from "../plots.js";
import * as words from "../words.js";

const PAGE_SIZE = 50;
const MOST_EARLIER = 20;

function settingTable(spec, option, hasBest, label) {
  const differences = new Map(option.differences.map((each) => [each.parameter, each]));
  function change({ name }) {
    const difference = differences.get(name);
    if (!difference) return h("span.faint", "same");
    const [best, offered] = [difference.best, difference.offered].map(words.valueOf);
    return typeof best === "string" ? `was ${best}` : `${offered > best ? "▲" : "▼"}\u00a0${words.number(Math.abs(offered - best), 3)}`;
  }
  const rows = words.setting(spec, option.family, option.parameters, 4);
  if (hasBest) rows.forEach((row, at) => row.push(change(option.parameters[at])));
  return table(label, ["Parameter", "Value", ...(hasBest ? ["From best"] : [])], rows);
}

function optionCard(spec, offer, index, choose) {
  const option = offer.options[index], estimates = option.prediction?.estimates ?? [], title = `Option ${index}`;
  const predicted = estimates.map(({ name, median, trueLower, trueUpper }) =>
    [`${name} (95% interval)`, `${words.number(median, 4)} (${words.number(trueLower, 3)} to ${words.number(trueUpper, 3)})`]);
  const card = h("section.option",
    h("h2", title, index === 0 && offer.options.some(({ utility }) => utility !== 1) && h("span.faint", " · the model's pick")),
    estimates.length ? facts([...predicted, ["Utility", words.percent(option.utility)]]) : h("p.faint", "There is no prediction yet."),
    settingTable(spec, option, Boolean(offer.best), title),
    form(() => choose({ index }), h("button.primary", `Choose ${index}`)));
  card.style.setProperty("--colour", colour(index));
  return card;
}

function ownSetting(spec, offer, choose) {
  const fields = settingFields(spec, offer.options[0]);
  return h("section", h("details", h("summary", "Or enter a setting of your own"),
    form(() => choose(fields.read()), fields.element, h("button.primary", "Choose this setting"))));
}

function earlier(name, offers) {
  const rows = offers.filter((offer) => offer.trialId).slice(-MOST_EARLIER).reverse().map((offer) => [
    offer.id,
    offer.chosenIndex === undefined ? "own setting" : String(offer.chosenIndex),
    link(offer.trialId, "trial", { name, id: offer.trialId }),
    offer.timedOut ? "nobody, in time" : offer.chooser,
    offer.reason,
    words.time(offer.endTime),
  ]);
  const headings = ["Offer", "Choice", "Trial", "Who", "Why", "When"];
  return rows.length > 0 && section("Latest choices", table("Latest choices", headings, rows));
}

// Returns a function that gives every offer. Only the last can change, so it reads from the last page on.
function offersOf(campaign) {
  const known = new Map();
  let pageToken = "";
  return async () => {
    for (;;) {
      const { offers, nextPageToken } = await call("ListOffers", { campaign, pageSize: PAGE_SIZE, pageToken });
      for (const offer of offers) known.set(offer.id, offer);
      if (!nextPageToken) return [...known.values()];
      pageToken = nextPageToken;
    }
  };
}

function standing(campaign, offer) {
  if (campaign.state !== "CAMPAIGN_STATE_ACTIVE") return `The campaign is ${words.state(campaign.state)}. ${campaign.reason}`;
  if (!offer) return campaign.spec.expert && campaign.spec.simulator ? "The next offer will appear here." : "No offer is open.";
  return `Offer ${offer.id}: choose what to run next. Utility is how much the model expects to gain, relative to option 0.` +
    (offer.expireTime && ` If nobody chooses by ${words.time(offer.expireTime)}, option 0 is run.`);
}

export default async function choose(root, visit) {
  const { name } = visit, readOffers = offersOf(name), body = h("div"), past = h("div");
  const lead = h("p", { role: "status" }), stale = h("p.warning", { role: "status" }), news = h("p.done", { role: "status", tabIndex: -1 });
  const who = h("input", { maxLength: 100, value: localStorage.chooser ?? "" }), why = h("input", { maxLength: 2000 });
  const ask = h("button"), asking = form(async () => {
    await write("OfferAlternatives", { campaign: name });
    news.textContent = refusal.textContent = "";
    await look?.();
  }, ask);
  const refusal = h("p.warning", { role: "alert", tabIndex: -1 });
  let look, shownId;

  async function take(spec, offer, choice) {
    const request = { campaign: name, offerId: offer.id, chooser: who.value, reason: why.value, ...choice };
    news.textContent = refusal.textContent = "";
    try {
      const { trial } = await write("ChooseAlternative", request);
      [localStorage.chooser, why.value] = [who.value, ""];
      await look?.();
      const next = spec.simulator ? link("Follow it", "trial", { name, id: trial.id }) : link("Enter its results", "results", { name });
      fill(news, `Your choice is trial ${trial.id}. `, next);
      news.focus();
    } catch (error) {
      if (error.status !== "FAILED_PRECONDITION") throw error;
      // Someone else may have chosen first, and then the form that would show this is about to go.
      refusal.textContent = `Your choice was not taken: ${error.message}`;
      refusal.focus();
    }
  }

  look = await followCampaign(visit, async (campaign) => {
    const offers = await readOffers(), offer = offers.find(({ state }) => state === "OFFER_STATE_OPEN"), { spec } = campaign;
    if (!body.parentNode) root.append(news, refusal, h("div.row", lead, asking), stale, body, past);
    lead.textContent = standing(campaign, offer);
    stale.textContent = offer?.stale ? `This offer is stale: ${offer.staleReason}. Choose from it anyway, or ask for new alternatives.` : "";
    ask.textContent = offer ? "New alternatives" : "Offer alternatives";
    asking.hidden = campaign.state !== "CAMPAIGN_STATE_ACTIVE";
    fill(past, earlier(name, offers));
    if (offer?.id === shownId) return;
    release(body);
    fill(body);
    if (offer) {
      const plots = h("div.grid"), chosen = (choice) => take(spec, offer, choice);
      fill(body, plots,
        h("section", h("div.row", field("Your name", who), wideField("Why (recorded with your choice)", why))),
        h("div.grid.options", offer.options.map((_, at) => optionCard(spec, offer, at, chosen))),
        ownSetting(spec, offer, chosen));
      await compare(plots, spec, offer);
    }
    shownId = offer?.id;
  });
}
