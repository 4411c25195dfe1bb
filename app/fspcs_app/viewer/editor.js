/** The main viewport: what it shows of the open scene, and the moves of its camera. */

import { get } from './api.js';
import { byId, toast } from './dom.js';
import { allAnswered } from './edit/outbox.js';
import { startPointer } from './edit/pointer.js';
import { NO_CLIP, state, update, watch } from './store.js';
import { wireframe } from './view/box.js';
import { axes, Camera, corners, VIEWS } from './view/camera.js';
import { COLOR_MODES } from './view/shaders.js';
import { currentLook, Viewport } from './view/viewport.js';

/** @import { Clip, ColorBy } from './store.js' */
/** @import { Pose } from './view/camera.js' */
/** @import { Cloud } from './view/cloud.js' */

const MARKER_MILLISECONDS = 5000;

export const camera = new Camera();
/** @type {Viewport} */
export let viewport;
/** How each scene was left, by hash. @type {Map<string, {pose: Pose, clip: Clip}>} */
const visited = new Map();
/** The place that the model asked about. @type {number[] | null} */
let marker = null;
/** The open scene's own colours, or height if it has none. @type {ColorBy} */
let plainColoring = 'rgb';

export function startEditor() {
  viewport = new Viewport(/** @type {HTMLCanvasElement} */ (byId('canvas')), camera, currentLook);
  viewport.addEventListener('draw', drawGuides);
  watch(['cloud', 'sketch'], open);
  let followsLabels = false;
  watch(
    ['cloud', 'sketch', 'clip', 'hidden', 'solo', 'showProposals'],
    () => (followsLabels = applyVisibility()),
  );
  watch(['layers'], () => followsLabels && applyVisibility());
  watch(
    [
      'layers',
      'clip',
      'hidden',
      'solo',
      'project',
      'theme',
      'colorBy',
      'shading',
      'pointSize',
      'showProposals',
      'tool',
    ],
    () => viewport.redraw(),
  );
  startPointer(viewport);
}

/** The ways in which this cloud can be coloured. @returns {ColorBy[]} */
export function colorModes() {
  const { colors, intensity } = (state.cloud ?? state.sketch)?.shape ?? {};
  return COLOR_MODES.filter((mode) => (mode !== 'rgb' || colors) && (mode !== 'intensity' || intensity));
}

/** The clip box that takes the ceiling off a closed room. @param {Cloud} cloud @returns {Clip} */
export function openClip(cloud) {
  const { ceiling } = cloud.shape;
  return [
    [0, 1],
    [0, 1],
    [0, ceiling === null ? 1 : cloud.fraction(2, ceiling)],
  ];
}

/** Fit what is shown into the view. @param {keyof VIEWS} [view] Without one, the angles stay. */
export function frame(view) {
  if (state.cloud)
    camera.flyTo(viewport.framing(state.cloud, state.cloud.box(state.clip), view && VIEWS[view]));
}

/** Fly to the place where paint would teach the model most, from a side where nothing is in the way. */
export async function showUnsure() {
  const { cloud, scene } = state;
  if (!cloud) return;
  await allAnswered();
  const { row } = await get(`scenes/${scene}/unsure`);
  if (cloud !== state.cloud) return;
  if (row === null) return toast('The model has no doubts left in this scene.');
  const target = cloud.position(row);
  if (!cloud.layers.shown[row]) update({ clip: clipWith(cloud, target), hidden: [], solo: null });
  const distance = Math.min(camera.reach, Math.max(camera.reach / 3, 60 * cloud.shape.spacing));
  const side = clearestSide(cloud, target, distance, 2 * cloud.shape.spacing, [0.8, 0.35, -0.4]);
  camera.flyTo({ target, distance, flat: false, ...side });
  marker = target;
  setTimeout(() => {
    if (marker === target) marker = null;
    drawGuides();
  }, MARKER_MILLISECONDS);
  toast('Paint what is in the ring, as its class or as background.');
}

