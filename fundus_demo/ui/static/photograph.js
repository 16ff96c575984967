// <fundus-photograph [place]>: one photograph's reading, and the controls that change it. With a place, it shows
// whatever that place holds. Gradio's components below it follow its events: "select" when another picture opens,
// "change" when its `panels` do, and "edit" while its eye's history is in view.

// A second click on any other button would take the first back, or land on a button that has just appeared.
const REPEATABLE = ["turn", "undo", "redo"];
const DOUBLE_CLICK_MILLISECONDS = 400; // a turn's answer waits this long, since its words would move the button

/** @type {(name: string) => Photograph} */
const photographOf = (name) => document.querySelector(`#${name}-case fundus-photograph`);

class Photograph extends HTMLElement {
  /** @type {Look | null} */
  look = null;
  coming = null;
  asked = 0; // whatever changes the screen outdates the answers that are on their way

  /** @param {Gradio} gradio */
  connect({ props, watch, trigger }) {
    this.trigger = trigger;
    this.editor = /** @type {Editor} */ (this.querySelector("fundus-editor")).connect(this);
    this.whole = /** @type {SVGSVGElement} */ (this.querySelector(".whole svg"));
    this.whole.onclick = (event) => this.look.placing && event.detail < 2 && this.fovea(placeOf(event, this.whole));
    this.whole.onkeydown = (event) => this.nudgeFovea(event);
    on(this, "click", "button[data-does]", ({ dataset: { does, to } }, { detail }) => {
      if (!this.ariaBusy && (detail < 2 || REPEATABLE.includes(does))) this[does](to);
    });
    // Gradio's own events come a moment later, when another photograph may be open.
    on(this.closest(".case"), "input", ".scale input", ({ value }) => (this.look.typed = value));
    on(this.closest(".case"), "focusout", ".scale input", this.enter);
    on(this.closest(".case"), "focusin", ".eye input", () => (this.look.choosing = true));
    document.addEventListener("keydown", (event) => this.shortcut(event));
    watch("value", () => props.value && this.open(props.value));
    listeners.push(() => this.refresh());
    this.refresh();
  }

  /** @param {Promise<{answer?: View}>} coming */
  async show(coming) {
    [this.coming, this.ariaBusy] = [coming, "true"];
    this.render();
    const { answer } = await coming;
    if (this.coming === coming) this.open(answer);
  }

  /** @param {View | null} view */
  open(view) {
    if (this.closest(".case").contains(document.activeElement.closest("svg, input"))) this.rest();
    const editing = this.hasAttribute("reviewing") && matchMedia("(pointer: fine)").matches ? "by default" : false;
    const since = performance.now();
    this.look = view && { id: randomName(), since, view, pictures: view.pictures, editing, back: [], forth: [] };
    [this.coming, this.ariaBusy, this.asked] = [null, null, this.asked + 1];
    this.editor.draw(null);
    showPicture(this.whole, view?.pictures?.whole);
    this.set({ close: view?.pictures?.close });
    this.trigger("select");
  }

  async refresh() {
    const [{ look }, place, asked] = [this, this.getAttribute("place"), ++this.asked];
    if (this.ariaBusy || !(look || place)) return;
    if (look && unsent(look.view.key)) return this.set({ waiting: true });
    if (!look) await allSent();
    const has = look?.pictures && [look.view.id, look.view.key, look.pictures.turn];
    const { answer: now, refused } = await ask("view", { place, id: look?.view.id, has });
    while (this.editor.gesture || Date.now() < look?.turnedAt + DOUBLE_CLICK_MILLISECONDS) await pause(50);
    if (asked !== this.asked || this.ariaBusy || refused || !(now || look)) return;
    if (!same(now, look?.view) || now.pictures) return this.open(place || same(now, look.view) ? now : null);
    if (look.draft) return;
    // Undo steps back through one's own work, never over someone else's.
    if (now.drawnIn !== look.view.drawnIn && now.drawnIn !== look.id) [look.back, look.forth] = [[], []];
    if (alike(now.outlines, look.view.outlines)) now.outlines = look.view.outlines;
    this.set({ view: now, waiting: false });
    if (!this.framed) this.closer();
  }

