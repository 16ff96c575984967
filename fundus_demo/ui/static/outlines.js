// The editor's geometry. An outline is a list of [x, y] in the photograph's pixels, star-shaped about its centre.
const RAYS = 128;
const TURN = 2 * Math.PI;
const PULL = TURN / 8; // how far round an outline a pull is felt
const JOIN = TURN / 16; // over which a redrawn stretch eases into the rest
const SMALLEST = 3; // an outline's height and width
const TOUCHING = 0.05;
const ANGLES = Array.from({ length: RAYS }, (_, ray) => (TURN * ray) / RAYS);

// Each handle is the outline's furthest point along an axis.
const HANDLES = { top: [1, -1], right: [0, 1], bottom: [1, 1], left: [0, -1] };
const ARROWS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const centreOf = (points) => [0, 1].map((axis) => points.reduce((sum, p) => sum + p[axis], 0) / points.length);
const furthest = (points, axis, sign) => points.reduce((a, b) => (sign * b[axis] > sign * a[axis] ? b : a));
const extent = (points, axis) => furthest(points, axis, 1)[axis] - furthest(points, axis, -1)[axis];
const sizeOf = (points) => Math.max(extent(points, 0), extent(points, 1));

const angleOf = (point, centre) => Math.atan2(point[1] - centre[1], point[0] - centre[0]);
const along = (centre, angle, radius) => [centre[0] + radius * Math.cos(angle), centre[1] + radius * Math.sin(angle)];
const apart = (a, b) => Math.abs(((((a - b) % TURN) + 1.5 * TURN) % TURN) - Math.PI);
const fading = (share) => (share < 1 ? (1 + Math.cos(Math.PI * share)) / 2 : 0);
const looped = (points) => [...points, points[0]];

/** How far a ray runs until it last crosses a line, or 0 if it never does. */
function reach(line, origin, angle) {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  let [last, from, before] = [0, 0, Number.NaN];
  for (const point of line) {
    const [x, y] = [point[0] - origin[0], point[1] - origin[1]];
    const [to, after] = [x * cos + y * sin, y * cos - x * sin];
    const crosses = before * after <= 0 && before !== after;
    if (crosses) last = Math.max(last, from + ((to - from) * before) / (before - after));
    [from, before] = [to, after];
  }
  return last;
}

const radii = (line, centre) => ANGLES.map((angle) => reach(line, centre, angle));
const fromRadii = (centre, lengths) => lengths.map((radius, ray) => along(centre, ANGLES[ray], radius));

/** Takes the tremor out of a hand's line, and makes it star-shaped about its own centre. */
function tidied(centre, lengths) {
  const smooth = lengths.map((radius, ray) => (lengths.at(ray - 1) + 2 * radius + lengths[(ray + 1) % RAYS]) / 4);
  const points = fromRadii(centre, smooth);
  const middle = centreOf(points);
  return fromRadii(middle, radii(looped(points), middle));
}

/** How far a point lies outside an outline; negative inside. */
function beyond(points, point) {
  const centre = centreOf(points);
  return distance(point, centre) - reach(looped(points), centre, angleOf(point, centre));
}

/** Any point beyond `outer` is pulled back onto it, as the measures do. */
function inside(points, outer) {
  const [centre, edge] = [centreOf(outer), looped(outer)];
  return points.map((point) => {
    const angle = angleOf(point, centre);
    const most = reach(edge, centre, angle);
    return distance(point, centre) > most ? along(centre, angle, most) : point;
  });
}

const moved = (points, by) => points.map(([x, y]) => [x + by[0], y + by[1]]);

/** A cup goes as far as its disc lets it, and keeps its shape. */
function movedWithin(points, by, outer) {
  const after = (share) => moved(points, [share * by[0], share * by[1]]);
  const fits = (share) => after(share).every((point) => beyond(outer, point) < TOUCHING);
  if (fits(1)) return after(1);
  let share = 0;
  for (let step = 1 / 2; step > 1 / 500; step /= 2) if (fits(share + step)) share += step;
  return after(share);
}

/** Both outlines with one replaced, the cup held inside the disc. Null if that could not be measured. */
function replaced(outlines, part, points) {
  const usable = (outline) => Math.min(extent(outline, 0), extent(outline, 1)) >= SMALLEST;
  if (!points || !usable(points)) return null;
  const [disc, cup] = part === "disc" ? [points, outlines.uncut ?? outlines.cup] : [outlines.disc, points];
  if (!cup) return { disc, cup };
  if (!disc || beyond(disc, centreOf(cup)) > 0) return null;
  const held = inside(cup, disc);
  return usable(held) ? { disc, cup: held, uncut: part === "disc" ? cup : undefined } : null;
}

const coincide = (a, b) => a.length === b.length && a.every((point, at) => distance(point, b[at]) < 2 * TOUCHING);
const alike = (a, b) => ["disc", "cup"].every((part) => coincide(a?.[part] ?? [], b?.[part] ?? []));

/** The handle goes `by`, the opposite side stays, and the rest follows in proportion. Null if they would cross. */
function stretched(points, handle, by) {
  const [axis, sign] = HANDLES[handle];
  const [fixed, span] = [furthest(points, axis, -sign)[axis], sign * extent(points, axis)];
  if ((span + by[axis]) / span <= 0) return null;
  return points.map((point) => point.map((value, own) => value + (by[own] * (point[axis] - fixed)) / span));
}

/** The line near `from` follows the pointer in or out. */
function pulled(points, from, by) {
  const centre = centreOf(points);
  const angle = angleOf(from, centre);
  const change = by[0] * Math.cos(angle) + by[1] * Math.sin(angle);
  const angles = points.map((point) => angleOf(point, centre));
  const far = points.map((point, at) => distance(point, centre) + change * fading(apart(angles[at], angle) / PULL));
  return Math.min(...far) > 0 ? angles.map((own, at) => along(centre, own, far[at])) : null;
}

/** A stroke that comes back round is a new outline. Any other replaces the stretch of `points` that it runs beside. */
function redrawn(points, stroke) {
  const size = sizeOf(stroke);
  const length = stroke.slice(1).reduce((sum, point, at) => sum + distance(point, stroke[at]), 0);
  if (length > 2 * size && distance(stroke[0], stroke.at(-1)) < size / 2) {
    const middle = [0, 1].map((axis) => furthest(stroke, axis, -1)[axis] + extent(stroke, axis) / 2);
    const lengths = radii(looped(stroke), middle);
    return lengths.includes(0) ? null : tidied(middle, lengths);
  }
  if (!points) return null;
  const centre = centreOf(points);
  const [old, drawn] = [radii(looped(points), centre), radii(stroke, centre)];
  const covered = [...drawn.keys()].filter((ray) => drawn[ray]);
  if (!covered.length) return null;
  const lengths = old.map((radius, ray) => {
    const gap = (other) => apart(ANGLES[ray], ANGLES[other]);
    const nearest = covered.reduce((a, b) => (gap(b) < gap(a) ? b : a));
    return radius * (drawn[nearest] / old[nearest]) ** fading(gap(nearest) / JOIN);
  });
  return tidied(centre, lengths);
}