/** Fly to an object's box, with its surroundings in view. A view without perspective keeps its angles. @param {number[]} box */
export function showBox(box) {
  const [{ cloud }, target] = [state, box.slice(0, 3)];
  if (!cloud) return;
  const clip = clipWith(cloud, target);
  if (String(clip) !== String(state.clip)) update({ clip });
  const radius = Math.hypot(...box.slice(3, 6)) / 2;
  const distance = Math.max(6 * radius, 100 * cloud.shape.spacing);
  const { flat, pitch } = camera.pose;
  const side = flat ? {} : clearestSide(cloud, target, distance, radius / 2, [Math.max(pitch, 0.5), 0.9]);
  camera.flyTo({ target, distance: Math.min(distance, Math.max(2 * camera.reach, 3 * radius)), ...side });
}

/** The clip box, opened where it would hide a point. @param {Cloud} cloud @param {number[]} point @returns {Clip} */
function clipWith(cloud, point) {
  return state.clip.map(([from, to], axis) => {
    const at = cloud.fraction(axis, point[axis]);
    return [at < from ? 0 : from, at > to ? 1 : to];
  });
}

/**
 * The angles from which least is in the way of a ball. The present yaw wins unless another is much better.
 * @param {Cloud} cloud
 * @param {number[]} target
 * @param {number} distance
 * @param {number} radius
 * @param {number[]} pitches
 */
function clearestSide(cloud, target, distance, radius, pitches) {
  const sides = pitches.flatMap((pitch) =>
    [0, 1, -1, 2, -2, 3].map((turn) => ({ yaw: camera.pose.yaw + turn * 1.05, pitch })),
  );
  const blocked = sides.map((side) => countInTheWay(cloud, target, axes(side).forward, distance, radius));
  const tolerated = Math.min(...blocked) + Math.floor(0.3 * (radius / cloud.shape.spacing) ** 2);
  return sides[blocked.findIndex((count) => count <= tolerated)];
}

/**
 * Shown points within `radius` of the line of sight.
 * @param {Cloud} cloud
 * @param {number[]} target
 * @param {number[]} forward
 * @param {number} distance
 * @param {number} radius
 */
function countInTheWay(
  { count, shape: { points }, layers: { shown } },
  [tx, ty, tz],
  [fx, fy, fz],
  distance,
  radius,
) {
  let found = 0;
  for (let row = 0; row < count; row++) {
    const x = points[3 * row] - tx,
      y = points[3 * row + 1] - ty,
      z = points[3 * row + 2] - tz;
    const before = -(x * fx + y * fy + z * fz);
    if (
      shown[row] &&
      before > 2 * radius &&
      before < distance &&
      x * x + y * y + z * z - before * before < radius ** 2
    )
      found++;
  }
  return found;
}

function open() {
  const cloud = state.cloud ?? state.sketch;
  if (viewport.cloud) visited.set(viewport.cloud.hash, { pose: camera.pose, clip: state.clip });
  marker = null;
  viewport.show(cloud);
  if (!cloud) return drawGuides();
  const clip = visited.get(cloud.hash)?.clip ?? openClip(cloud);
  camera.set(visited.get(cloud.hash)?.pose ?? viewport.framing(cloud, cloud.box(clip), VIEWS.perspective));
  const [modes, wasPlain] = [colorModes(), state.colorBy === plainColoring];
  plainColoring = modes[0];
  update({ clip, colorBy: modes.includes(state.colorBy) && !wasPlain ? state.colorBy : plainColoring });
}

/** Returns whether what is shown depends on the labels. */
function applyVisibility() {
  const { cloud, clip, hidden, solo, showProposals } = state;
  state.sketch?.showOnly(clip);
  if (!cloud) return false;
  /** @param {number} row */
  const isShown = (row) => {
    const id = showProposals ? cloud.classOf(row) : cloud.layers.labels[row];
    return solo === null ? !hidden.includes(id) : id === solo;
  };
  const filters = solo !== null || hidden.length > 0;
  cloud.showOnly(clip, filters ? isShown : null);
  return filters;
}

/** The clip box, if it cuts the ground plan, and the marker. */
function drawGuides() {
  const { cloud, lens } = viewport;
  const cuts = cloud && String(state.clip.slice(0, 2)) !== String(NO_CLIP.slice(0, 2));
  byId('clip-box').setAttribute('d', cuts ? wireframe(corners(cloud.box(state.clip)), lens) : '');
  const at = marker && lens.project(marker);
  byId('marker').hidden = !at || at.depth <= lens.near;
  if (at) byId('marker').style.translate = `${at.x}px ${at.y}px`;
}