  /** @returns {Subject} */
  get subject() {
    const { id, key, name, version } = this.look?.view ?? {};
    return this.look && { id, key, name, version, turn: this.look.pictures?.turn, look: this.look.id };
  }

  get panels() {
    const { meaning = "", measures = "", eye = "unknown", scale = "" } = this.look?.view ?? {};
    return [meaning && meaning + this.look.pictures.disagreement, measures, eye, this.look?.typed ?? scale];
  }

  get drawn() {
    return this.look?.draft ?? this.look?.view.outlines ?? this.look?.view.model;
  }

  /** Nothing is decided about a photograph until it is on the screen, the right way up. */
  get ready() {
    return !this.ariaBusy && this.look?.view.turn === this.look?.pictures?.turn;
  }

  /** Whether the disc is large enough to work on, with room round it. */
  get framed() {
    const [disc, { x, y, width }] = [this.drawn?.disc, this.editor.svg.viewBox.baseVal];
    const roomy = (at) => Math.max(Math.abs(at[0] - x - width / 2), Math.abs(at[1] - y - width / 2)) < 0.46 * width;
    return !disc || !this.ready || !this.look.close || (sizeOf(disc) > width / 3 && disc.every(roomy));
  }

  async closer(point) {
    const [{ look }, disc] = [this, this.drawn?.disc];
    const around = point ? { centre: point } : { centre: centreOf(disc), size: sizeOf(disc) };
    const { answer } = await ask("closer", { id: look.view.id, turn: look.pictures.turn, ...around });
    if (answer && look === this.look && !this.editor.gesture) this.set({ close: answer });
  }

  /** @param {Partial<Look>} changes */
  set(changes) {
    if (this.look) Object.assign(this.look, changes);
    if ("close" in changes) showPicture(this.editor.svg, changes.close ?? this.look?.pictures?.whole);
    this.render();
  }

  /** The markup names the facts under which each part is shown, pressed or enabled. */
  render() {
    const [{ look, editor, drawn }, { view, draft, back, forth }] = [this, this.look ?? {}];
    const focused = document.activeElement;
    const missing = ["disc", "cup"].find((part) => !drawn?.[part]);
    editor.use(look?.editing && this.ready && drawn ? (missing ?? look.tool ?? "adjust") : null);
    if (!editor.gesture || !this.ready) editor.draw(drawn);
    const facts = {
      ...{ ...look, drawn, complete: !missing, editing: editor.tool, [editor.tool]: true, [view?.verdict]: true },
      ...{ fovea: Array.isArray(view?.fovea), decided: view?.version, corrected: view?.outlines },
      ...{ back: draft || back?.length, forth: !draft && forth?.length },
    };
    const hold = (names) => names.split(" ").every((name) => name.startsWith("!") === !facts[name.replace("!", "")]);
    for (const each of /** @type {any} */ (this).querySelectorAll("*")) {
      const { when, pressed, enabled, html } = each.dataset;
      if (when) each.toggleAttribute("hidden", !hold(when));
      if (pressed) each.ariaPressed = String(hold(pressed));
      if (enabled) each.ariaDisabled = String(!hold(enabled));
      if (html && each.html !== view?.[html]) each.innerHTML = each.html = view?.[html] ?? "";
    }
    if (look && this.contains(focused.closest("[hidden]"))) this.rest();
    if (facts.fovea) this.querySelector(".fovea").setAttribute("transform", `translate(${view.fovea})`);
    [this.hidden, this.className] = [!look, ["pictures", "waiting", "draft"].filter(hold).join(" ")];
    const told = JSON.stringify([look?.id, view?.version, this.panels]);
    if (told !== this.told) this.trigger("change");
    if (told !== this.told && document.getElementById("history")?.checkVisibility()) this.trigger("edit");
    this.told = told;
  }

