// <fundus-review [place]>: a study's list, beside its photograph. One key accepts, one rejects, and the next one comes.
// Gradio's own controls set its query, and show it again on its "change" event.
const AHEAD = 2;
const EVERYTHING = { search: "", order: "doubtful", only: "all" };
const GLANCE_MILLISECONDS = 250; // nobody has seen a photograph sooner than this

class Review extends HTMLElement {
  /** @type {Row[]} */
  rows = [];
  query = null;
  page = { offset: 0, total: 0, size: 0, all: 0 };
  ahead = new Map(); // by id, the views that are fetched early so as to be drawn at once
  streak = null; // the verdicts since the reviewer last chose where to go, or null if there has been none
  asked = 0;
  counted = 0;

  /** @param {Gradio} gradio */
  async connect({ trigger }) {
    this.trigger = trigger;
    this.place = this.getAttribute("place");
    this.list = /** @type {HTMLElement} */ (this.querySelector("[role=listbox]"));
    await arrived;
    const screen = this.closest(".desk");
    on(screen, "click", "[data-verdict]", ({ dataset }, { detail }) => detail < 2 && this.obey(dataset.verdict));
    on(screen, "click", "[data-move]", ({ dataset }) => this.obey(Number(dataset.move)));
    on(this, "click", "[data-page]", ({ dataset }) => this.turnPage(Number(dataset.page)));
    on(this, "click", "[role=option]", (option) => this.obey(this.rows.find(({ id }) => option.id === `row-${id}`)));
    document.addEventListener("keydown", (event) => this.shortcut(event));
    const { query = EVERYTHING, offset = 0, chosen = null } = recall(`${seat().outbox}:list`) ?? {};
    [this.query, this.page.offset, this.chosen] = [query, offset, chosen];
    listeners.push((what) => (what === "files" ? this.load() : this.catchUp()));
    trigger("change");
    this.load();
  }

  async filter(search, order, only) {
    await arrived;
    if (JSON.stringify({ search, order, only }) === JSON.stringify(this.query)) return;
    [this.query, this.streak] = [{ search, order, only }, null];
    this.load(0, 0);
  }

  get at() {
    return this.rows.findIndex(({ id }) => id === this.chosen);
  }

  /** `at` is the row to open; without it, the open photograph stays. */
  async load(offset = this.page.offset, at = undefined) {
    const asked = ++this.asked;
    this.list.ariaBusy = "true";
    await allSent();
    const { answer: found } = await ask("listed", { ...this.query, place: this.place, offset });
    if (asked !== this.asked || !found) return;
    [this.rows, this.page, this.list.ariaBusy] = [found.rows, found, null];
    this.list.replaceChildren(...this.rows.map(({ id }) => element("div", { role: "option", id: `row-${id}` })));
    this.querySelector(".pages").innerHTML = found.pages;
    this.paint(found);
    this.ahead.clear();
    if (!found.all) [this.query, this.streak] = [EVERYTHING, null];
    if (!found.all) this.trigger("change");
    this.choose(at === undefined && this.at >= 0 ? this.rows[this.at] : this.rows.at(at ?? 0));
  }

  /** Brings the rows up to date where they stand, so that the list never moves under the reviewer. */
  async catchUp() {
    const [counted, { asked }] = [++this.counted, this];
    for (const { id } of this.rows.filter((row) => unsent(row.key))) {
      this.querySelector(`#row-${id} .mark`).textContent = "saving…";
      this.ahead.delete(id);
    }
    await allSent();
    if (counted !== this.counted) return;
    const { answer } = await ask("rows", { place: this.place, ids: this.rows.map(({ id }) => id) });
    if (!answer || counted !== this.counted || asked !== this.asked || this.list.ariaBusy) return;
    answer.all === this.page.all ? this.paint(answer) : this.load();
  }

  paint({ rows, tally, all }) {
    this.toggleAttribute("filled", all > 0);
    this.querySelector(".tally").innerHTML = tally;
    for (const { id, html } of rows) {
      const option = this.querySelector(`#row-${id}`);
      if (option && option.innerHTML !== html) option.innerHTML = html;
    }
  }

