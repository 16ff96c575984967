// <fundus-editor>: a picture with outlines to move, stretch and redraw. It fires "edited" with both outlines, and
// "zoom" with a point of the whole photograph that should be seen closer. It saves nothing itself.
import * as shapes from "./outlines.js";

const PARTS = ["disc", "cup"];
const GRIP = { touch: 24, pen: 14, mouse: 11 }; // how near a pointer must come, in screen pixels
const LEAST_DRAG = 3; // in screen pixels
const SMALLEST = 3; // an outline's height and width, in the photograph's pixels
const KEY_STEP = 1 / 250; // of the picture's side; five times that with Shift
const ARROWS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };
const NOTHING = { disc: null, cup: null };

const group = (part) => `
  <g data-part="${part}">
    <polygon class="line" role="button" aria-label="Whole ${part}"/>
    ${Object.keys(shapes.HANDLES)
      .map((side) => `<circle data-handle="${side}" role="button" aria-label="${side} of the ${part}"/>`)
      .join("")}
  </g>`;

/** Both outlines with one replaced, the cup held inside the disc. Null if that could not be measured. */
function replaced(outlines, part, points) {
  const usable = (outline) => Math.min(shapes.extent(outline, 0), shapes.extent(outline, 1)) >= SMALLEST;
  if (!points || !usable(points)) return null;
  const { disc, cup } = { ...outlines, [part]: points };
  if (!cup) return { disc, cup };
  if (!disc || shapes.beyond(disc, shapes.centreOf(cup)) > 0) return null;
  const held = shapes.inside(cup, disc);
  return usable(held) ? { disc, cup: held } : null;
}

class Editor extends HTMLElement {
  outlines = NOTHING;
  tool = null; // "adjust", "disc" or "cup"; null only shows
  gesture = null;

  connectedCallback() {
    if (this.svg) return;
    this.innerHTML = `<svg role="group" aria-label="The disc's and the cup's outlines"><image/>
      ${PARTS.map(group).join("")}<polyline class="stroke"/></svg>`;
    this.svg = this.firstElementChild;
    this.svg.onpointerdown = (event) => this.begin(event);
    this.svg.onpointermove = (event) => (this.gesture ? this.follow(event) : this.hover(event));
    this.svg.onpointerup = (event) => this.end(event);
    this.svg.onpointercancel = () => this.gesture && this.draw(this.gesture.before);
    this.svg.ondragstart = (event) => event.preventDefault(); // Firefox would carry the picture off
    this.svg.onkeydown = (event) => this.nudge(event);
  }

  /** `picture` is {src, box}, the box being [left, top, right, bottom] in the photograph. */
  frame(picture, zoomable = false) {
    const [x, y, right, bottom] = (this.box = picture.box);
    const [width, height] = [right - x, bottom - y];
    this.zoomable = zoomable;
    this.svg.setAttribute("viewBox", `${x} ${y} ${width} ${height}`);
    this.svg.style.setProperty("--side", `${width}px`);
    for (const [name, value] of Object.entries({ href: picture.src, x, y, width, height })) {
      this.svg.firstElementChild.setAttribute(name, value);
    }
  }

  use(tool) {
    this.tool = tool;
    this.svg.dataset.tool = tool ?? "";
    this.svg.style.cursor = "";
    for (const target of this.querySelectorAll("[role=button]")) {
      tool === "adjust" ? target.setAttribute("tabindex", 0) : target.removeAttribute("tabindex");
    }
  }

  /** Ends any gesture, so that one begun on other outlines can never be finished on these. */
  draw(outlines) {
    this.gesture = null;
    this.querySelector(".stroke").removeAttribute("points");
    this.paint(outlines ?? NOTHING);
  }

  paint(outlines) {
    this.outlines = outlines;
    for (const part of PARTS) {
      const [points, drawn] = [outlines[part], this.querySelector(`[data-part=${part}]`)];
      drawn.style.display = points ? "" : "none";
      if (!points) continue;
      drawn.firstElementChild.setAttribute("points", points.join(" "));
      for (const handle of drawn.querySelectorAll("[data-handle]")) {
        const [x, y] = shapes.furthest(points, ...shapes.HANDLES[handle.dataset.handle]);
        handle.setAttribute("transform", `translate(${x} ${y})`);
      }
    }
  }

