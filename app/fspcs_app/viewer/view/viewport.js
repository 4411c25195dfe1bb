/** A canvas that shows a cloud through a camera, and the mouse gestures that move the camera. */

import { state } from '../store.js';
import { Lens } from './camera.js';
import { Projection } from './projection.js';
import { Renderer } from './renderer.js';

/** @import { Camera } from './camera.js' */
/** @import { Cloud } from './cloud.js' */
/** @import { Look } from './renderer.js' */

const SETTLE_MILLISECONDS = 150;
const SLOW_FRAME_MILLISECONDS = 45;
const LEAST_BUDGET = 30_000;
const LEAST_STEP = 400_000;

/** The look that the theme and the display settings ask for. @returns {Look} */
export function currentLook() {
  const { colorBy, shading, showProposals, pointSize, theme, project, tool, view } = state;
  const things = state.objects ?? [];
  const colors =
    theme === 'dark'
      ? { backdrop: '#14171c', neutral: '#8f97a3' }
      : { backdrop: '#e9ecf1', neutral: '#b4bac4' };
  return {
    colorBy,
    shading,
    showProposals,
    pointSize,
    ...colors,
    classes: project.classes.map(({ id, color }) => ({ id, color })),
    objects:
      tool === 'objects' && view === 'annotate'
        ? { colors: things.map(({ color }) => color), settled: things.filter(({ id }) => id).length }
        : null,
  };
}

export class Viewport extends EventTarget {
  /** @type {Cloud | null} */
  cloud = null;
  /** Whether the left button navigates. The others always do. @type {(event: MouseEvent) => boolean} */
  leftNavigates = () => true;
  /** @type {Renderer | null} */
  #renderer = null;
  /** @type {{cloud: Cloud, key: string, projection: Projection} | null} */
  #projected = null;
  #frame = 0;
  #settling = 0;
  /** How many points this machine can draw while the camera moves. */
  #budget = LEAST_STEP;
  #lastMovingFrame = 0;
  #hasMoved = false;

  /** @param {HTMLCanvasElement} canvas @param {Camera} camera @param {() => Look} look */
  constructor(canvas, camera, look) {
    super();
    this.canvas = canvas;
    this.camera = camera;
    this.look = look;
    camera.addEventListener('change', () => this.#move());
    new ResizeObserver(() => this.redraw()).observe(canvas);
    canvas.addEventListener('webglcontextlost', (event) => event.preventDefault());
    canvas.addEventListener('webglcontextrestored', () => {
      this.#renderer = null;
      this.redraw();
    });
    this.#listen();
  }

  get lens() {
    const { width, height } = this.canvas.getBoundingClientRect();
    return new Lens(this.camera.pose, this.camera.reach, width, height);
  }

  get isMoving() {
    return this.#settling !== 0;
  }

  /** Made when first needed after the view changes, so that navigating never waits for it. */
  get projection() {
    const { cloud, lens } = this;
    if (!cloud) return null;
    const { pointSize } = this.look();
    const key = JSON.stringify([lens, pointSize, cloud.versions.shown]);
    if (this.#projected?.cloud !== cloud || this.#projected.key !== key) {
      this.#projected = { cloud, key, projection: new Projection(cloud, lens, pointSize) };
    }
    return this.#projected.projection;
  }

  /** @param {MouseEvent} event @returns {[number, number]} */
  place(event) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  /** @param {Cloud | null} cloud */
  show(cloud) {
    this.cloud = cloud;
    this.#projected = null;
    if (cloud)
      this.camera.reach =
        Math.hypot(...cloud.shape.high.map((high, axis) => high - cloud.shape.low[axis])) || 1;
    else this.canvas.style.opacity = '0';
    this.redraw();
  }

  /**
   * The pose that fits a cloud's points within a box.
   * @param {Cloud} cloud
   * @param {number[][]} box
   * @param {Parameters<Camera['framing']>[2]} [angles]
   */
  framing(cloud, box, angles) {
    // A canvas in a view that is not showing has no size.
    return this.camera.framing(
      cloud.outline(box),
      this.canvas.clientWidth / this.canvas.clientHeight || 1.3,
      angles,
    );
  }

  /** Make the point under the pointer the centre of the orbit. @param {MouseEvent} event */
  pivotAt(event) {
    const { projection, cloud } = this;
    const row = projection?.pick(...this.place(event)) ?? -1;
    if (!projection || !cloud || row < 0) return;
    const { flat, distance } = this.camera.pose;
    this.camera.flyTo({ target: cloud.position(row), distance: flat ? distance : projection.depth[row] });
  }

  redraw() {
    this.#frame ||= requestAnimationFrame((time) => {
      this.#frame = 0;
      this.#draw(time);
    });
  }

  #move() {
    this.#hasMoved = true;
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => {
      this.#settling = this.#lastMovingFrame = 0;
      this.redraw();
    }, SETTLE_MILLISECONDS);
    this.redraw();
  }

  /** @param {number} time */
  #draw(time) {
    const { canvas, cloud, lens } = this;
    if (!cloud || !lens.width || !lens.height) return;
    const [width, height] = [lens.width, lens.height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const gl = canvas.getContext('webgl2', { alpha: false, depth: false, antialias: false });
    if (!gl) throw new Error('This browser has no WebGL2. Turn on hardware acceleration, or use another.');
    if (gl.isContextLost()) return;

    if (this.isMoving && this.#hasMoved) {
      const wasSlow = time - this.#lastMovingFrame > SLOW_FRAME_MILLISECONDS;
      const tried = Math.min(this.#budget, cloud.count);
      if (this.#lastMovingFrame)
        this.#budget = Math.round(Math.max(LEAST_BUDGET, tried * (wasSlow ? 0.7 : 1.15)));
      this.#lastMovingFrame = time;
    }
    this.#hasMoved = false;
    this.#renderer ??= new Renderer(gl);
    const budget = this.#lastMovingFrame ? this.#budget : Infinity;
    if (!this.#renderer.draw(cloud, lens, this.look(), budget, Math.max(this.#budget, LEAST_STEP)))
      this.redraw();
    canvas.style.opacity = '1';
    this.dispatchEvent(new Event('draw'));
  }

  #listen() {
    const { canvas, camera } = this;
    /** @type {{at: [number, number], pans: boolean} | null} */
    let drag = null;
    canvas.addEventListener('contextmenu', (event) => event.preventDefault());
    canvas.addEventListener('pointerdown', (event) => {
      if (event.button === 0 && !this.leftNavigates(event)) return;
      canvas.setPointerCapture(event.pointerId);
      drag = { at: this.place(event), pans: event.button === 1 || event.shiftKey };
    });
    canvas.addEventListener('pointermove', (event) => {
      if (!drag) return;
      const [[x0, y0], [x, y]] = [drag.at, (drag.at = this.place(event))];
      if (drag.pans) camera.pan(this.lens, x - x0, y - y0);
      else if (x !== x0 || y !== y0) camera.orbit(x - x0, y - y0);
    });
    canvas.addEventListener('lostpointercapture', () => (drag = null));
    canvas.addEventListener('dblclick', (event) => this.leftNavigates(event) && this.pivotAt(event));
    canvas.addEventListener(
      'wheel',
      (event) => {
        event.preventDefault();
        // A pinch on a touchpad arrives as small steps with Ctrl held; some browsers count in lines.
        const step = event.deltaY * (event.ctrlKey ? 5 : event.deltaMode ? 30 : 1);
        camera.zoom(this.lens, Math.exp(Math.max(-0.5, Math.min(0.5, step * 0.0015))), ...this.place(event));
      },
      { passive: false },
    );
  }
}
