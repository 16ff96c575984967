// <fundus-visits>: the photographs of one eye in the order in which they are compared, with their dates.

class Visits extends HTMLElement {
  asked = 0;

  /** @param {Gradio} gradio */
  connect({ trigger }) {
    this.trigger = trigger;
    const subjectOf = (target) => JSON.parse(target.closest("li").dataset.subject);
    // A text box tells of a change on Enter or on being left, so no half-typed date is sent.
    on(this, "change", "input", (box) => {
      box.defaultValue = box.value;
      act("arrange", subjectOf(box), { date: box.value });
    });
    on(this, "click", "button", async (button, { detail }) => {
      const { order, does } = detail < 2 ? button.dataset : {};
      const [photograph, subject] = [photographOf("visits"), subjectOf(button)];
      if (order) act("arrange", subject, { order: JSON.parse(order) });
      if (does === "remove") remove({ place: "visits", subject });
      if (does === "open" && same(photograph.subject, subject)) return photograph.open(null);
      if (does === "open") await photograph.show(ask("view", { id: subject.id }));
      if (does === "open") photograph.scrollIntoView({ block: "nearest" });
    });
    listeners.push(() => this.refresh());
    this.refresh();
  }

  async refresh() {
    const asked = ++this.asked;
    this.classList.toggle("stale", outbox.length > 0);
    await allSent();
    const { answer } = await ask("visits");
    while (this.matches(":active")) await pause(100); // a click would be lost with its button
    if (!answer || asked !== this.asked) return;
    this.classList.remove("stale");
    if (answer.version !== this.version) this.trigger("change");
    this.version = answer.version;
    const focused = /** @type {HTMLInputElement} */ (document.activeElement);
    const typing = this.contains(focused) && focused.matches("input") && focused.value !== focused.defaultValue;
    if (typing || this.innerHTML === answer.html) return;
    this.innerHTML = answer.html;
    if (!focused.isConnected) document.getElementById(focused.id)?.focus();
  }
}

customElements.define("fundus-visits", Visits);
