// Runs once for each editor. Gradio supplies `element` and `trigger`.
const REACH = 1 / 8; // how far round an outline a pull is felt
const SHORTEST = 6;
const STEPS = { ArrowUp: 2, ArrowRight: 2, ArrowDown: -2, ArrowLeft: -2 };

const read = (group) => JSON.parse(group.dataset.outline);
const angle = (ray, count) => (2 * Math.PI * ray) / count;

function pull(group, { centre, radii }, ray, change) {
  const count = radii.length;
  const pulled = radii.map((radius, other) => {
    const apart = Math.abs(((other - ray + 1.5 * count) % count) - count / 2) / (REACH * count);
    return Math.max(SHORTEST, radius + (apart < 1 ? (change * (1 + Math.cos(Math.PI * apart))) / 2 : 0));
  });
  const points = pulled.map((radius, at) => [
    centre[0] + radius * Math.cos(angle(at, count)),
    centre[1] + radius * Math.sin(angle(at, count)),
  ]);
  group.dataset.outline = JSON.stringify({ centre, radii: pulled });
  for (const line of group.querySelectorAll("polygon")) line.setAttribute("points", points.join(" "));
  for (const handle of group.querySelectorAll("[data-ray]")) {
    handle.setAttribute("transform", `translate(${points[handle.dataset.ray]})`);
    handle.setAttribute("aria-valuenow", Math.round(pulled[handle.dataset.ray]));
  }
}

function send() {
  const groups = [...element.querySelectorAll("[data-outline]")];
  trigger("input", Object.fromEntries(groups.map((group) => [group.dataset.part, read(group).radii])));
}

element.addEventListener("pointerdown", (down) => {
  const group = down.target.closest("[data-outline]");
  if (!group) return;
  const outline = read(group);
  const count = outline.radii.length;
  const offset = (event) => {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(group.getScreenCTM().inverse());
    return [point.x - outline.centre[0], point.y - outline.centre[1]];
  };
  const [x, y] = offset(down);
  const ray = (Math.round((Math.atan2(y, x) / (2 * Math.PI)) * count) + count) % count;
  let moved = false;
  group.setPointerCapture(down.pointerId);
  group.onpointermove = (move) => {
    const [nowX, nowY] = offset(move);
    moved ||= Math.hypot(nowX - x, nowY - y) > 1;
    if (moved) pull(group, outline, ray, ((nowX - x) * x + (nowY - y) * y) / Math.hypot(x, y));
  };
  group.onlostpointercapture = () => {
    group.onpointermove = null;
    if (moved) send();
  };
});

element.addEventListener("keydown", (event) => {
  if (!(event.key in STEPS) || !event.target.dataset.ray) return;
  event.preventDefault();
  const group = event.target.closest("[data-outline]");
  pull(group, read(group), Number(event.target.dataset.ray), STEPS[event.key]);
});

element.addEventListener("keyup", (event) => {
  if (event.key in STEPS && event.target.dataset.ray) send();
});
