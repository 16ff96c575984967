// <fundus-review [place]>: a study's list beside its photograph. One key accepts, one rejects, and the next one comes.
import { allSent, ask, busy, download, element, kept, onChange, onPulse, remove, token } from "./desk.js";
import { same } from "./photograph.js";

const PAGE = 100;
const AHEAD = 2;
const TYPING_MILLISECONDS = 200;
const MEMORY = `fundus-demo list ${token}`;
const MARKS = { accepted: "✓ accepted", corrected: "✎ corrected", rejected: "✕ rejected" };

class Review extends HTMLElement {
  rows = [];
  total = 0;
  asked = 0;

  connectedCallback() {
    if (this.list) return;
    this.place = this.getAttribute("place");
    [this.list, this.photograph, this.form] = ["[role=listbox]", "fundus-photograph", "form"].map((each) => this.querySelector(each));
    const { query = {}, offset = 0, chosen = null } = JSON.parse(kept[MEMORY] ?? "{}");
    Object.assign(this, { offset, chosen });
    for (const [name, value] of Object.entries(query)) this.form.elements[name].value = value;
    this.photograph.toggleAttribute("editing", matchMedia("(pointer: fine)").matches);

    this.form.onsubmit = (event) => (event.preventDefault(), this.list.focus());
    this.form.oninput = ({ target }) => {
      clearTimeout(this.typing);
      this.typing = setTimeout(() => this.load(0, 0), target.type === "search" ? TYPING_MILLISECONDS : 0);
    };
    // A closed list of options takes letters as a search, which would swallow the keys that accept and reject.
    this.addEventListener("change", ({ target }) => target.matches("select") && this.list.focus({ preventScroll: true }));
    this.addEventListener("click", ({ target }) => {
      const { id, verdict, move, page, export: kind } = target.closest("button, [role=option]")?.dataset ?? {};
      if (id) this.choose(Number(id));
      if (verdict) this.judge(verdict === this.photograph.current.verdict ? null : verdict);
      if (move && !this.loading) this.move(Number(move));
      if (page) this.turnPage(Number(page));
      if (kind) busy(target, () => download(`download/${kind}`, { place: this.place }));
    });
    this.querySelector(".remove")?.addEventListener("click", () => remove(this.place));
    this.photograph.addEventListener("pointerdown", () => (this.touched = true));
    this.addEventListener("rendered", () => this.showVerdict());
    document.addEventListener("keydown", (event) => this.shortcut(event));
    onChange(({ key, place }) => (key ? this.catchUp() : (place ?? this.place) === this.place && this.load(this.offset)));
    onPulse(() => this.catchUp());
    queueMicrotask(() => this.load(offset));
  }

  get query() {
    return Object.fromEntries(new FormData(this.form));
  }

  get at() {
    return this.rows.findIndex(({ id }) => id === this.chosen);
  }

  /** `at` is the row to open; without it, the open photograph stays. */
  async load(offset, at) {
    const asked = ++this.asked;
    this.loading = true;
    const found = await ask("list", { ...this.query, place: this.place, offset, limit: PAGE });
    if (asked !== this.asked) return;
    Object.assign(this, { rows: found.rows, total: found.total, offset: found.offset, loading: false });
    this.list.replaceChildren(...this.rows.map(({ id }) => element("div", { role: "option", id: `row-${id}` })));
    for (const row of this.rows) this.paint(row);
    this.showCounts(found);
    const range = `${(this.offset + 1).toLocaleString()} to ${(this.offset + this.rows.length).toLocaleString()}`;
    this.querySelector(".range").textContent = this.total ? `${range} of ${this.total.toLocaleString()}` : "No photograph matches.";
    for (const button of this.querySelectorAll("[data-page]")) {
      button.hidden = this.total <= PAGE;
      button.disabled = button.dataset.page < 0 ? !this.offset : this.offset + PAGE >= this.total;
    }
    // While uploads arrive the first row keeps changing, and is followed until the user takes a photograph up.
    const stay = at === undefined && this.at >= 0 && (this.touched || !this.photograph.view);
    const row = stay ? this.rows[this.at] : this.rows.at(at ?? 0);
    row ? this.choose(row.id, false) : this.photograph.clear();
  }

