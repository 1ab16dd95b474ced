import { connect } from "leadline";

const client = connect(process.argv[2] ?? "localhost:7410");
const campaign = await client.create({
  name: "oven-js",
  parameters: [{ name: "heat", min: 30, max: 110 }],
  objectives: [{ name: "yield", goal: "maximize" }],
});
const [trial] = await campaign.suggest();
console.log("try", trial.parameters.heat);
await campaign.report(trial.id, { yield: 63.2 });
console.log("best", (await campaign.best()).results.yield);
client.close();
