// The editor's geometry. An outline is a list of [x, y] in the photograph's pixels, star-shaped about its centre.
const RAYS = 128;
const TURN = 2 * Math.PI;
const PULL_REACH = TURN / 8; // how far round an outline a pull is felt
const JOIN = TURN / 16; // over which a redrawn stretch eases into the rest
const ANGLES = Array.from({ length: RAYS }, (_, ray) => (TURN * ray) / RAYS);

// Each handle is the outline's furthest point along an axis.
export const HANDLES = { top: [1, -1], right: [0, 1], bottom: [1, 1], left: [0, -1] };

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const centreOf = (points) => [0, 1].map((axis) => points.reduce((sum, p) => sum + p[axis], 0) / points.length);
export const furthest = (points, axis, sign) => points.reduce((a, b) => (sign * b[axis] > sign * a[axis] ? b : a));
export const extent = (points, axis) => furthest(points, axis, 1)[axis] - furthest(points, axis, -1)[axis];
export const sizeOf = (points) => Math.max(extent(points, 0), extent(points, 1));

const angleOf = (point, centre) => Math.atan2(point[1] - centre[1], point[0] - centre[0]);
const along = (centre, angle, radius) => [centre[0] + radius * Math.cos(angle), centre[1] + radius * Math.sin(angle)];
const apart = (a, b) => Math.abs(((((a - b) % TURN) + 1.5 * TURN) % TURN) - Math.PI);
const fading = (share) => (share < 1 ? (1 + Math.cos(Math.PI * share)) / 2 : 0);
const closed = (points) => [...points, points[0]];

/** How far a ray runs until it last crosses a line, or 0 if it never does. */
function reach(line, origin, angle) {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const seen = line.map(([x, y]) => [x - origin[0], y - origin[1]]).map(([x, y]) => [x * cos + y * sin, y * cos - x * sin]);
  let last = 0;
  for (let at = 1; at < seen.length; at++) {
    const [[from, before], [to, after]] = [seen[at - 1], seen[at]];
    if (before > 0 !== after > 0) last = Math.max(last, from + ((to - from) * before) / (before - after));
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
  return fromRadii(middle, radii(closed(points), middle));
}

/** How far a point lies outside an outline; negative inside. */
export function beyond(points, point) {
  const centre = centreOf(points);
  return distance(point, centre) - reach(closed(points), centre, angleOf(point, centre));
}

/** Any point beyond `outer` is pulled back onto it, as the measures do. */
export function inside(points, outer) {
  const [centre, edge] = [centreOf(outer), closed(outer)];
  return points.map((point) => {
    const angle = angleOf(point, centre);
    const most = reach(edge, centre, angle);
    return distance(point, centre) > most ? along(centre, angle, most) : point;
  });
}

export const moved = (points, by) => points.map(([x, y]) => [x + by[0], y + by[1]]);

/** The handle goes `by`, the opposite side stays, and the rest follows in proportion. Null if they would cross. */
export function stretched(points, handle, by) {
  const [axis, sign] = HANDLES[handle];
  const [fixed, span] = [furthest(points, axis, -sign)[axis], sign * extent(points, axis)];
  if ((span + by[axis]) / span <= 0) return null;
  return points.map((point) => point.map((value, own) => value + (by[own] * (point[axis] - fixed)) / span));
}

/** The line near `from` follows the pointer in or out. */
export function pulled(points, from, by) {
  const centre = centreOf(points);
  const angle = angleOf(from, centre);
  const change = by[0] * Math.cos(angle) + by[1] * Math.sin(angle);
  const lengths = points.map((point) => distance(point, centre) + change * fading(apart(angleOf(point, centre), angle) / PULL_REACH));
  return Math.min(...lengths) > 0 ? points.map((point, at) => along(centre, angleOf(point, centre), lengths[at])) : null;
}

/** A stroke that comes back round is a new outline. Any other replaces the stretch of `points` that it runs beside. */
export function redrawn(points, stroke) {
  const size = sizeOf(stroke);
  const length = stroke.slice(1).reduce((sum, point, at) => sum + distance(point, stroke[at]), 0);
  if (length > 2 * size && distance(stroke[0], stroke.at(-1)) < size / 2) {
    const middle = [0, 1].map((axis) => furthest(stroke, axis, -1)[axis] + extent(stroke, axis) / 2);
    const lengths = radii(closed(stroke), middle);
    return lengths.includes(0) ? null : tidied(middle, lengths);
  }
  if (!points) return null;
  const centre = centreOf(points);
  const [old, drawn] = [radii(closed(points), centre), radii(stroke, centre)];
  const covered = [...drawn.keys()].filter((ray) => drawn[ray]);
  if (!covered.length) return null;
  const lengths = old.map((radius, ray) => {
    const gap = (other) => apart(ANGLES[ray], ANGLES[other]);
    const nearest = covered.reduce((a, b) => (gap(b) < gap(a) ? b : a));
    return radius * (drawn[nearest] / old[nearest]) ** fading(gap(nearest) / JOIN);
  });
  return tidied(centre, lengths);
}
