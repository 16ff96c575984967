// <fundus-photograph>: one photograph's reading, and the controls that change it. It holds no truth of its own: it
// draws the server's view, with whatever the outbox has yet to save on top.
import { ask, busy, download, onChange, onPulse, Refusal } from "./desk.js";
import "./editor.js";
import { decide, savedSince, unsaved } from "./outbox.js";
import { furthest, sizeOf } from "./outlines.js";

const FRESH_MILLISECONDS = 3000; // a view fetched longer ago than this is shown, and then checked
const HINTS = {
  adjust: "Drag a handle to stretch an outline, its line to pull it, or its inside to move it. Tab and the arrow keys work too.",
  disc: "Draw along the disc's margin: a stretch of it, or all the way round.",
  cup: "Draw along the cup's margin: a stretch of it, or all the way round.",
  find: "Click the optic disc to see it closer, then draw round it.",
  first: "Draw all the way round the disc.",
  second: "Now draw all the way round the cup. Nothing is saved until both are there.",
};

const MARKUP = `
  <div class="about">
    <div class="verdicts"></div>
    <p class="name"></p>
    <div class="headline" data-words="headline"></div>
    <div class="whole" data-when="readable">
      <img alt="The whole photograph, with a box round the disc" width="512" height="512">
      <button class="plain" data-do="turn" title="A quarter turn clockwise, and measure again">Turn ↻</button>
      <span class="quiet turned"></span>
    </div>
  </div>
  <div class="stage" data-when="readable">
    <fundus-editor></fundus-editor>
    <div class="row caption">
      <span data-words="key"></span><span class="quiet saved" role="status"></span>
      <button class="plain" data-do="edit"></button>
    </div>
    <div class="tools">
      <div class="row">
        <button class="plain" data-tool="adjust">Adjust</button>
        <button class="plain" data-tool="disc">Draw disc</button>
        <button class="plain" data-tool="cup">Draw cup</button>
        <button class="plain" data-do="undo" title="Ctrl+Z">Undo</button>
        <button class="plain" data-do="redo" title="Ctrl+Shift+Z">Redo</button>
      </div>
      <p class="quiet hint"></p>
      <div class="row">
        <button class="plain" data-do="restart">Start from scratch</button>
        <button class="plain" data-do="revert">Remove the correction</button>
      </div>
    </div>
  </div>
  <div class="more" data-when="readable">
    <details class="models"><summary>Each model's outlines</summary><div data-pictures="models"></div></details>
    <details data-when="measured"><summary>What the number means</summary>
      <div class="pair"><div data-words="meaning"></div><div data-pictures="disagreement"></div></div>
    </details>
    <details><summary>Measures and rim</summary>
      <div class="row told">
        <label>Eye <select name="eye" aria-label="Eye">
          <option value="unknown">Automatic</option><option value="left">Left</option><option value="right">Right</option>
        </select></label>
        <label>Millimetres per pixel, if you know <input name="scale" type="text" size="12" placeholder="such as 0.006"></label>
      </div>
      <div data-words="measures"></div>
    </details>
    <div class="row">
      <button class="plain" data-download="report">Download report</button>
      <button class="plain" data-download="masks" data-when="measured">Download masks</button>
      <button class="plain" data-download="corrections" data-when="corrected"
        title="Every corrected photograph, as a zip to train on">Download corrections</button>
    </div>
  </div>`;

const histories = new Map(); // by picture and turn: the corrections to step back and forth through
const fetched = (place, id, key) => ({ id, key, at: performance.now(), view: ask("photograph", { place, id }) });

/** Ids start again on a new desk, so a photograph is its id and its content together. */
export const same = (a, b) => Boolean(a && b) && a.id === b.id && a.key === b.key;

class Photograph extends HTMLElement {
  view = null;
  draft = null; // a new pair of outlines that is not yet whole
  wanted = null;
  ahead = [];

