// Does what each line of its input says with the installed package. drivers.py has the protocol.
import { createInterface } from "node:readline";
import { create, type DescMethod, fromBinary, toBinary } from "@bufbuild/protobuf";
import { Client as Channel, credentials } from "@grpc/grpc-js";
import { type Campaign, type Client, connect, LeadlineError, type Option, type Trial } from "leadline";
import { CoordinatorService } from "leadline/v1/coordinator";

let client: Client;
let campaign: Campaign;
let channel: Channel | undefined;

const plain = ({ id, state, parameters, results, labels, reason }: Trial) => ({ id, state, parameters, results, labels, reason });
const plainOption = ({ parameters, prediction }: Option) => ({
  parameters,
  means: Object.fromEntries(Object.entries(prediction).map(([name, { mean }]) => [name, mean])),
});

function bare(method: DescMethod, request: object) {
  channel ??= new Channel(client.address, credentials.createInsecure(), { "grpc.enable_retries": 0, "grpc.enable_channelz": 0 });
  const write = (given: object) => Buffer.from(toBinary(method.input, create(method.input, given as never)));
  const read = (bytes: Buffer) => fromBinary(method.output, bytes);
  return new Promise((resolve, reject) =>
    channel!.makeUnaryRequest(`/${method.parent.typeName}/${method.name}`, write, read, request, (failure, answer) =>
      failure ? reject(failure) : resolve(answer),
    ),
  );
}

async function seconds(call: () => Promise<unknown>) {
  const began = performance.now();
  await call();
  return (performance.now() - began) / 1000;
}

const steps: Record<string, (given: any) => Promise<unknown>> = {
  connect: async ({ address, ...options }) => (client = connect(address, options)).address,
  create: async ({ spec }) => (campaign = await client.create(spec)).name,
  open: async ({ name }) => (campaign = await client.campaign(name)).name,
  suggest: async ({ count, labels, request_id }) => {
    const trials = await campaign.suggest(count, { labels, requestId: request_id });
    return { trials: trials.map(plain), shortfall: trials.shortfall };
  },
  report: async ({ id, results }) => plain(await campaign.report(id, results)),
  fail: async ({ id, reason }) => plain(await campaign.fail(id, reason)),
  alternatives: async ({ count }) => {
    const { id, options } = await campaign.alternatives(count);
    return { id, options: options.map(plainOption) };
  },
  choose: async ({ id, index }) => plain(await campaign.choose(id, index)),
  trials: async () => (await campaign.trials()).map(plain),
  best: async () => plain((await campaign.best())!),
  first_event: async () => {
    for await (const { event } of client.stream("watchEvents", { campaign: campaign.name })) return event!.kind;
  },
  // Seconds for one call, through the client or through its bare stub.
  time: async ({ call, through, request_id }) => {
    if (through === "client") return seconds(() => (call === "report" ? campaign.report(1, { y: 1 }) : campaign.trials()));
    const { reportTrials, listTrials } = CoordinatorService.method;
    const reports = [{ trialId: 1, results: [{ name: "y", value: 1 }] }];
    if (call === "report") return seconds(() => bare(reportTrials, { campaign: campaign.name, reports, requestId: request_id }));
    return seconds(() => bare(listTrials, { campaign: campaign.name, pageSize: 1000 }));
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { step, ...given } = JSON.parse(line);
  try {
    console.log(JSON.stringify({ answer: await steps[step](given) }));
  } catch (error) {
    if (!(error instanceof LeadlineError)) throw error;
    console.log(JSON.stringify({ kind: error.constructor.name, field: error.field, message: error.message }));
  }
}
