// Every campaign, newest first.

import { call, follow } from "../api.js";
import { badge, fill, h, link, table } from "../dom.js";
import { goal, progress, state, time } from "../words.js";

async function everyCampaign() {
  const all = [];
  let pageToken = "";
  do {
    const page = await call("ListCampaigns", { pageSize: 1000, pageToken });
    all.push(...page.campaigns);
    pageToken = page.nextPageToken;
  } while (pageToken);
  return all.reverse();
}

const row = (campaign) => [
  link(campaign.spec.name, "campaign", { name: campaign.spec.name }),
  [badge(state(campaign.state)), h("div.faint", campaign.reason)],
  campaign.spec.objectives.map(goal).join(", "),
  progress(campaign),
  campaign.pending,
  time(campaign.createTime),
];

export default function campaigns(root, { signal }) {
  const headings = ["Campaign", "State", "Goal", "Progress", "Pending", "Created"];
  const none = h("p", "There are no campaigns yet. Make one with ", h("code", "leadline create FILE"), ".");
  return follow(signal, everyCampaign, (all) =>
    fill(root, h("section", all.length ? table("Campaigns", headings, all.map(row)) : none)),
  );
}
