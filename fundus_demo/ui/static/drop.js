// <fundus-drop place label [multiple]>: takes photographs that are chosen, dropped or pasted, and has them measured.
import { announce, ask, beforeDownloads, element, Refusal, settings } from "./desk.js";

const FULL = 507;
const CLUTTER = /(^|\/)(\.|thumbs\.db$|desktop\.ini$)/i; // what operating systems leave in folders

const named = (files) => [...files].map((file) => ({ file, name: file.webkitRelativePath || file.name }));

async function within(entry) {
  if (entry.isFile) return [{ file: await new Promise((...ends) => entry.file(...ends)), name: entry.fullPath.slice(1) }];
  const [reader, found] = [entry.createReader(), []];
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const child of some) found.push(...(await within(child)));
  }
  return found;
}

async function dropped(transfer) {
  const items = [...transfer.items].filter(({ kind }) => kind === "file");
  const lists = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? within(entry) : named([item.getAsFile()]);
  });
  return (await Promise.all(lists)).flat();
}

class Drop extends HTMLElement {
  waiting = [];
  working = false;

  connectedCallback() {
    if (this.place) return;
    this.place = this.getAttribute("place");
    this.multiple = this.hasAttribute("multiple");
    const chooser = (words, properties) => {
      const input = element("input", { type: "file", hidden: true, ...properties });
      input.onchange = () => {
        this.take(named(input.files));
        input.value = "";
      };
      return [input, element("button", { className: "plain", textContent: words, onclick: () => input.click() })];
    };
    const buttons = this.multiple
      ? [...chooser("Choose files", { multiple: true }), ...chooser("Choose a folder", { webkitdirectory: true })]
      : chooser("Choose a file");
    this.status = element("p", { role: "status", className: "progress" });
    this.refusals = element("div", { role: "alert" });
    const hint = element("span", { className: "quiet", textContent: `Drop or paste ${this.multiple ? "them" : "it"} here` });
    const words = element("p", {}, element("b", { textContent: this.getAttribute("label") }), hint);
    const row = element("div", { className: "row" }, words, ...buttons, ...this.children);
    this.append(row, this.status, this.refusals);
  }

  refuse(message) {
    this.refusals.append(element("p", { className: "review", textContent: message }));
  }

  take(found) {
    const files = found.filter(({ name }) => !CLUTTER.test(name));
    files.sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
    this.refusals.replaceChildren();
    if (!files.length) return found.length && this.refuse("There is no photograph in that.");
    if (!this.multiple && files.length > 1) return this.refuse(`That is ${files.length} files. This box takes one.`);
    this.waiting = this.multiple ? [...this.waiting, ...files] : files;
    if (!this.working) beforeDownloads(this.work());
  }

  async work() {
    this.working = true;
    this.ariaBusy = "true";
    for (let done = 1; this.waiting.length; done++) {
      const { file, name } = this.waiting.shift();
      const count = this.multiple ? ` (${done} of ${done + this.waiting.length})` : "";
      this.status.textContent = `Measuring ${name}${count}…`;
      try {
        if (file.size > settings.max_megabytes * 1e6) throw new Refusal(`It is larger than ${settings.max_megabytes} MB.`);
        await ask("file", { place: this.place, name }, "PUT", await file.arrayBuffer());
        announce({ place: this.place });
      } catch (error) {
        const others = error.status === FULL ? this.waiting.splice(0).length : 0;
        this.refuse(`${name}${others ? ` and ${others} more were` : " was"} not added. ${error.message}`);
      }
    }
    this.status.textContent = "";
    this.working = false;
    this.ariaBusy = null;
  }
}

customElements.define("fundus-drop", Drop);

/** A file may land anywhere on the page. It goes to the box in that column, else to the first that is free. */
function boxFor(target) {
  const boxes = [...document.querySelectorAll("fundus-drop")].filter((box) => box.offsetParent);
  const own = boxes.find((box) => box.parentElement.contains(target));
  return own ?? boxes.find((box) => !box.working && !box.hasAttribute("filled")) ?? boxes[0];
}

const highlight = (chosen) => {
  for (const box of document.querySelectorAll("fundus-drop")) box.classList.toggle("aimed", box === chosen);
};
addEventListener("dragover", (event) => {
  event.preventDefault();
  highlight(boxFor(event.target));
});
addEventListener("dragleave", () => highlight());
addEventListener("drop", async (event) => {
  event.preventDefault();
  highlight();
  boxFor(event.target)?.take(await dropped(event.dataTransfer));
});
addEventListener("paste", (event) => {
  if (event.clipboardData.files.length) boxFor(null)?.take(named(event.clipboardData.files));
});
addEventListener("beforeunload", (event) => {
  if (document.querySelector("fundus-drop[aria-busy]")) event.preventDefault();
});