  connectedCallback() {
    if (this.editor) return;
    const verdicts = [...this.children];
    this.innerHTML = MARKUP;
    this.part(".verdicts").append(...verdicts);
    this.part(".models").open = this.hasAttribute("models");
    this.editor = this.part("fundus-editor");
    this.hidden = true;
    this.editor.addEventListener("edited", ({ detail }) => this.edited(detail));
    this.editor.addEventListener("zoom", ({ detail }) => this.closer(detail));
    this.addEventListener("click", ({ target }) => {
      const { tool, do: action, download: kind } = target.closest("button")?.dataset ?? {};
      if (tool) this.use(tool);
      if (action) this[action]();
      if (kind) busy(target, () => download(`download/${kind}`, { id: this.view.id }));
    });
    for (const control of this.querySelectorAll(".told [name]")) {
      control.onchange = () => this.decide({ [control.name]: control.value });
    }
    document.addEventListener("keydown", (event) => this.shortcut(event));
    onChange(({ key, view, refused }) => {
      if (!key || key !== this.view?.key) return;
      // Outlines that gave way to someone else's stay one step back.
      if (refused?.outlines && this.offsetParent) this.history.back.push(refused.outlines);
      same(view, this.view) ? this.update(view) : this.refresh();
    });
    onPulse(() => this.refresh());
  }

  part(selector) {
    return this.querySelector(selector);
  }

  /** Fetches these now, so that they are drawn at once when their turn comes. */
  prepare(rows) {
    this.ahead = rows.map((row) => this.ahead.find((early) => same(early, row)) ?? fetched(null, row.id, row.key));
    for (const { view } of this.ahead) view.catch(() => {});
  }

  /** Without an id, whatever photograph the place holds. */
  async show(place, id, key) {
    const wanted = (this.wanted = this.ahead.find((early) => same(early, { id, key })) ?? fetched(place, id, key));
    this.ahead = this.ahead.filter((early) => early !== wanted);
    this.ariaBusy = "true";
    if (this.view) this.editor.draw(this.drawn);
    let view = null;
    try {
      view = await wanted.view;
    } finally {
      if (this.wanted === wanted) this.open(view);
    }
    if (savedSince(view?.key, wanted.at) || performance.now() - wanted.at > FRESH_MILLISECONDS) this.refresh();
  }

  clear() {
    [this.wanted, this.ahead] = [null, []];
    this.open(null);
  }

  open(view) {
    const another = !same(view, this.view);
    [this.view, this.draft, this.ariaBusy, this.hidden] = [view, null, null, !view];
    if (view) {
      if (another) [this.part("[name=scale]").value, this.tool] = [view.scale ?? "", null];
      this.part(".name").textContent = view.name;
      for (const box of this.querySelectorAll("[data-pictures]")) box.innerHTML = view.pictures?.[box.dataset.pictures] ?? "";
      this.part(".models").hidden = !view.pictures?.models;
      if (view.pictures) {
        this.part(".whole img").src = view.pictures.whole.src;
        this.reframe();
        this.editor.draw(null);
      }
      this.render();
      if (view.pictures && !this.framed) this.closer();
    }
    this.dispatchEvent(new Event("opened", { bubbles: true }));
  }

  reframe() {
    const { close, whole } = this.view.pictures;
    this.editor.frame(close ?? whole, !close);
  }

