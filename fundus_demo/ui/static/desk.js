// The browser's line to its desk on the server: requests that outlast a break in the network, and news of changes.
const RETRY_MILLISECONDS = 1000;
const PULSE_MILLISECONDS = 15_000;
const MESSAGE_MILLISECONDS = 12_000;
const UNREACHABLE = [502, 503, 504]; // what a proxy answers for a server that is restarting

export const settings = JSON.parse(document.querySelector("meta[name=fundus-demo]").content);
export const randomName = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

/** What outlives a reload. A page in another site's frame may be refused storage, and then lasts as long as its tab. */
export const kept = (() => {
  try {
    return localStorage;
  } catch {
    return {};
  }
})();
export const token = settings.token ?? (kept["fundus-demo desk"] ??= randomName());

export class Refusal extends Error {}

export const element = (tag, properties = {}, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};

const notices = element("div", { id: "notices" });
const offline = element("p", { role: "status", textContent: "No connection. Your work is kept, and is sent when it returns." });
document.body.append(notices);

export function say(message) {
  for (const old of [...notices.children]) if (old.textContent === message) old.remove();
  const notice = element("p", { role: "alert", textContent: message, onclick: () => notice.remove() });
  notices.append(notice);
  setTimeout(() => notice.remove(), MESSAGE_MILLISECONDS);
}

// A refusal that nobody handles is a message for the user.
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  say(event.reason.message);
});

/** Every request may be repeated without harm, so one that got no answer is sent until it does. */
async function send(path, query, method, body, read) {
  const url = new URL(`../../desk/${token}/${path}`, import.meta.url);
  url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  const json = body && !(body instanceof ArrayBuffer);
  const request = { method, cache: "no-store", body: json ? JSON.stringify(body) : body };
  if (json) request.headers = { "Content-Type": "application/json" };
  for (;;) {
    try {
      const response = await fetch(url, request);
      if (!UNREACHABLE.includes(response.status)) {
        offline.remove();
        if (response.ok) return await read(response);
        const { message } = await response.json().catch(() => ({}));
        throw Object.assign(new Refusal(message ?? `The server failed (${response.status}).`), { status: response.status });
      }
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
    }
    notices.append(offline);
    await new Promise((wake) => setTimeout(wake, RETRY_MILLISECONDS));
  }
}

export const ask = (path, query = {}, method = "GET", body = undefined) =>
  send(path, query, method, body, (response) => response.json());

const unsent = new Set();

/** Downloads wait for this work, so that none is older than the page. */
export function beforeDownloads(work) {
  unsent.add(work);
  return work.finally(() => unsent.delete(work));
}

export async function allSent() {
  while (unsent.size) await Promise.allSettled(unsent);
}

export async function download(path, query = {}) {
  await allSent();
  await send(path, query, "GET", undefined, async (response) => {
    const href = URL.createObjectURL(await response.blob());
    const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}

/** Shows that a button's work is under way, and keeps it from being started twice. */
export async function busy(button, work) {
  if (button.ariaBusy) return;
  button.ariaBusy = "true";
  try {
    await work();
  } finally {
    button.ariaBusy = null;
  }
}

const news = new EventTarget();
const otherTabs = new BroadcastChannel(token);
const hear = (detail) => news.dispatchEvent(new CustomEvent("change", { detail }));
otherTabs.onmessage = ({ data }) => hear(data);

/** `what` is {key} for a decision about a picture, {place} for a tab's files, or {} for everything. */
export function announce(what, here = {}) {
  otherTabs.postMessage(what);
  hear({ ...what, ...here });
}

export const onChange = (listener) => news.addEventListener("change", ({ detail }) => listener(detail));

/** For what other people may have changed: now and then, and on coming back to the page. */
export const onPulse = (listener) => news.addEventListener("pulse", () => listener());

async function pulse() {
  await ask("here");
  if (!document.hidden) news.dispatchEvent(new Event("pulse"));
}
document.addEventListener("visibilitychange", pulse);
(function beat() {
  setTimeout(() => pulse().finally(beat), PULSE_MILLISECONDS);
})();

/** One photograph, a whole place, or with neither everything. It asks first. */
export async function remove(place, id) {
  const what = id != null ? "this photograph" : place ? "these photographs" : "all your photographs";
  if (!confirm(`Delete ${what} from this page, with any corrections? This cannot be undone.`)) return;
  await allSent();
  await ask("file", { place, id }, "DELETE");
  announce({ place });
}
