/** A camera that orbits a pivot, z up. Several viewports may share one. */

const FIELD_OF_VIEW = (40 * Math.PI) / 180;
const FLIGHT_MILLISECONDS = 350;

/** @typedef {{target: number[], yaw: number, pitch: number, distance: number, flat: boolean}} Pose */

/** `flat` views have no perspective. */
export const VIEWS = {
  perspective: { yaw: -0.45, pitch: 0.95, flat: false },
  top: { yaw: 0, pitch: Math.PI / 2, flat: true },
  front: { yaw: 0, pitch: 0, flat: true },
  side: { yaw: Math.PI / 2, pitch: 0, flat: true },
};

/** @param {number[]} a @param {number[]} b */
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
/** `a` plus `factor` times `b`. @param {number[]} a @param {number[]} b @param {number} factor */
export const moved = (a, b, factor) => a.map((value, axis) => value + factor * b[axis]);
/** The eight corners of a box; bit k of the index picks the end on axis k. @param {number[][]} box */
export const corners = (box) =>
  [0, 1, 2, 3, 4, 5, 6, 7].map((i) => [0, 1, 2].map((axis) => box[(i >> axis) & 1][axis]));

/** @param {{yaw: number, pitch: number}} angles */
export function axes({ yaw, pitch }) {
  const [sy, cy, sp, cp] = [Math.sin(yaw), Math.cos(yaw), Math.sin(pitch), Math.cos(pitch)];
  return { right: [cy, sy, 0], up: [-sy * sp, cy * sp, cp], forward: [-sy * cp, cy * cp, -sp] };
}

/** A camera as one viewport sees it. Screen positions are CSS pixels from the top left corner. */
export class Lens {
  /**
   * @param {Pose} pose
   * @param {number} reach The size of the scene.
   * @param {number} width
   * @param {number} height
   */
  constructor(pose, reach, width, height) {
    const { right, up, forward } = axes(pose);
    this.right = right;
    this.up = up;
    this.forward = forward;
    this.width = width;
    this.height = height;
    this.flat = pose.flat;
    this.distance = pose.distance;
    this.focal = height / 2 / Math.tan(FIELD_OF_VIEW / 2);
    // Without perspective, zooming must not carry the eye into the scene.
    this.eye = moved(pose.target, forward, -(pose.flat ? 2 * reach : pose.distance));
    this.near = pose.flat ? 0 : pose.distance / 50;
  }

  /** Pixels per metre at a depth. @param {number} depth */
  scale(depth) {
    return this.focal / (this.flat ? this.distance : depth);
  }

  /** @param {number[]} point */
  project(point) {
    const offset = moved(point, this.eye, -1);
    const depth = dot(offset, this.forward);
    const scale = this.scale(depth);
    return {
      x: this.width / 2 + scale * dot(offset, this.right),
      y: this.height / 2 - scale * dot(offset, this.up),
      depth,
    };
  }

  /** The line of points that fall on a place of the screen. @param {number} x @param {number} y */
  ray(x, y) {
    const across = moved([0, 0, 0], this.right, (x - this.width / 2) / this.focal);
    const aside = moved(across, this.up, (this.height / 2 - y) / this.focal);
    if (this.flat) return { origin: moved(this.eye, aside, this.distance), direction: this.forward };
    const along = moved(this.forward, aside, 1);
    return { origin: this.eye, direction: along.map((value) => value / Math.hypot(...along)) };
  }
}

export class Camera extends EventTarget {
  /** @type {Pose} */
  pose = { target: [0, 0, 0], distance: 10, ...VIEWS.perspective };
  reach = 10;
  #flight = 0;

  /** @param {Partial<Pose>} pose */
  set(pose) {
    cancelAnimationFrame(this.#flight);
    this.pose = { ...this.pose, ...pose };
    this.dispatchEvent(new Event('change'));
  }

  /** @param {Partial<Pose>} pose */
  flyTo(pose) {
    const [from, to, start] = [this.pose, { ...this.pose, ...pose }, performance.now()];
    const turn = Math.atan2(Math.sin(to.yaw - from.yaw), Math.cos(to.yaw - from.yaw));
    const duration = matchMedia('(prefers-reduced-motion)').matches ? 0 : FLIGHT_MILLISECONDS;
    const step = () => {
      const elapsed = performance.now() - start;
      if (elapsed >= duration) return this.set(to);
      const t = (1 - Math.cos((Math.PI * elapsed) / duration)) / 2;
      this.set({
        target: moved(from.target, moved(to.target, from.target, -1), t),
        yaw: from.yaw + t * turn,
        pitch: from.pitch + t * (to.pitch - from.pitch),
        distance: from.distance * (to.distance / from.distance) ** t,
        flat: to.flat,
      });
      this.#flight = requestAnimationFrame(step);
    };
    step();
  }

  /**
   * The pose, at these angles, in which some points fill the view.
   * @param {number[][]} points
   * @param {number} aspect
   */
  framing(
    points,
    aspect,
    { yaw, pitch, flat } = /** @type {Omit<Pose, 'target' | 'distance'>} */ (this.pose),
  ) {
    const { right, up, forward } = axes({ yaw, pitch });
    let target = [0, 0, 0];
    for (const axis of [right, up, forward]) {
      const along = points.map((point) => dot(point, axis));
      target = moved(target, axis, (Math.min(...along) + Math.max(...along)) / 2);
    }
    const slope = 0.88 * Math.tan(FIELD_OF_VIEW / 2);
    const distances = points.map((point) => {
      const offset = moved(point, target, -1);
      const aside = Math.max(Math.abs(dot(offset, right)) / aspect, Math.abs(dot(offset, up)));
      return aside / slope - (flat ? 0 : dot(offset, forward));
    });
    return { target, yaw, pitch, flat, distance: Math.max(0.05, ...distances) };
  }

  /** By a drag of so many pixels. @param {number} dx @param {number} dy */
  orbit(dx, dy) {
    const pitch = Math.max(-Math.PI / 2, Math.min(Math.PI / 2, this.pose.pitch + dy * 0.006));
    this.set({ yaw: this.pose.yaw - dx * 0.006, pitch, flat: false });
  }

  /** @param {Lens} lens @param {number} dx @param {number} dy */
  pan(lens, dx, dy) {
    const metres = this.pose.distance / lens.focal;
    this.set({ target: moved(moved(this.pose.target, lens.right, -dx * metres), lens.up, dy * metres) });
  }

  /** Zoom while what is at (x, y) stays there. @param {Lens} lens @param {number} factor */
  zoom(lens, factor, x = lens.width / 2, y = lens.height / 2) {
    const distance = Math.min(20 * this.reach, Math.max(this.reach / 5000, this.pose.distance * factor));
    const shift = distance / this.pose.distance - 1;
    this.pan(lens, shift * (x - lens.width / 2), shift * (y - lens.height / 2));
    this.set({ distance });
  }
}
