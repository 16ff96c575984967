// <fundus-desk>: the page's line to the server. Actions wait in the browser's storage and are sent in order until they
// are answered, so that no reload, closed tab or slow link can lose one. Each names what its maker saw.
// parts.py joins this folder's scripts in the order of their names, so they share one scope.
const RETRY_MILLISECONDS = 1000;
const PULSE_MILLISECONDS = 15_000;

const pause = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
const randomName = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
/** `then` is given the element that matches the selector, and the event. */
const on = (root, name, selector, then) =>
  root.addEventListener(name, (event) => event.target.closest(selector) && then(event.target.closest(selector), event));
/** Ids start again in a new study, so a photograph is its id and its content together. */
const same = (a, b) => Boolean(a && b) && a.id === b.id && a.key === b.key;

/** A browser may refuse storage, or run out of it. The page then remembers only while it is open. */
let kept = {};
try {
  kept = localStorage;
} catch {}

function keep(name, value) {
  try {
    kept[name] = JSON.stringify(value);
  } catch {}
}

const recall = (name) => JSON.parse(kept[name] ?? "null");
const lastTab = recall("fundus tab");
const notices = document.body.appendChild(element("div", { id: "notices", role: "alert" }));

/** A notice stays until it is clicked or, unless it is `lasting`, for a few seconds. */
function say(message, lasting = false) {
  const notice = [...notices.children].find((old) => old.textContent === message) ?? element("button");
  notices.append(Object.assign(notice, { textContent: message, onclick: () => notice.remove() }));
  if (!lasting) setTimeout(() => notice.remove(), 6000);
  return notice;
}

/** @type {Gradio} */
let desk;
const { promise: arrived, resolve: arrive } = Promise.withResolvers();
const seat = () => desk.props.value;
const knock = () => desk.trigger("submit", { visitor: recall("fundus visitor") });

/** Every call may be repeated without harm, so one that got no reply is made until it does. */
async function ask(name, data = {}) {
  await arrived;
  for (let offline; ; await pause(RETRY_MILLISECONDS)) {
    const reply = await desk.server.answer({ name, data, ticket: seat().ticket });
    if (reply) offline?.remove();
    else offline = say(seat().offline, true);
    if (reply?.expired) knock();
    else if (reply) return reply;
  }
}

/** Each is told of "files" coming or going, of a "decision", and now and then of "time" having passed. */
const listeners = [];
const otherTabs = new BroadcastChannel("fundus-demo");
const hear = (what) => listeners.map((listener) => listener(what));
const announce = (what) => otherTabs.postMessage(what) ?? void hear(what);
otherTabs.onmessage = ({ data }) => hear(data);

const outbox = [];
let sending = Promise.resolve();
const unsent = (key) => outbox.some(({ subject }) => subject.key === key);

/** @param {Subject} subject */
function act(name, subject, change) {
  const action = `${Date.now()} ${String(outbox.length).padStart(4, "0")} ${randomName()}`;
  send(`${seat().outbox} ${action}`, { name, action, subject, change });
  hear("decision");
}

function send(slot, { name, ...sent }) {
  keep(slot, { name, ...sent });
  outbox.push(sent);
  sending = sending.then(async () => {
    const { refused } = await ask(name, sent);
    if (refused) say(`${sent.subject.name}: ${refused}`, true);
    delete kept[slot];
    outbox.shift();
    announce("decision");
  });
}

/** Gives the ticket that Gradio's own events send along, once the server has all that was decided. */
async function allSent() {
  await arrived;
  while (outbox.length) await sending;
  return seat().ticket;
}

/** The server asks first if somebody's work would go. */
async function remove(what) {
  await allSent();
  const { answer: question } = await ask("remove", what);
  if (question && !confirm(question)) return;
  if (question) await ask("remove", { ...what, sure: true });
  notices.replaceChildren();
  announce("files");
}

/** Fetched whole, for the server to delete. Gradio's `url` is wrong when it is mounted behind a proxy. */
async function save({ path, orig_name }) {
  const response = await fetch(`gradio_api/file=${encodeURI(path)}`).catch(() => null);
  if (!response?.ok) return say("The download did not arrive. Try again.");
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: orig_name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  ask("fetched", { path });
}

class Desk extends HTMLElement {
  /** @param {Gradio} gradio */
  async connect(gradio) {
    desk = gradio;
    keep("fundus visitor", recall("fundus visitor") ?? randomName());
    const given = new Promise((resolve) => gradio.watch("value", () => resolve(true)));
    do knock();
    while (!(await Promise.race([given, pause(RETRY_MILLISECONDS)])));
    for (const slot of Object.keys(kept).sort()) if (slot.startsWith(`${seat().outbox} `)) send(slot, recall(slot));
    arrive(true);
    const pulse = () => ask("here").then(() => document.hidden || hear("time"));
    document.addEventListener("visibilitychange", pulse);
    for (;;) await pause(PULSE_MILLISECONDS).then(pulse);
  }
}

customElements.define("fundus-desk", Desk);
