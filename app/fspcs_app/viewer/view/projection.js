/**
 * Where every shown row falls on the screen, and which of them are in sight. It works in CSS pixels and
 * on all rows, so neither the screen's density nor the share of points being drawn affects a selection.
 */

import { WIDTH_STEPS } from './cloud.js';
import { LARGEST_POINT, SMALLEST_POINT } from './shaders.js';

/** @import { Lens } from './camera.js' */
/** @import { Cloud } from './cloud.js' */

export class Projection {
  /** @param {Cloud} cloud @param {Lens} lens @param {number} pointSize */
  constructor(cloud, lens, pointSize) {
    this.lens = lens;
    // Small points let the eye through a surface, but must not let paint through.
    this.widthStep = (cloud.shape.spacing * Math.max(1, pointSize)) / WIDTH_STEPS;
    this.widths = cloud.shape.widths;
    this.width = Math.ceil(lens.width);
    this.height = Math.ceil(lens.height);
    /** Per row. `x` is NaN where the row is hidden, off the screen or behind the camera. */
    this.x = new Float32Array(cloud.count).fill(NaN);
    this.y = new Float32Array(cloud.count);
    this.depth = new Float32Array(cloud.count);
    /** Per pixel, the depth of the nearest point that covers it. */
    this.surface = new Float32Array(this.width * this.height).fill(Infinity);
    this.#project(cloud);
  }

  /** `Lens.project` for every row, without its allocations. @param {Cloud} cloud */
  #project({ count, shape: { points }, layers: { shown } }) {
    const { lens, surface, width, height } = this;
    const [[ex, ey, ez], [rx, ry, rz], [ux, uy, uz], [fx, fy, fz]] = [
      lens.eye,
      lens.right,
      lens.up,
      lens.forward,
    ];
    for (let row = 0; row < count; row++) {
      const dx = points[3 * row] - ex,
        dy = points[3 * row + 1] - ey,
        dz = points[3 * row + 2] - ez;
      const depth = dx * fx + dy * fy + dz * fz;
      if (!shown[row] || depth <= lens.near) continue;
      const scale = lens.scale(depth);
      const x = lens.width / 2 + scale * (dx * rx + dy * ry + dz * rz);
      const y = lens.height / 2 - scale * (dx * ux + dy * uy + dz * uz);
      if (x < 0 || y < 0 || x >= width || y >= height) continue;
      this.x[row] = x;
      this.y[row] = y;
      this.depth[row] = depth;

      const radius = this.radius(row);
      const left = Math.max(0, (x - radius) | 0),
        right = Math.min(width - 1, (x + radius) | 0);
      const bottom = Math.min(height - 1, (y + radius) | 0);
      for (let line = Math.max(0, (y - radius) | 0); line <= bottom; line++) {
        for (let pixel = line * width + left; pixel <= line * width + right; pixel++) {
          if (depth < surface[pixel]) surface[pixel] = depth;
        }
      }
    }
  }

  /** Half the width, in pixels, that a row on the screen covers. @param {number} row */
  radius(row) {
    const width = this.widths[row] * this.widthStep * this.lens.scale(this.depth[row]);
    return Math.min(LARGEST_POINT, Math.max(SMALLEST_POINT, width)) / 2;
  }

  /**
   * Whether a row on the screen lies at most `below` metres under the visible surface.
   * @param {number} row
   * @param {number} below
   */
  inSight(row, below) {
    const depth = this.depth[row];
    // On a slanted surface each point is partly covered by its nearer neighbours.
    const slack = (3 * (this.radius(row) + 1)) / this.lens.scale(depth);
    return depth <= this.surface[(this.y[row] | 0) * this.width + (this.x[row] | 0)] + slack + below;
  }

  /**
   * The rows within a rectangle of the screen.
   * @param {number} left
   * @param {number} top
   * @param {number} right
   * @param {number} bottom
   */
  within(left, top, right, bottom) {
    const { x, y } = this;
    const rows = [];
    for (let row = 0; row < x.length; row++) {
      if (x[row] >= left && x[row] <= right && y[row] >= top && y[row] <= bottom) rows.push(row);
    }
    return rows;
  }

  /**
   * The row in sight that is nearest to a place on the screen, or -1.
   * @param {number} x
   * @param {number} y
   * @param {number} [reach]
   */
  rowAt(x, y, reach = LARGEST_POINT / 2, rows = this.within(x - reach, y - reach, x + reach, y + reach)) {
    let [best, least] = [-1, reach];
    for (const row of rows) {
      const gap = Math.hypot(this.x[row] - x, this.y[row] - y);
      if (gap <= least && this.inSight(row, 0)) [best, least] = [row, gap];
    }
    return best;
  }

  /** The row under the pointer, or -1 over empty space. @param {number} x @param {number} y */
  pick(x, y) {
    const row = this.rowAt(x, y);
    const isNear = row >= 0 && Math.hypot(this.x[row] - x, this.y[row] - y) <= this.radius(row) + 6;
    return isNear ? row : -1;
  }
}