  async refresh() {
    const [{ view }, at] = [this, performance.now()];
    if (!view?.pictures || this.ariaBusy) return;
    try {
      const now = await ask("photograph", { id: view.id, pictures: false });
      if (!same(view, this.view) || savedSince(view.key, at) || this.editor.gesture) return;
      same(now, view) ? this.update(now) : this.clear();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  }

  update(now) {
    if (this.ariaBusy) return;
    if (now.turn !== this.view.turn) return this.show(null, now.id);
    this.view = { ...now, pictures: this.view.pictures };
    this.render();
    if (!unsaved(now.key) && !this.editor.gesture && !this.draft && !this.framed) this.closer();
  }

  /** Whether the disc is large enough to work on, with room round it. */
  get framed() {
    const [disc, box] = [this.drawn?.disc, this.editor.box];
    if (!disc) return true;
    const side = box[2] - box[0];
    const room = (axis) => Math.min(furthest(disc, axis, -1)[axis] - box[axis], box[axis + 2] - furthest(disc, axis, 1)[axis]);
    return sizeOf(disc) > side / 3 && Math.min(room(0), room(1)) > side / 25;
  }

  async closer(point = []) {
    const { view } = this;
    const picture = await ask("closer", { id: view.id, x: point[0], y: point[1] });
    if (!same(view, this.view) || this.view.turn !== view.turn || this.editor.gesture) return;
    this.editor.frame(picture);
    this.render();
  }

  /** The view with the changes that are still on their way. */
  get current() {
    return { ...this.view, ...unsaved(this.view.key) };
  }

  get drawn() {
    return this.draft ?? this.current.outlines ?? this.view.model;
  }

  get history() {
    const name = `${this.view.key} ${this.view.turn}`;
    if (!histories.has(name)) histories.set(name, { back: [], forth: [] });
    return histories.get(name);
  }

  render() {
    const { view, current, drawn, editor } = this;
    for (const box of this.querySelectorAll("[data-words]")) {
      const words = view.words[box.dataset.words] ?? "";
      if (box.words !== words) box.innerHTML = box.words = words;
    }
    const facts = { readable: view.pictures, measured: view.outlines ?? view.model, corrected: view.outlines };
    for (const box of this.querySelectorAll("[data-when]")) box.hidden = !facts[box.dataset.when];
    this.dispatchEvent(new Event("rendered", { bubbles: true }));
    if (!view.pictures) return;

    const waiting = unsaved(view.key);
    this.classList.toggle("stale", Boolean(waiting || this.draft));
    this.part(".stage").inert = this.part(".whole").inert = current.turn !== view.turn;
    this.part(".saved").textContent = waiting ? "Saving…" : this.draft ? "Not saved yet" : view.decided ? "Saved" : "";
    this.part(".turned").textContent = view.turn ? `Turned ${view.turn}°` : "";
    this.part("[name=eye]").value = current.eye;
    if (document.activeElement !== this.part("[name=scale]")) this.part("[name=scale]").value = current.scale;
    if (!editor.gesture) editor.draw(drawn);

    const missing = !drawn?.disc ? "disc" : !drawn.cup ? "cup" : null;
    const editing = this.hasAttribute("editing");
    editor.use(editing ? (missing ?? this.tool ?? "adjust") : null);
    this.classList.toggle("empty", !drawn);
    this.part("[data-do=edit]").textContent = editing ? "Stop correcting" : drawn ? "Correct the outlines" : "Outline it yourself";
    this.part(".hint").textContent = HINTS[{ disc: editor.zoomable ? "find" : "first", cup: "second" }[missing] ?? editor.tool] ?? "";
    for (const button of this.querySelectorAll("button[data-tool]")) {
      button.ariaPressed = String(button.dataset.tool === editor.tool);
      button.disabled = Boolean(missing) && button.dataset.tool !== missing;
    }
    this.part("[data-do=undo]").disabled = !this.draft && !this.history.back.length;
    this.part("[data-do=redo]").disabled = Boolean(this.draft) || !this.history.forth.length;
    this.part("[data-do=revert]").disabled = !current.outlines;
  }

  /** Nothing is decided about a photograph until it is on the screen, the right way up. */
  get ready() {
    return Boolean(this.view?.key) && !this.ariaBusy && this.current.turn === this.view.turn;
  }

  decide(change) {
    if (!this.ready) return false;
    decide(this.view, change);
    this.render();
    return true;
  }

  correct(outlines, continued = false) {
    if (!continued) this.history.back.push(this.current.outlines);
    this.history.forth = [];
    this.decide({ outlines });
  }

  edited({ outlines, continued }) {
    const [wasDraft, whole] = [this.draft, outlines.disc && outlines.cup];
    this.draft = whole ? null : outlines;
    if (wasDraft) this.tool = null;
    whole ? this.correct(outlines, continued) : this.render();
  }

  step(from, to) {
    if (this.draft) {
      this.draft = null;
      this.reframe();
      this.render();
      if (!this.framed) this.closer();
    } else if (from.length) {
      to.push(this.current.outlines);
      this.decide({ outlines: from.pop() });
    }
  }

  undo() {
    this.step(this.history.back, this.history.forth);
  }

  redo() {
    if (!this.draft) this.step(this.history.forth, this.history.back);
  }

  revert() {
    this.draft = null;
    this.reframe();
    this.correct(null);
  }

  restart() {
    this.draft = this.drawn && { disc: null, cup: null };
    this.editor.frame(this.view.pictures.whole, true);
    this.render();
  }

  turn() {
    this.decide({ turn: (this.view.turn + 90) % 360 });
  }

  edit() {
    if (!this.toggleAttribute("editing") && this.draft) this.undo();
    this.render();
  }

  use(tool) {
    this.tool = tool;
    this.render();
  }

  shortcut(event) {
    const action = { z: event.shiftKey ? "redo" : "undo", y: "redo" }[event.key?.toLowerCase()];
    if (!action || !(event.ctrlKey || event.metaKey) || event.target.matches("input") || !this.ready) return;
    const open = [...document.querySelectorAll("fundus-photograph[editing]")].filter((each) => each.offsetParent);
    if (this !== (open.find((each) => each.matches(":hover")) ?? open[0]) || !this.view.pictures) return;
    event.preventDefault();
    this[action]();
  }
}

customElements.define("fundus-photograph", Photograph);