  /** @param {Subject | Row | undefined} row */
  async choose(row) {
    const [photograph, { list }] = [photographOf("many"), this];
    this.chosen = row?.id;
    keep(`${seat().outbox}:list`, { query: this.query, offset: this.page.offset, chosen: this.chosen });
    list.setAttribute("aria-activedescendant", row ? `row-${row.id}` : "");
    if (!row) return photograph.open(null);
    for (const option of list.children) option.ariaSelected = String(option.id === `row-${row.id}`);
    const { offsetTop = 0, offsetHeight = 0 } = /** @type {HTMLElement} */ (list.children[this.at]) ?? {};
    list.scrollTop = Math.min(Math.max(list.scrollTop, offsetTop + 2 * offsetHeight - list.clientHeight), offsetTop);
    const view = ({ id, key }) => (unsent(key) ? allSent() : arrived).then(() => ask("view", { id }));
    const early = this.ahead.get(row.id);
    if (photograph.ariaBusy || !same(photograph.look?.view, row)) await photograph.show(early ?? view(row));
    if (row.id !== this.chosen) return;
    if (early) photograph.refresh();
    const next = this.rows.slice(this.at + 1, this.at + 1 + AHEAD);
    this.ahead = new Map(next.map((each) => [each.id, this.ahead.get(each.id) ?? view(each)]));
  }

  /** Rows that were decided may have left the list, and the next page then starts that much earlier. */
  async turnPage(way, at = 0) {
    const { offset, total, size } = this.page;
    if (way > 0 ? offset + size >= total : !offset) return;
    this.list.ariaBusy = "true";
    await allSent();
    const { answer } = way > 0 ? await ask("listed", { ...this.query, place: this.place }) : { answer: this.page };
    this.load(Math.max(0, offset + way * size - Math.max(0, total - answer.total)), at);
  }

  move(way) {
    const row = this.rows[this.at + way];
    if (!this.list.ariaBusy) row ? this.choose(row) : this.turnPage(way, way > 0 ? 0 : -1);
  }

  judge(verdict) {
    const photograph = photographOf("many");
    const { view, draft, since } = photograph.look ?? {};
    const unseen = this.streak && performance.now() - since < GLANCE_MILLISECONDS;
    if (!view || photograph.editor.gesture) return;
    if (unseen || this.list.ariaBusy || !photograph.ready) return say("Too quick: that photograph had not been seen.");
    if (draft) return say("These outlines are not saved yet. Use them or undo them first.");
    if (verdict === "accepted" && view.unacceptable) return say(view.unacceptable);
    this.streak = [...(this.streak ?? []), { subject: photograph.subject, verdict: view.verdict }];
    if (view.key) photograph.decide({ verdict });
    this.move(1);
  }

  /** Straight after a verdict it is that one which is taken back, and not the next photograph's. */
  takeBack() {
    const [photograph, last] = [photographOf("many"), this.streak?.pop()];
    if (last) {
      if (last.subject.key) photograph.decide({ verdict: last.verdict }, last.subject);
      this.choose(last.subject);
    } else if (!this.streak && photograph.ready && photograph.look?.view.verdict) photograph.decide({ verdict: null });
    else say("There is no verdict to take back.");
  }

  /** `command` is a verdict, "undo", a way to move, or a row. */
  obey(command) {
    if (command === "undo") return this.takeBack();
    if (typeof command === "string") return this.judge(command);
    this.streak = null;
    typeof command === "number" ? this.move(command) : this.choose(command);
  }

  shortcut(event) {
    const taken = event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented;
    if (taken || !this.checkVisibility() || event.target.matches("input, textarea")) return;
    if (event.target.role === "tab" && event.key in ARROWS) return;
    const keys = { a: "accepted", r: "rejected", u: "undo", j: 1, k: -1, arrowright: 1, arrowleft: -1 };
    if (event.target === this.list) Object.assign(keys, { arrowdown: 1, arrowup: -1 });
    const command = keys[event.key.toLowerCase()];
    if (!command || (event.repeat && typeof command === "string")) return;
    event.preventDefault();
    this.obey(command);
  }
}

customElements.define("fundus-review", Review);
