// The Visits tab, and the aligned pictures that it and the review screen show.
import { announce, ask, beforeDownloads, busy, download, onChange, Refusal, remove } from "./desk.js";
import "./drop.js";
import "./photograph.js";

const PLACE = "visits";
const FLICKER_MILLISECONDS = 500; // one flash a second, well under the three that can bring on a seizure

/** <fundus-series>: two aligned visits, side by side, swiped, flickered, or with both outlines. */
class Series extends HTMLElement {
  connectedCallback() {
    this.viewer = this.querySelector(".viewer");
    if (!this.viewer) return;
    const [choice, slider] = ["select", "[type=range]"].map((part) => this.querySelector(part));
    choice.onchange = () => {
      for (const part of this.querySelectorAll("[data-of]")) part.hidden = part.dataset.of !== choice.value;
    };
    slider.oninput = () => this.viewer.style.setProperty("--split", `${slider.value}%`);
    this.viewer.onpointerdown = this.viewer.onpointermove = ({ buttons, clientX, target }) => {
      if (!buttons || target === slider || this.view !== "swipe") return;
      const { left, width } = this.viewer.getBoundingClientRect();
      slider.value = (100 * (clientX - left)) / width;
      slider.oninput();
    };
    for (const button of this.querySelectorAll("button[data-view]")) {
      // Pressed again, Flicker stops.
      button.onclick = () => this.show(this.view === button.dataset.view ? "beside" : button.dataset.view);
    }
    this.show("beside");
  }

  disconnectedCallback() {
    clearInterval(this.timer);
  }

  get view() {
    return this.viewer?.dataset.view;
  }

  show(view) {
    clearInterval(this.timer);
    this.viewer.dataset.view = view;
    this.viewer.classList.remove("before");
    for (const button of this.querySelectorAll("button[data-view]")) button.ariaPressed = button.dataset.view === view;
    if (view !== "flicker") return;
    // Once out of sight it stops, so that nobody comes back to a flashing page.
    const flip = () => (this.checkVisibility() ? this.viewer.classList.toggle("before") : this.show("beside"));
    this.timer = setInterval(flip, FLICKER_MILLISECONDS);
  }
}

/** <fundus-visits>: the uploads with their dates, and their comparison. */
class Visits extends HTMLElement {
  rows = new Map();
  opened = null;

  connectedCallback() {
    if (this.list) return;
    const parts = ["ul", "fundus-photograph", ".result", ".report"].map((part) => this.querySelector(part));
    [this.list, this.photograph, this.result, this.report] = parts;
    this.report.onclick = () => busy(this.report, () => download("visits/report"));
    this.querySelector(".remove").onclick = () => remove(PLACE);
    onChange(({ place, key }) => (key ? this.rows.size : (place ?? PLACE) === PLACE) && this.refresh());
    this.refresh();
  }

  /** One request at a time. An answer that a later change has outdated is never drawn. */
  async refresh() {
    this.outdated = true;
    if (this.result.ariaBusy) return;
    this.result.ariaBusy = "true";
    try {
      while (this.outdated) {
        this.outdated = false;
        try {
          const answer = await ask("visits");
          if (!this.outdated) this.draw(answer);
        } catch (error) {
          if (error instanceof Refusal && this.outdated) continue; // a photograph went while it was being read
          this.result.replaceChildren();
          this.html = null;
          throw error;
        }
      }
    } finally {
      this.result.ariaBusy = null;
    }
  }

  draw({ photographs, html, compared }) {
    for (const [id, row] of this.rows) {
      if (photographs.some((one) => one.id === id && one.name === row.querySelector(".name").textContent)) continue;
      row.remove();
      this.rows.delete(id);
      if (this.opened === id) this.open(null);
    }
    for (const { id, name, date, note } of photographs) {
      const row = this.rows.get(id) ?? this.addRow(id, name);
      row.querySelector(".note").textContent = note;
      const input = row.querySelector("input");
      if (input !== document.activeElement) input.value = date ?? "";
    }
    this.querySelector("fundus-drop").toggleAttribute("filled", photographs.length > 0);
    this.report.hidden = !compared;
    if (html === this.html) return;
    const view = this.querySelector("fundus-series")?.view;
    this.result.innerHTML = this.html = html;
    const series = this.querySelector("fundus-series");
    if (view && view !== "flicker" && series?.view) series.show(view);
  }

  addRow(id, name) {
    const row = document.importNode(this.querySelector("template").content.firstElementChild, true);
    row.querySelector(".name").textContent = name;
    const input = row.querySelector("input");
    input.ariaLabel = `Date of ${name}`;
    let saving = Promise.resolve();
    // While a year is typed, the box passes through 0002 and 0020.
    input.onchange = () => {
      if (!input.validity.valid) return;
      const date = input.value || null;
      const save = () => ask("visits/date", { id }, "POST", { date }).finally(() => announce({ place: PLACE }));
      saving = beforeDownloads(saving.then(save, save));
    };
    input.onblur = () => saving.catch(() => {}).then(() => this.refresh());
    row.querySelector(".open").onclick = () => this.open(this.opened === id ? null : id);
    row.querySelector(".drop").onclick = () => remove(PLACE, id);
    this.rows.set(id, row);
    this.list.append(row);
    return row;
  }

  /** One photograph's own reading, where its outlines can be corrected and it can be turned. */
  open(id) {
    this.opened = id;
    for (const [own, row] of this.rows) row.querySelector(".open").ariaPressed = own === id;
    id === null ? this.photograph.clear() : this.photograph.show(PLACE, id);
  }
}

/** <fundus-history>: the visits of the eye that is under review. They are fetched only while it is open. */
class History extends HTMLElement {
  asked = 0;

  connectedCallback() {
    if (this.details) return;
    this.details = this.firstElementChild;
    const review = this.parentElement.querySelector("fundus-review");
    this.photograph = review.querySelector("fundus-photograph");
    this.details.ontoggle = () => this.refresh();
    review.addEventListener("opened", () => this.refresh());
    onChange(() => this.refresh());
  }

  async refresh() {
    const [asked, box, id] = [++this.asked, this.details.lastElementChild, this.photograph.view?.id];
    this.hidden = id === undefined;
    box.replaceChildren(); // another eye's visits must not stand under this one
    if (this.hidden || !this.details.open) return;
    const html = await ask("visits/history", { id });
    if (asked === this.asked) box.innerHTML = html;
  }
}

customElements.define("fundus-history", History);
customElements.define("fundus-series", Series);
customElements.define("fundus-visits", Visits);
