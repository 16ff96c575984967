// The tabs for one eye and for both, and what the whole page remembers across a reload.
import { announce, ask, beforeDownloads, busy, download, kept, onChange, onPulse, remove } from "./desk.js";
import "./drop.js";
import "./photograph.js";

/** <fundus-eye>: a box for one photograph, and that photograph. */
class Eye extends HTMLElement {
  connectedCallback() {
    if (this.drop) return;
    [this.drop, this.photograph] = ["fundus-drop", "fundus-photograph"].map((tag) => this.querySelector(tag));
    const place = this.drop.getAttribute("place");
    const show = () => this.photograph.show(place);
    this.addEventListener("opened", () => this.drop.toggleAttribute("filled", Boolean(this.photograph.view)));
    this.querySelector(".remove").onclick = () => remove(place, this.photograph.view.id);
    this.querySelector(".example")?.addEventListener("click", ({ target }) =>
      busy(target, async () => {
        await beforeDownloads(ask("example", { place }, "PUT"));
        announce({ place });
      }),
    );
    onChange((what) => !what.key && (what.place ?? place) === place && show());
    queueMicrotask(show);
  }
}

/** <fundus-both>: the difference between the two eyes. */
class Both extends HTMLElement {
  asked = 0;

  connectedCallback() {
    if (this.asked) return;
    this.querySelector("button").onclick = ({ target }) => busy(target, () => download("download/both"));
    onChange(({ place }) => place !== "many" && this.compare());
    onPulse(() => this.compare());
    this.compare();
  }

  async compare() {
    const asked = ++this.asked;
    const words = await ask("both");
    if (asked !== this.asked) return;
    this.firstElementChild.innerHTML = words;
    this.hidden = !words;
  }
}

/** <fundus-memory>: stands after the tabs, and opens the one that was open before. */
class Memory extends HTMLElement {
  connectedCallback() {
    this.querySelector("button").onclick = () => remove();
    const tabs = () => [...document.querySelectorAll("[role=tab]")];
    const reopen = () => {
      if (!tabs().length) return requestAnimationFrame(reopen);
      tabs().find((tab) => tab.textContent === kept["fundus-demo tab"])?.click();
      addEventListener("click", ({ target }) => target.role === "tab" && (kept["fundus-demo tab"] = target.textContent));
    };
    reopen();
  }
}

customElements.define("fundus-eye", Eye);
customElements.define("fundus-both", Both);
customElements.define("fundus-memory", Memory);
