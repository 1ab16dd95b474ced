// Calls to the server. Errors carry the server's message and its status, such as "NOT_FOUND".

const POLL_MILLISECONDS = 1000;
const unanswered = new Map(); // a write's request id, kept so that a second try has no second effect

async function post(path, request) {
  let response;
  try {
    const headers = { "Content-Type": "application/json" };
    response = await fetch(path, { method: "POST", headers, body: JSON.stringify(request) });
  } catch {
    throw Object.assign(new Error("The server does not answer. Try again when it is back."), { status: "UNAVAILABLE" });
  }
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error.message), { status: answer.error.status });
  return answer;
}

export const call = (method, request) => post(`v1/${method}`, request);
export const view = (name, request) => post(`views/${name}`, request);
export const getCampaign = async (campaign) => (await call("GetCampaign", { campaign })).campaign;

export async function write(method, request) {
  const key = method + JSON.stringify(request);
  if (!unanswered.has(key)) unanswered.set(key, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const answer = await call(method, { ...request, requestId: unanswered.get(key) });
  unanswered.delete(key);
  return answer;
}

// Draws `read()` now, and again whenever it differs, until the page is left. Returns a function that looks at once.
export async function follow(signal, read, draw) {
  const outage = document.getElementById("outage");
  let shown, turn = Promise.resolve();
  async function compare() {
    const now = await read(), text = JSON.stringify(now);
    if (text !== shown && !signal.aborted) await draw(now);
    shown = text;
  }
  const look = () => (turn = turn.then(compare).then(() => "", (error) => error.message).then((problem) => {
    if (!signal.aborted) outage.textContent = problem;
  }));
  async function poll() {
    if (signal.aborted) return;
    if (!document.hidden) await look();
    setTimeout(poll, POLL_MILLISECONDS);
  }
  await compare();
  setTimeout(poll, POLL_MILLISECONDS);
  return look;
}

// Calls `draw` with the campaign, now and after each change to it.
export function followCampaign({ name, signal }, draw) {
  const read = () => Promise.all([getCampaign(name), view("pulse", { campaign: name })]);
  return follow(signal, read, ([campaign]) => draw(campaign));
}
