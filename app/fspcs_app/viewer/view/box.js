/** Upright boxes on the screen, and their handles. A box is x, y, z, length, width, height and yaw. */

import { corners, dot, moved } from './camera.js';

/** @import { Place } from '../edit/select.js' */
/** @import { Lens } from './camera.js' */

/**
 * @typedef {object} Handle
 * @property {'face' | 'move' | 'turn'} kind
 * @property {number[]} point
 * @property {(from: Place, to: Place) => number[]} drag The box after a drag.
 */

const GRIP_PIXELS = 9;
const TURN_PIXELS = 34;
const THINNEST = 0.001;
const UP = [0, 0, 1];

/** The directions of a box's length, width and height. @param {number[]} box */
function sides(box) {
  const [cos, sin] = [Math.cos(box[6]), Math.sin(box[6])];
  return [[cos, sin, 0], [-sin, cos, 0], UP];
}

/** In the order of `corners`. @param {number[]} box */
export function boxCorners(box) {
  const halves = [-0.5, 0.5].map((sign) => box.slice(3, 6).map((size) => sign * size));
  return corners(halves).map((offsets) =>
    sides(box).reduce((point, side, axis) => moved(point, side, offsets[axis]), box.slice(0, 3)),
  );
}

/** An SVG path along the edges between eight corners, cut at the eye. @param {number[][]} points @param {Lens} lens */
export function wireframe(points, lens) {
  let path = '';
  points.forEach((from, index) => {
    for (const bit of [1, 2, 4].filter((axis) => !(index & axis))) {
      const ends = [from, points[index | bit]];
      const [a, b] = ends.map((end) => lens.project(end).depth - lens.near);
      if (a <= 0 && b <= 0) continue;
      if (a < 0 || b < 0) ends[a < 0 ? 0 : 1] = moved(from, moved(ends[1], from, -1), a / (a - b));
      path += `M${ends
        .map((end) => lens.project(end))
        .map(({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`)
        .join('L')}`;
    }
  });
  return path;
}

/**
 * The handles that can be worked from this side: a face that looks at the eye cannot be dragged.
 * @param {number[]} box @param {Lens} lens @returns {Handle[]}
 */
export function handles(box, lens) {
  const centre = box.slice(0, 3);
  const { x, y, depth } = lens.project(centre);
  if (depth <= lens.near) return [];
  const sight = lens.ray(x, y).direction;
  const isFromAbove = Math.abs(sight[2]) > 0.2;
  /** Where a place on the screen meets the plane through the centre. @param {Place} place @param {number[]} normal */
  const onPlane = (place, normal) => {
    const { origin, direction } = lens.ray(...place);
    return moved(origin, direction, dot(moved(centre, origin, -1), normal) / dot(direction, normal));
  };
  /** @param {Place} from @param {Place} to @param {number[]} normal */
  const shift = (from, to, normal) => moved(onPlane(to, normal), onPlane(from, normal), -1);

  /** @type {Handle[]} */
  const found = sides(box).flatMap((side, axis) =>
    (Math.abs(dot(side, sight)) > 0.95 ? [] : [-1, 1]).map((sign) => ({
      kind: 'face',
      point: moved(centre, side, (sign * box[3 + axis]) / 2),
      drag(from, to) {
        const outwards = sign * dot(shift(from, to, moved(sight, side, -dot(sight, side))), side);
        const growth = Math.max(outwards, THINNEST - box[3 + axis]);
        return [...moved(centre, side, (sign * growth) / 2), ...box.slice(3)].with(
          3 + axis,
          box[3 + axis] + growth,
        );
      },
    })),
  );
  found.push({
    kind: 'move',
    point: centre,
    drag: (from, to) => [...moved(centre, shift(from, to, isFromAbove ? UP : sight), 1), ...box.slice(3)],
  });
  if (isFromAbove) {
    /** @param {Place} place */
    const bearing = (place) => {
      const [east, north] = moved(onPlane(place, UP), centre, -1);
      return Math.atan2(north, east);
    };
    found.push({
      kind: 'turn',
      point: moved(centre, sides(box)[0], box[3] / 2 + TURN_PIXELS / lens.scale(depth)),
      drag: (from, to) => box.with(6, box[6] + bearing(to) - bearing(from)),
    });
  }
  return found.filter(({ point }) => lens.project(point).depth > lens.near);
}

/** @param {number[]} box @param {Lens} lens @param {Place} place */
export function handleAt(box, lens, place) {
  /** @param {Handle} handle */
  const gap = ({ point }) => Math.hypot(lens.project(point).x - place[0], lens.project(point).y - place[1]);
  return handles(box, lens)
    .filter((handle) => gap(handle) <= GRIP_PIXELS)
    .sort((a, b) => gap(a) - gap(b))[0];
}
