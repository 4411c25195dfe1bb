/** The paper's uniform and biased samplers side by side, to show what density gives away. */

import { columns, Failure, pause, post } from '../api.js';
import { all, byId, field, fill, make, number, percent, setOptions, setText } from '../dom.js';
import { openClip } from '../editor.js';
import { findClass, NO_CLIP, state, update, watch } from '../store.js';
import { Camera, corners, VIEWS } from '../view/camera.js';
import { currentLook, Viewport } from '../view/viewport.js';

/** @import { Cloud } from '../view/cloud.js' */
/** @import { Look } from '../view/renderer.js' */
/** @typedef {{sampler: string, size: number, share: number, density_ratio: number | null, density_iou: number}} Measures */
/** @typedef {{viewport: Viewport, caption: HTMLElement, note: HTMLElement}} Pane */

const camera = new Camera();
/** @type {Pane[]} */
const panes = [];
/** The plan on which a block is picked. @type {Viewport} */
let plan;
/** The centre of the 1 m block, or null for the whole scene. @type {number[] | null} */
let block = null;
let seed = 0;
/** Counts the times that samples were asked for, so that a late answer is dropped. */
let round = 0;

export function startSampling() {
  const neutral = () => (state.theme === 'dark' ? '#626a77' : '#9aa2af');
  /** @returns {Look} */
  const look = () => ({
    ...currentLook(),
    colorBy: 'label',
    pointSize: 1,
    shading: false,
    neutral: neutral(),
  });
  for (const title of [2048, 20480].flatMap((size) =>
    ['Uniform', 'Biased'].map((name) => [name, number(size)]),
  )) {
    const [canvas, caption, note] = [make('canvas'), make('dl'), make('span', { class: 'quiet' })];
    const heading = make('header', {}, make('b', {}, title[0]), `${title[1]} points`, note);
    byId('samples').append(make('figure', {}, heading, make('div', {}, canvas), caption));
    panes.push({ viewport: new Viewport(canvas, camera, look), caption, note });
  }
  plan = new Viewport(/** @type {HTMLCanvasElement} */ (byId('plan')), new Camera(), () => ({
    ...currentLook(),
    pointSize: 1,
  }));
  plan.leftNavigates = () => false;
  plan.addEventListener('draw', drawBlock);
  plan.canvas.addEventListener('click', (event) => {
    const row = plan.projection?.pick(...plan.place(event)) ?? -1;
    if (row >= 0) setBlock(plan.cloud?.position(row) ?? null);
  });

  byId('whole-scene').addEventListener('click', () => setBlock(null));
  byId('one-block').addEventListener('click', () => {
    const rows = classRows();
    if (state.cloud) setBlock(rows.length ? state.cloud.position(rows[rows.length >> 1]) : [0, 0, 0]);
  });
  byId('resample').addEventListener('click', () => {
    seed++;
    sample();
  });
  field('segment-samples').addEventListener('change', sample);
  field('sampled-class').addEventListener('change', () =>
    update({ current: Number(field('sampled-class').value) }),
  );
  watch(['cloud'], () => (block = null));
  watch(['view', 'cloud'], () => setBlock(block));
  watch(['current', 'model', 'isDraft'], sample);
  watch(
    ['theme', 'layers'],
    () =>
      state.view === 'sampling' &&
      [plan, ...panes.map((pane) => pane.viewport)].forEach((each) => each.redraw()),
  );
  watch(['project', 'current'], () => {
    setOptions('sampled-class', state.project.classes);
    field('sampled-class').value = String(sampledClass()?.id);
  });
}

const sampledClass = () => findClass(state.current) ?? state.project.classes.at(0);

/** The rows that are labelled or proposed as the class. */
function classRows() {
  const [{ cloud }, id] = [state, sampledClass()?.id];
  return cloud?.rowsWhere((row) => cloud.classOf(row) === id) ?? [];
}

/** @param {Cloud} cloud */
function sampledBox(cloud) {
  const box = cloud.box(openClip(cloud));
  return box.map((corner, end) =>
    corner.map((value, axis) => (block && axis < 2 ? block[axis] + end - 0.5 : value)),
  );
}