  get pixel() {
    return 1 / this.svg.getScreenCTM().a;
  }

  place(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    return [x, y].map((value, axis) => Math.min(Math.max(value, this.box[axis]), this.box[axis + 2]));
  }

  /** What a press here takes hold of: the nearest handle, else the nearest line, else the outline that it is in. */
  grip(event) {
    const [at, near] = [this.place(event), (GRIP[event.pointerType] ?? GRIP.mouse) * this.pixel];
    const parts = ["cup", "disc"].filter((part) => this.outlines[part]);
    // The middle of a small cup must stay free, or a finger could never move it.
    const { cup } = this.outlines;
    const most = cup ? Math.min(near, shapes.distance(at, shapes.centreOf(cup))) : near;
    const nearest = (grips) => grips.filter(({ gap }) => gap < most).sort((a, b) => a.gap - b.gap)[0];
    const handles = parts.flatMap((part) =>
      Object.entries(shapes.HANDLES).map(([side, direction]) => ({
        part,
        gap: shapes.distance(at, shapes.furthest(this.outlines[part], ...direction)),
        cursor: direction[0] ? "ns-resize" : "ew-resize",
        change: (points, by) => shapes.stretched(points, side, by),
      })),
    );
    const lines = parts.map((part) => ({
      part,
      gap: 1.5 * Math.abs(shapes.beyond(this.outlines[part], at)),
      cursor: "grab",
      change: (points, by) => shapes.pulled(points, at, by),
    }));
    const around = parts.find((part) => shapes.beyond(this.outlines[part], at) < 0);
    return nearest(handles) ?? nearest(lines) ?? (around && { part: around, cursor: "move", change: shapes.moved });
  }

  hover(event) {
    if (this.tool === "adjust") this.svg.style.cursor = this.grip(event)?.cursor ?? "";
  }

  begin(event) {
    if (!this.tool || this.gesture || event.button) return;
    const grip = this.tool === "adjust" ? this.grip(event) : { part: this.tool };
    if (!grip) return;
    this.gesture = { ...grip, pointer: event.pointerId, before: this.outlines, stroke: [this.place(event)] };
    this.svg.setPointerCapture(event.pointerId);
  }

  follow(event) {
    const { part, change, before, stroke, pointer } = this.gesture;
    if (event.pointerId !== pointer) return;
    const at = this.place(event);
    if (stroke.length === 1 && shapes.distance(at, stroke[0]) < LEAST_DRAG * this.pixel) return;
    stroke.push(at);
    if (!change) return this.querySelector(".stroke").setAttribute("points", stroke.join(" "));
    const by = [at[0] - stroke[0][0], at[1] - stroke[0][1]];
    this.paint(replaced(before, part, change(before[part], by)) ?? this.outlines);
  }

  end(event) {
    if (event.pointerId !== this.gesture?.pointer) return;
    const { part, change, before, stroke } = this.gesture;
    let after = this.outlines;
    if (!change && stroke.length > 1) {
      const points = shapes.redrawn(before[part], stroke);
      // A disc drawn somewhere else leaves its cup behind, and needs a new one.
      after = replaced(before, part, points) ?? replaced({ ...before, cup: null }, part, part === "disc" && points) ?? before;
    }
    this.draw(after);
    if (after !== before) this.tell("edited", { outlines: after });
    else if (stroke.length === 1 && this.zoomable) this.tell("zoom", stroke[0]);
  }

  nudge(event) {
    const part = event.target.closest("[data-part]")?.dataset.part;
    if (!part || !(event.key in ARROWS) || this.gesture || this.tool !== "adjust") return;
    event.preventDefault();
    const step = (this.box[2] - this.box[0]) * KEY_STEP * (event.shiftKey ? 5 : 1);
    const [by, side, points] = [ARROWS[event.key].map((way) => way * step), event.target.dataset.handle, this.outlines[part]];
    const after = replaced(this.outlines, part, side ? shapes.stretched(points, side, by) : shapes.moved(points, by));
    if (!after) return;
    this.paint(after);
    this.tell("edited", { outlines: after, continued: event.repeat });
  }

  tell(name, detail) {
    this.dispatchEvent(new CustomEvent(name, { detail }));
  }
}

customElements.define("fundus-editor", Editor);