  /** The change shows at once, and is saved in its turn. */
  decide(change, subject = this.subject) {
    if ("scale" in change) this.look.typed = undefined;
    if (subject.look === this.look?.id) Object.assign(this.look.view, change);
    act("decide", subject, change);
  }

  correct(outlines, continued = false) {
    const { back, view } = this.look;
    view.unacceptable = view.rivals && view.unacceptable;
    Object.assign(this.look, { draft: null, forth: [], back: continued ? back : [...back, view.outlines] });
    this.decide({ outlines });
  }

  /** Outlines that nobody drew are saved only by "Use these outlines". A drawing is, once it has both. */
  edited(outlines, continued = false) {
    if (this.look.draft) this.look.tool = null;
    if (outlines.cup && !this.look.draft?.cup) return this.correct(outlines, continued);
    this.set({ draft: outlines });
    if (!this.framed) this.closer();
  }

  /** A control that kept the focus would take the keys that are meant for the next photograph. */
  rest = () => this.focus({ preventScroll: true });
  enter = () => void (this.look?.typed === undefined || this.decide({ scale: this.look.typed }));
  chose = (eye) => void (this.look?.choosing && eye !== this.look.view.eye && this.decide({ eye }));
  clicked = (point) => this.look.close || this.closer(point);
  zoom = () => (this.look.close ? this.set({ close: null }) : this.closer());
  use = (tool) => this.set({ tool });
  keep = () => this.correct(this.look.draft);
  revert = () => this.correct(null);
  choose = (look) => this.decide({ rival: look ?? null });
  restart = () => this.set({ close: null, draft: { disc: null, cup: null } });
  fovea = (where) => this.decide({ fovea: where ?? null });
  discard = () => this.set({ close: this.look.pictures.close, draft: null });
  undo = () => (this.look.draft ? this.discard() : this.step(this.look.back, this.look.forth));
  redo = () => this.look.draft || this.step(this.look.forth, this.look.back);

  step(from, to) {
    if (!from.length) return;
    to.push(this.look.view.outlines);
    this.decide({ outlines: from.pop() });
  }

  edit() {
    if (!this.editor.tool) return this.set({ editing: "by choice", draft: this.drawn ? null : this.look.view.start });
    this.set({ editing: false });
    if (this.look.draft) this.discard();
  }

  turn() {
    const { view } = this.look;
    if (view.beforeTurning && !confirm(view.beforeTurning)) return;
    [view.beforeTurning, this.look.draft, this.look.turnedAt] = ["", null, Date.now()];
    this.decide({ turn: (view.turn + 90) % 360 });
  }

  place() {
    this.set({ placing: !this.look.placing });
    if (this.look.placing) this.whole.focus({ preventScroll: true });
  }

  nudgeFovea(event) {
    if (!this.look.placing || !(event.key in ARROWS)) return;
    event.preventDefault();
    const [{ fovea }, [left, top, right, bottom]] = [this.look.view, this.look.pictures.whole.box];
    const from = Array.isArray(fovea) ? fovea : [(left + right) / 2, (top + bottom) / 2];
    this.fovea(moved([from], stepOf(event, this.whole))[0]);
  }

  /** A finger scrolls, unless its owner chose to correct this photograph. */
  touched({ pointerType }) {
    this.rest();
    if (pointerType === "touch" && this.look.editing === "by default") this.set({ editing: false });
  }

  shortcut(event) {
    const action = { z: event.shiftKey ? "redo" : "undo", y: "redo" }[event.key?.toLowerCase()];
    const focused = event.target.closest("fundus-photograph, input, textarea");
    const mine = focused ? focused === this : this.hasAttribute("reviewing") && this.checkVisibility();
    if (!action || !(event.ctrlKey || event.metaKey) || !mine || !this.editor.tool) return;
    event.preventDefault();
    this[action]();
  }
}

customElements.define("fundus-photograph", Photograph);