  /** Brings rows up to date where they stand, so that the list never moves under the reviewer. */
  async catchUp() {
    if (!this.rows.length || this.catching) return (this.behind = this.catching);
    this.catching = true;
    try {
      do {
        this.behind = false;
        const found = await ask("rows", { place: this.place, ids: this.rows.map(({ id }) => id).join() });
        for (const now of found.rows) {
          const row = this.rows.find((old) => same(old, now));
          if (row) this.paint(Object.assign(row, now));
        }
        this.showCounts(found);
      } while (this.behind);
    } finally {
      this.catching = false;
    }
  }

  showCounts({ all, done, summary }) {
    this.toggleAttribute("filled", all > 0);
    this.touched &&= all > 0;
    this.querySelector(".tally").textContent = summary;
    Object.assign(this.querySelector("progress"), { max: all || 1, value: done });
  }

  paint({ id, name, vcdr, status, decision, about }) {
    const cell = (className, textContent) => element("span", { className, textContent });
    const option = this.querySelector(`#row-${id}`);
    option.dataset.id = id;
    option.replaceChildren(cell("file", name), cell("vcdr", vcdr), cell("quiet", about), cell(`mark ${decision ?? status}`, MARKS[decision] ?? status));
  }

  async choose(id, byUser = true) {
    this.touched ||= byUser;
    this.chosen = id;
    kept[MEMORY] = JSON.stringify({ query: { ...this.query, search: "" }, offset: this.offset, chosen: id });
    for (const option of this.list.children) option.ariaSelected = String(option.id === `row-${id}`);
    this.list.setAttribute("aria-activedescendant", `row-${id}`);
    const { offsetTop, offsetHeight } = this.list.children[this.at];
    const lowest = offsetTop + 2 * offsetHeight - this.list.clientHeight;
    this.list.scrollTop = Math.min(Math.max(this.list.scrollTop, lowest), offsetTop);
    const [{ photograph }, row] = [this, this.rows[this.at]];
    if (!same(photograph.ariaBusy ? photograph.wanted : photograph.view, row)) await photograph.show(this.place, id, row.key);
    if (id === this.chosen) photograph.prepare(this.rows.slice(this.at + 1, this.at + 1 + AHEAD));
  }

  /** Rows that were decided have left a list of the undecided, so the next page starts that much earlier. */
  async turnPage(way, at = 0) {
    const gone = way > 0 && this.query.only === "undecided" ? this.rows.filter((row) => row.decision).length : 0;
    this.loading = true;
    if (gone) await allSent();
    await this.load(Math.max(0, this.offset + way * PAGE - gone), at);
  }

  move(way) {
    const row = this.rows[this.at + way];
    if (row) this.choose(row.id);
    else if (way > 0 ? this.offset + PAGE < this.total : this.offset) this.turnPage(way, way > 0 ? 0 : -1);
  }

  judge(verdict) {
    const { photograph } = this;
    if (this.loading || !same(photograph.view, this.rows[this.at]) || photograph.draft || photograph.editor.gesture) return;
    if (!photograph.view.key && verdict === "rejected") return this.move(1); // an unreadable file is out already
    if (this.querySelector(`[data-verdict=${verdict}]`)?.disabled || !photograph.decide({ verdict })) return;
    const row = this.rows[this.at];
    const decision = verdict !== "rejected" && photograph.current.outlines ? "corrected" : verdict;
    this.touched = true;
    this.paint(Object.assign(row, { decision }));
    if (verdict) this.move(1);
  }

  showVerdict() {
    const { verdict, key, outlines, model } = this.photograph.current;
    for (const button of this.querySelectorAll("[data-verdict]")) {
      button.ariaPressed = String(button.dataset.verdict === verdict);
      button.disabled = !key || (button.dataset.verdict === "accepted" && !outlines && !model);
    }
  }

  shortcut(event) {
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (!this.offsetParent || !this.rows.length || modified || event.defaultPrevented || event.target.matches("input, select")) return;
    const key = event.key.toLowerCase();
    const way = { j: 1, k: -1, ...(event.target === this.list && { arrowdown: 1, arrowup: -1 }), arrowright: 1, arrowleft: -1 }[key];
    const verdict = { a: "accepted", r: "rejected", u: null }[key];
    if (way && !this.loading) this.move(way);
    else if (verdict !== undefined && !event.repeat) this.judge(verdict);
    else return;
    event.preventDefault();
  }
}

customElements.define("fundus-review", Review);