/** @param {number[] | null} centre */
function setBlock(centre) {
  const { cloud, view } = state;
  block = centre;
  byId('whole-scene').setAttribute('aria-pressed', String(!block));
  byId('one-block').setAttribute('aria-pressed', String(Boolean(block)));
  plan.show(view === 'sampling' ? cloud : null);
  if (cloud && view === 'sampling') {
    plan.camera.set(plan.framing(cloud, cloud.box(NO_CLIP), VIEWS.top));
    camera.set(
      panes[0].viewport.framing(cloud, sampledBox(cloud), {
        ...VIEWS.perspective,
        pitch: block ? 0.5 : 0.95,
      }),
    );
  }
  sample();
}

function drawBlock() {
  const square =
    plan.cloud && block ? corners(sampledBox(plan.cloud)).map((corner) => plan.lens.project(corner)) : null;
  byId('block').setAttribute(
    'points',
    square ? [0, 1, 3, 2].map((index) => `${square[index].x},${square[index].y}`).join(' ') : '',
  );
}

async function sample() {
  const thisRound = ++round;
  const [{ cloud, scene, view }, known] = [state, sampledClass()];
  if (view !== 'sampling') return;
  const rows = classRows();
  byId('samples-empty').hidden = rows.length > 0;
  byId('samples').setAttribute('aria-busy', String(rows.length > 0));
  if (!cloud || !known || !rows.length) return;

  const query = { seed, x: block?.[0], y: block?.[1] };
  const answer = await post(`scenes/${scene}/samples`, { query, body: columns(rows) });
  if (thisRound !== round) return;
  byId('samples').setAttribute('aria-busy', 'false');
  setText(
    'sampled-from',
    `Drawn from ${number(answer.count)} points, ${percent(answer.share, 1)} of them ${known.name}.`,
  );
  const drawn = panes.map((pane, index) => {
    const [/** @type {Measures} */ measures, /** @type {Uint32Array} */ chosen] = [
      answer.samples[index],
      answer[`rows${index}`],
    ];
    // Both samplers get points of one size, small enough to leave gaps, or density would not show.
    const subset = cloud.subset(
      chosen,
      0.3 * cloud.shape.spacing * Math.sqrt(Math.max(1, answer.count / measures.size)),
    );
    subset.set({
      labels: Uint16Array.from(chosen, (row) => (cloud.classOf(Number(row)) === known.id ? known.id : 0)),
    });
    subset.showOnly(openClip(cloud));
    pane.viewport.show(subset);
    pane.note.textContent = field('segment-samples').checked
      ? 'waiting for the model…'
      : chosen.length < measures.size
        ? `all ${number(chosen.length)} that there are`
        : '';
    describe(pane.caption, measures);
    return { pane, subset, chosen };
  });

  for (const { pane, subset, chosen } of field('segment-samples').checked ? drawn : []) {
    const labels = await segment(scene, chosen, pane.note, () => thisRound === round);
    if (!labels) return;
    const [truth, found] = [subset.layers.labels, labels.map((label) => (label === known.id ? label : 0))];
    const both = subset.rowsWhere((row) => truth[row] && found[row]).length;
    const either = subset.rowsWhere((row) => truth[row] || found[row]).length;
    pane.note.textContent = `as segmented by the model${either ? `, IoU ${percent(both / either)}` : ''}`;
    subset.set({ labels: found });
    pane.viewport.redraw();
  }
}

/**
 * The model's labels for a sample, or null if they are no longer wanted or cannot be had.
 * @param {number} scene @param {Uint32Array} rows @param {HTMLElement} note @param {() => boolean} isWanted
 * @returns {Promise<Uint16Array<ArrayBuffer> | null>}
 */
async function segment(scene, rows, note, isWanted) {
  while (isWanted()) {
    try {
      const { labels } = await post(`scenes/${scene}/samples/segment`, { body: columns(rows) });
      return isWanted() ? labels : null;
    } catch (error) {
      if (!(error instanceof Failure && error.pending)) {
        for (const each of all('#samples header .quiet')) each.textContent = '';
        throw error;
      }
      if (isWanted())
        note.textContent = `the model is studying it, ${percent(state.server?.job?.fraction ?? 0)}`;
      await pause(400);
    }
  }
  return null;
}

/** @param {HTMLElement} caption @param {Measures} measures */
function describe(caption, { share, density_ratio: ratio, density_iou: iou }) {
  const figures = [
    ['Share of points', percent(share, 1)],
    ['Density against background', ratio === null ? 'none' : `${ratio.toFixed(2)}×`],
    ['IoU from density alone', percent(iou)],
  ];
  fill(
    caption,
    ...figures.map(([name, value]) => make('div', {}, make('dt', {}, name), make('dd', {}, value))),
  );
}
