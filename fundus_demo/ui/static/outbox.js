// Decisions on their way to the server. Each names its picture and what its maker saw, is sent in order, and waits in
// the browser's storage until it is answered, so that no reload, closed tab or slow link can lose or misplace it.
import { announce, ask, beforeDownloads, kept, randomName, Refusal, say, token } from "./desk.js";

const PREFIX = `fundus-demo unsent ${token} `;
const queue = Object.keys(kept)
  .filter((slot) => slot.startsWith(PREFIX))
  .sort()
  .map((slot) => JSON.parse(kept[slot]));
const answers = new Map(); // by picture, the last answer and when it came
let sending = false;
let made = 0;

const waitingFor = (key) => queue.filter((entry) => entry.key === key);
const store = (entry) => (kept[entry.slot] = JSON.stringify(entry));

/** The changes to a picture that are not yet saved, or null. */
export const unsaved = (key) => (waitingFor(key).length ? Object.assign({}, ...waitingFor(key).map(({ change }) => change)) : null);

/** Whether a decision about this picture was saved after `time`, which makes anything asked for before that stale. */
export const savedSince = (key, time) => answers.get(key) > time;

export function decide({ id, name, key, seen }, change) {
  const last = waitingFor(key).at(-1);
  if (last && last !== queue[0] && change.outlines && last.change.outlines) {
    last.change = change;
    return store(last);
  }
  const slot = `${PREFIX}${Date.now()} ${String(made++).padStart(9, "0")} ${randomName()}`;
  queue.push({ slot, id, name, key, seen: { ...(last?.seen ?? seen) }, change });
  store(queue.at(-1));
  start();
}

function start() {
  if (sending || !queue.length) return;
  sending = true;
  beforeDownloads(sendAll());
}

async function sendAll() {
  try {
    while (queue.length) await sendFirst();
  } finally {
    sending = false;
  }
}

async function sendFirst() {
  const { slot, id, name, key, seen, change } = queue[0];
  let view, refused;
  try {
    view = await ask("photograph", { id }, "PATCH", { key, seen, change });
    // What was decided next builds on this decision, but not on anything that someone else did meanwhile.
    for (const later of waitingFor(key).slice(1)) {
      for (const field in view.seen) {
        if (field in change || later.seen[field] === view.was[field]) later.seen[field] = view.seen[field];
      }
      store(later);
    }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    refused = change;
    say(`Not saved for ${name}: ${error.message}`);
  }
  queue.shift();
  delete kept[slot];
  answers.set(key, performance.now());
  announce({ key }, { view, refused });
}

start();
