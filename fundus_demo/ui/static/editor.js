// <fundus-editor>: a picture with outlines to move, stretch and redraw. It saves nothing, and tells its `owner`.

const GRIP = { touch: 24, pen: 14, mouse: 11 }; // how near a pointer must come, in screen pixels
const LEAST_DRAG = 3; // in screen pixels
const KEY_STEP = 1 / 250; // of the picture's side; five times that with Shift
const UNUSABLE = "That line was not used. Draw along a margin, or all the way round, with the cup inside the disc.";

function showPicture(svg, { src, box: [x, y, right, bottom] } = { src: "", box: [0, 0, 1, 1] }) {
  const [width, height] = [right - x, bottom - y];
  svg.setAttribute("viewBox", `${x} ${y} ${width} ${height}`);
  svg.style.setProperty("--side", `${width}px`);
  for (const [name, value] of Object.entries({ href: src, x, y, width, height }))
    svg.firstElementChild.setAttribute(name, value);
}

/** Where a pointer is, in the photograph. */
function placeOf(event, svg) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  const box = svg.viewBox.baseVal;
  return [Math.min(Math.max(x, box.x), box.x + box.width), Math.min(Math.max(y, box.y), box.y + box.height)];
}

const stepOf = (event, svg) =>
  ARROWS[event.key].map((way) => way * svg.viewBox.baseVal.width * KEY_STEP * (event.shiftKey ? 5 : 1));

class Editor extends HTMLElement {
  gesture = null;
  tool = null;

  /** @param {Photograph} owner */
  connect(owner) {
    this.owner = owner;
    this.svg = this.querySelector("svg");
    this.svg.onpointerdown = (event) => this.begin(event);
    this.svg.onpointermove = (event) => this.follow(event);
    this.svg.onpointerup = (event) => this.end(event);
    this.svg.onkeydown = (event) => this.nudge(event);
    // A handle that a drag left in focus would take the arrow keys, and Firefox would carry the picture off.
    this.svg.onmousedown = (event) => event.preventDefault();
    // A second finger, wherever it lands, means a pinch.
    const cancel = () => this.gesture && this.draw(this.gesture.before);
    addEventListener("pointerdown", cancel, { capture: true });
    this.svg.onpointercancel = cancel;
    return this;
  }

  /** "adjust", "disc" or "cup"; null only shows. */
  use(tool) {
    [this.tool, this.svg.dataset.tool, this.svg.style.cursor] = [tool, tool ?? "", ""];
    for (const target of this.querySelectorAll("[role=button]"))
      target.setAttribute("tabindex", tool === "adjust" ? "0" : "-1");
  }

  /** Ends any gesture, so that one begun on other outlines can never be finished on these. */
  draw(outlines) {
    this.gesture = null;
    this.querySelector(".stroke").removeAttribute("points");
    this.paint(outlines ?? {});
  }

  paint(outlines) {
    this.outlines = outlines;
    for (const part of ["disc", "cup"]) {
      const [points, drawn] = [outlines[part], this.querySelector(`[data-part=${part}]`)];
      drawn.toggleAttribute("hidden", !points);
      drawn.firstElementChild.setAttribute("points", points?.join(" ") ?? "");
      for (const handle of points ? drawn.querySelectorAll("circle") : [])
        handle.setAttribute("transform", `translate(${furthest(points, ...HANDLES[handle.dataset.handle])})`);
    }
  }

  changeBy(part, side) {
    if (side) return (outlines, by) => stretched(outlines[part], side, by);
    return ({ disc, cup }, by) => (part === "disc" ? moved(disc, by) : movedWithin(cup, by, disc));
  }

  /** What a press here takes hold of: the nearest handle, else the nearest line, else the outline that it is in. */
  grip(event) {
    const [at, { outlines }, parts] = [placeOf(event, this.svg), this, ["cup", "disc"]];
    // The middle of a small cup must stay free, or a finger could never move it.
    const slack = (GRIP[event.pointerType] ?? GRIP.mouse) / this.svg.getScreenCTM().a;
    const near = Math.min(slack, distance(at, centreOf(outlines.cup)));
    const nearest = (grips) => grips.filter(({ gap }) => gap < near).sort((a, b) => a.gap - b.gap)[0];
    const handles = parts.flatMap((part) =>
      Object.entries(HANDLES).map(([side, [axis, sign]]) => {
        const gap = distance(at, furthest(outlines[part], axis, sign));
        return { part, gap, cursor: axis ? "ns-resize" : "ew-resize", change: this.changeBy(part, side) };
      }),
    );
    const lines = parts.map((part) => {
      const gap = 1.5 * Math.abs(beyond(outlines[part], at));
      return { part, gap, cursor: "grab", change: (before, by) => pulled(before[part], at, by) };
    });
    const part = parts.find((each) => beyond(outlines[each], at) < 0);
    return nearest(handles) ?? nearest(lines) ?? (part && { part, cursor: "move", change: this.changeBy(part) });
  }

  begin(event) {
    this.owner.touched(event);
    if (!this.tool || !event.isPrimary || event.button) return;
    const grip = this.tool === "adjust" ? this.grip(event) : { part: this.tool };
    this.gesture = { ...grip, before: this.outlines, stroke: [placeOf(event, this.svg)] };
    this.svg.setPointerCapture(event.pointerId);
  }

  follow(event) {
    if (!this.gesture && this.tool === "adjust") this.svg.style.cursor = this.grip(event)?.cursor ?? "";
    if (!this.gesture?.part) return;
    const [{ part, change, before, stroke }, at] = [this.gesture, placeOf(event, this.svg)];
    const still = distance(at, stroke[0]) * this.svg.getScreenCTM().a < LEAST_DRAG;
    if (still && stroke.length === 1) return;
    stroke.push(at);
    if (!change) return this.querySelector(".stroke").setAttribute("points", stroke.join(" "));
    const by = [at[0] - stroke[0][0], at[1] - stroke[0][1]];
    this.paint(still ? before : (replaced(before, part, change(before, by)) ?? this.outlines));
  }

  end(event) {
    if (!this.gesture) return;
    const { part, change, before, stroke } = this.gesture;
    // A disc drawn somewhere else leaves its cup behind, and needs a new one.
    const using = (points) => replaced(before, part, points) ?? replaced({}, part, points);
    const after = !change && stroke.length > 1 ? using(redrawn(before[part], stroke)) : this.outlines;
    if (!after) say(UNUSABLE);
    const changed = after && !alike(after, before);
    this.draw(changed ? after : before);
    if (changed) this.owner.edited(after);
    else if (stroke.length === 1) this.owner.clicked(placeOf(event, this.svg));
  }

  nudge(event) {
    const part = event.target.closest("[data-part]")?.dataset.part;
    if (!part || !(event.key in ARROWS) || this.gesture || this.tool !== "adjust") return;
    event.preventDefault();
    const change = this.changeBy(part, event.target.dataset.handle);
    const after = replaced(this.outlines, part, change(this.outlines, stepOf(event, this.svg)));
    if (after && !alike(after, this.outlines)) this.owner.edited(after, event.repeat);
  }
}

customElements.define("fundus-editor", Editor);
