/** Which rows a shape on the screen takes. */

/** @import { Projection } from '../view/projection.js' */
/** @typedef {[number, number]} Place */
/** @typedef {{depth: number, through: boolean}} Reach How far below the visible surface to go. */

/** Whether the pointer went far enough not to mean a click. @param {Place[]} path */
export const isDrag = (path) => path.some(([x, y]) => Math.hypot(x - path[0][0], y - path[0][1]) > 6);

/**
 * The rows under a round brush of `radius` pixels that moves from one place to another.
 * @param {Projection} projection @param {Place} from @param {Place} to @param {number} radius @param {Reach} reach
 */
export function underBrush(projection, from, to, radius, { depth, through }) {
  const near = inBounds(projection, [from, to], radius);
  const steps = Math.ceil(Math.hypot(to[0] - from[0], to[1] - from[1]) / (radius / 3));
  const rows = [];
  for (let step = 0; step <= steps; step++) {
    const [x, y] = from.map((start, axis) => start + ((to[axis] - start) * step) / (steps || 1));
    const inside = near.filter(
      (row) => (projection.x[row] - x) ** 2 + (projection.y[row] - y) ** 2 <= radius ** 2,
    );
    const anchor = projection.depth[projection.rowAt(x, y, radius, inside)];
    // Keeping near the depth under its centre stops a brush that overhangs a chair from painting the floor.
    const thickness = (1.5 * radius) / projection.lens.scale(anchor) + depth;
    for (const row of inside) {
      if (
        through ||
        (Math.abs(projection.depth[row] - anchor) <= thickness && projection.inSight(row, depth))
      )
        rows.push(row);
    }
  }
  return rows;
}

/** @param {Projection} projection @param {Place[]} outline @param {Reach} reach */
export function insideOutline(projection, outline, { depth, through }) {
  return inBounds(projection, outline, 0).filter(
    (row) =>
      (through || projection.inSight(row, depth)) && encloses(outline, projection.x[row], projection.y[row]),
  );
}

/** @param {Projection} projection @param {Place[]} places @param {number} margin */
function inBounds(projection, places, margin) {
  const [xs, ys] = [places.map(([x]) => x), places.map(([, y]) => y)];
  return projection.within(
    Math.min(...xs) - margin,
    Math.min(...ys) - margin,
    Math.max(...xs) + margin,
    Math.max(...ys) + margin,
  );
}

/**
 * By winding number, so that a lasso that overshoots its start leaves no hole.
 * @param {Place[]} outline
 * @param {number} x
 * @param {number} y
 */
function encloses(outline, x, y) {
  let winding = 0;
  for (let index = 0, last = outline.length - 1; index < outline.length; last = index++) {
    const a = outline[last],
      b = outline[index];
    if (a[1] <= y !== b[1] <= y && x < a[0] + ((y - a[1]) * (b[0] - a[0])) / (b[1] - a[1]))
      winding += a[1] <= y ? 1 : -1;
  }
  return winding !== 0;
}
