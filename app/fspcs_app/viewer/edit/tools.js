/** The tools: what a press, a drag and a release of the left button do. */

import { get } from '../api.js';
import { toast } from '../dom.js';
import { pressOnObjects } from '../objects/tool.js';
import { findClass, state, update } from '../store.js';
import { allAnswered, discard, save } from './outbox.js';
import { decide, reviewable } from './review.js';
import { insideOutline, isDrag, underBrush } from './select.js';
import { Edit } from './unsaved.js';

/** @import { Cloud } from '../view/cloud.js' */
/** @import { Projection } from '../view/projection.js' */
/** @import { Place } from './select.js' */
/** @import { Verb } from './unsaved.js' */

/**
 * @typedef {{cloud: Cloud, projection: () => Projection, at: Place, verb: Verb, label: number, shift: boolean}} Press
 * @typedef {{move(to: Place): void, end(): unknown, cancel?(): unknown, outline?: Place[]}} Gesture
 * @typedef {object} Tool
 * @property {string} name
 * @property {string} key
 * @property {string} hint
 * @property {boolean} [inks] Whether it applies the current class.
 * @property {('size' | 'depth')[]} [options]
 * @property {(press: Press) => Gesture} [start]
 */

const INK = 'Shift: not this class. Ctrl: erase.';

/** @type {Record<string, Tool>} */
export const TOOLS = {
  navigate: {
    name: 'Navigate',
    key: 'v',
    hint: 'Drag to orbit, Shift-drag to pan, double-click to set the pivot.',
  },
  brush: {
    name: 'Brush',
    key: 'b',
    inks: true,
    options: ['size', 'depth'],
    hint: `Drag to paint. ${INK}`,
    start: brush,
  },
  lasso: {
    name: 'Lasso',
    key: 'l',
    inks: true,
    options: ['depth'],
    hint: `Draw round the points to paint. ${INK}`,
    start: (press) =>
      outlined(
        press,
        (outline, to) => [...outline, to],
        (rows) => apply(press, rows),
      ),
  },
  rectangle: {
    name: 'Rectangle',
    key: 'r',
    inks: true,
    options: ['depth'],
    hint: `Drag a rectangle to paint. ${INK}`,
    start: (press) => outlined(press, rectangle, (rows) => apply(press, rows)),
  },
  patch: {
    name: 'Superpoint',
    key: 's',
    inks: true,
    hint: `Click to paint a small patch that follows edges. ${INK}`,
    start: (press) => clicked(press, 'superpoint', (rows) => apply(press, rows)),
  },
  piece: {
    name: 'Fill piece',
    key: 'p',
    inks: true,
    hint: `Click a connected piece of labels or proposals to paint it. ${INK}`,
    start: (press) => clicked(press, 'piece', (rows) => apply(press, rows)),
  },
  eraser: {
    name: 'Eraser',
    key: 'e',
    options: ['size', 'depth'],
    hint: 'Drag to remove labels and background.',
    start: (press) => brush({ ...press, verb: 'erase', label: 0 }),
  },
  accept: {
    name: 'Accept piece',
    key: 'a',
    hint: 'Click a striped piece to keep it, or draw round several.',
    start: (press) => judge(press, 'accept'),
  },
  reject: {
    name: 'Reject piece',
    key: 'x',
    hint: 'Click a striped piece that is wrong, or draw round several.',
    start: (press) => judge(press, 'reject'),
  },
  objects: {
    name: 'Objects',
    key: 'w',
    options: ['depth'],
    hint: 'Click or Tab to choose. Draw round a part to split it off. Shift: add points. Ctrl: remove them.',
    start: (press) => pressOnObjects(press),
  },
  crop: {
    name: 'Clip to rectangle',
    key: 'i',
    hint: 'Drag a rectangle to fit the clip box to it. Shift+I shows everything again.',
    start: (press) => outlined(press, rectangle, (rows) => crop(press.cloud, rows)),
  },
};

/**
 * What a press applies, given the keys that are held.
 * @param {MouseEvent | KeyboardEvent} event
 * @returns {{verb: Verb, label: number}}
 */
export function ink(event) {
  if (event.ctrlKey || event.metaKey) return { verb: 'erase', label: 0 };
  return { verb: event.shiftKey && state.current ? 'reject' : 'paint', label: state.current };
}

/** Why the current class cannot be painted, if so. */
export function inkFault() {
  if (!state.project.classes.length) return 'Name a class first, then paint it.';
  const known = findClass(state.current);
  return known?.locked ? `“${known.name}” is locked. Press K to unlock it.` : '';
}

/** @param {Press} press @returns {Gesture} */
function brush({ cloud, projection, at, verb, label }) {
  const edit = new Edit(cloud, verb);
  /** @param {Place} to */
  const move = (to) => {
    edit.add(underBrush(projection(), at, to, state.brushSize, state), () => label);
    at = to;
  };
  move(at);
  return { move, end: () => save(edit), cancel: () => discard(edit) };
}

/**
 * @param {Press} press
 * @param {(outline: Place[], to: Place) => Place[]} extend
 * @param {(rows: number[]) => unknown} take
 * @returns {Gesture & {outline: Place[]}}
 */
function outlined({ projection, at }, extend, take) {
  return {
    outline: [at],
    move(to) {
      this.outline = extend(this.outline, to);
    },
    end() {
      return take(insideOutline(projection(), this.outline, state));
    },
  };
}

/** @param {Place[]} outline @param {Place} to @returns {Place[]} */
function rectangle([from], to) {
  return [from, [to[0], from[1]], to, [from[0], to[1]]];
}

/**
 * @param {Press} press
 * @param {'superpoint' | 'piece'} kind
 * @param {(rows: Uint32Array) => unknown} take
 * @returns {Gesture}
 */
function clicked({ cloud, projection, at }, kind, take) {
  const [row, { scene }] = [projection().pick(...at), state];
  const end = async () => {
    if (row < 0) return;
    await allAnswered();
    const { rows } = await get(`scenes/${scene}/${kind}`, { query: { row } });
    if (cloud === state.cloud) await take(rows);
  };
  return { move() {}, end };
}

/**
 * A click takes the piece of proposal under it; a drag is a lasso.
 * @param {Press} press
 * @param {'accept' | 'reject'} verb
 * @returns {Gesture}
 */
function judge(press, verb) {
  const outline = [press.at];
  const end = () => {
    if (!reviewable()) return;
    if (isDrag(outline)) return decide(verb, insideOutline(press.projection(), outline, state));
    // New proposals may come while the server looks for the piece, and nobody has judged those.
    const seen = press.cloud.layers.proposals.slice();
    return clicked(press, 'piece', (rows) => decide(verb, rows, seen)).end();
  };
  return { outline, move: (to) => void outline.push(to), end };
}

/** @param {Press} press @param {Iterable<number>} rows */
function apply({ cloud, verb, label }, rows) {
  return save(new Edit(cloud, verb).add(rows, () => label));
}

/**
 * Fit the clip box to the rows' ground plan, and leave the height slice alone.
 * @param {Cloud} cloud
 * @param {number[]} rows
 */
function crop(cloud, rows) {
  if (!rows.length) return toast('There are no points in that rectangle.');
  const plan = [0, 1].map((axis) => {
    const sorted = Float32Array.from(rows, (row) => cloud.shape.points[3 * row + axis]).sort();
    const margin = cloud.shape.spacing;
    return /** @type {[number, number]} */ ([
      cloud.fraction(axis, sorted[0] - margin),
      cloud.fraction(axis, sorted[rows.length - 1] + margin),
    ]);
  });
  update({ clip: [...plan, state.clip[2]] });
}
