/** A scene in the browser: every row's position, and layers of one value per row. */

import { corners } from './camera.js';

/** @import { Clip } from '../store.js' */

/**
 * @typedef {object} Shape Lengths are in metres.
 * @property {Float32Array} points x, y, z per row; NaN on invalid rows.
 * @property {Uint8Array} widths How wide to draw each row, in `WIDTH_STEPS` per spacing.
 * @property {Uint8Array} [colors] r, g, b per row.
 * @property {Uint8Array} [intensity]
 * @property {number[]} low The scene's box.
 * @property {number[]} high
 * @property {number[]} origin The file's coordinates of zero.
 * @property {number[]} axes The file's axis for each of ours.
 * @property {number[]} scales Metres, with a sign, per unit of the file along each of our axes.
 * @property {number} spacing How wide a typical point must be drawn to close a surface.
 * @property {number | null} ceiling
 */

export const WIDTH_STEPS = 64;
/** The values of `coseg.Source`, by index. */
export const SOURCES = ['', 'painted', 'accepted', 'imported'];

export class Cloud {
  /** @param {string} hash @param {Shape} shape */
  constructor(hash, shape) {
    this.hash = hash;
    this.shape = shape;
    const count = (this.count = shape.points.length / 3);
    this.layers = {
      labels: new Uint16Array(count),
      sources: new Uint8Array(count),
      /** Whether the row is known not to be the current class. */
      rejected: new Uint8Array(count),
      proposals: new Uint16Array(count),
      doubt: new Uint8Array(count),
      /** The place of the row's object in `state.objects`, from 1. */
      objects: new Uint16Array(count),
      /** What is drawn and what can be selected: the two always agree. */
      shown: new Uint8Array(count),
    };
    /** Raised when a layer changes, so that it is sent to the GPU only then. */
    this.versions = { labels: 0, sources: 0, rejected: 0, proposals: 0, doubt: 0, objects: 0, shown: 0 };
  }

  /** @param {Partial<Cloud['layers']>} layers */
  set(layers) {
    for (const [key, values] of Object.entries(layers)) {
      const name = /** @type {keyof Cloud['layers']} */ (key);
      const layer = this.layers[name];
      let row = 0;
      while (row < this.count && layer[row] === values[row]) row++;
      if (row === this.count) continue;
      layer.set(values);
      this.versions[name]++;
    }
  }

  /** @param {number} row */
  position(row) {
    return [...this.shape.points.subarray(3 * row, 3 * row + 3)];
  }

  /** In the file's own units and axes. @param {number[]} point */
  toFile(point) {
    const { origin, axes, scales } = this.shape;
    const position = [...origin];
    point.forEach((metres, axis) => (position[axes[axis]] += metres / scales[axis]));
    return position;
  }

  /** @param {number[]} position */
  fromFile(position) {
    const { origin, axes, scales } = this.shape;
    return axes.map((theirs, axis) => (position[theirs] - origin[theirs]) * scales[axis]);
  }

  /** The row's label, or else its proposal. @param {number} row */
  classOf(row) {
    return this.layers.labels[row] || this.layers.proposals[row];
  }

  /** @param {(row: number) => unknown} test */
  rowsWhere(test) {
    const rows = [];
    for (let row = 0; row < this.count; row++) if (test(row)) rows.push(row);
    return rows;
  }

  /** The coordinate at a fraction of the scene's box. @param {number} axis @param {number} fraction */
  along(axis, fraction) {
    return this.shape.low[axis] + fraction * (this.shape.high[axis] - this.shape.low[axis]);
  }

  /** @param {number} axis @param {number} coordinate */
  fraction(axis, coordinate) {
    const { low, high } = this.shape;
    return Math.min(1, Math.max(0, (coordinate - low[axis]) / (high[axis] - low[axis] || 1)));
  }

  /** The corners of a clip box. @param {Clip} clip */
  box(clip) {
    return [0, 1].map((end) => clip.map((range, axis) => this.along(axis, range[end])));
  }

  /**
   * Show the valid rows in the clip box that pass a test. A range that reaches its end is open there.
   * @param {Clip} clip @param {((row: number) => boolean) | null} [test]
   */
  showOnly(clip, test = null) {
    const [x0, y0, z0] = clip.map(([from], axis) => (from > 0 ? this.along(axis, from) : -Infinity));
    const [x1, y1, z1] = clip.map(([, to], axis) => (to < 1 ? this.along(axis, to) : Infinity));
    const { points } = this.shape;
    const shown = new Uint8Array(this.count);
    for (let row = 0; row < this.count; row++) {
      const x = points[3 * row],
        y = points[3 * row + 1],
        z = points[3 * row + 2];
      if (x >= x0 && x <= x1 && y >= y0 && y <= y1 && z >= z0 && z <= z1 && (!test || test(row)))
        shown[row] = 1;
    }
    this.set({ shown });
  }

  /**
   * A few thousand positions from within a box, for a camera to frame; its corners if it is empty.
   * @param {number[][]} box
   */
  outline(box) {
    const step = Math.ceil(this.count / 4000);
    const some = Array.from({ length: this.count / step }, (_, index) => this.position(index * step));
    const inside = some.filter((point) =>
      point.every((value, axis) => value >= box[0][axis] && value <= box[1][axis]),
    );
    return inside.length > 100 ? inside : corners(box);
  }

  /** A cloud of these rows' positions alone. @param {Uint32Array} rows @param {number} spacing */
  subset(rows, spacing) {
    const points = new Float32Array(3 * rows.length);
    rows.forEach((row, index) => points.set(this.position(row), 3 * index));
    const widths = new Uint8Array(rows.length).fill(WIDTH_STEPS);
    return new Cloud('', { ...this.shape, points, widths, colors: undefined, intensity: undefined, spacing });
  }
}
