/** What can be done to objects. Each action takes whole objects, also where the clip box cuts them. */

import { columns } from '../api.js';
import { counted, toast } from '../dom.js';
import { send } from '../edit/outbox.js';
import { showBox } from '../editor.js';
import { state } from '../store.js';
import { anticipate, choose, chosen, isOpen, listed, listedAt, rowsOf, thingAt } from './list.js';

/** @import { Query } from '../api.js' */
/** @import { Thing } from '../store.js' */

/** @param {Thing | undefined} thing */
export function visit(thing) {
  choose(thing ? [thing] : []);
  if (thing) showBox(thing.box);
}

/** @param {number} by */
export function stepObject(by) {
  const things = listed();
  const at = things.indexOf(chosen()[0]);
  if (things.length) visit(things.at(at < 0 ? Math.min(by, 0) : (at + by) % things.length));
  else toast('There are no objects. Paint a class, or draw round its points.');
}

/** Accept or reject what is chosen, and go on to the next proposed object. @param {'accept' | 'reject'} verb */
export function decideObjects(verb) {
  const [things, all] = [chosen(), listed()];
  if (!things.length) return stepObject(1);
  const at = all.indexOf(things[0]);
  const next = [...all.slice(at), ...all].find((thing) => isOpen(thing) && !things.includes(thing));
  if (verb === 'accept') accept(things.filter(isOpen));
  else anticipate(things, { gone: true }, reject(rowsOf(things)));
  visit(next);
  if (!next) toast('No proposed object is left.');
}

export function acceptListed() {
  const things = listed().filter(isOpen);
  accept(things);
  toast(things.length ? `Accepted ${counted(things.length, 'object')}.` : 'No proposed object is left.');
}

export function merge() {
  const things = chosen();
  if (things.length < 2) return toast('Shift-click the objects to merge. They take the class of the first.');
  return anticipate(
    things,
    { sent: true },
    settle('merge', rowsOf(things), () => things[0].label),
  );
}

export const halve = () => reshape('split');

export const refit = () => reshape('refit', { adjusted: false });

/** @param {number[]} box */
export const adjust = (box) => reshape('adjust', { box, adjusted: true }, { box: box.join() });

/** @param {number} label */
export const relabel = (label) => reshape('relabel', { label });

/** Make an object of these rows of the chosen one, and another of the rest. @param {number[]} rows */
export function splitOff(rows) {
  const [things, part] = [chosen(), new Set(rows)];
  const whole = rowsOf(things);
  if (!part.size || part.size === whole.length) return toast('Draw round a part of the chosen object.');
  const answer = settle(
    'split',
    whole,
    () => things[0].label,
    (row) => Number(part.has(row)),
  );
  return anticipate(things, { sent: true }, answer);
}

/** Make an object of the rows, as the current class. @param {number[]} rows */
export function draw(rows) {
  if (!rows.length) return toast('Nothing of the current class is in there.');
  return anticipate(
    [],
    {},
    settle('draw', rows, () => state.current),
    rows[0],
  );
}

/** @param {number[]} rows */
export const addRows = (rows) => reshape('extend', {}, {}, rows);

/** Say of some rows of the chosen object that they are not of its class. @param {number[]} rows */
export const removeRows = (rows) => rows.length && anticipate([], {}, reject(rows));

/** @param {Thing[]} things */
function accept(things) {
  const placeOf = (/** @type {number} */ row) => thingAt(row)?.place ?? 0;
  if (things.length) anticipate(things, { sent: true }, settle('accept', rowsOf(things), labelOf, placeOf));
}

/**
 * An action on the one chosen object, which settles it.
 * @param {string} verb @param {Partial<Thing>} [effect] @param {Query} [query] @param {number[]} [more] Rows.
 */
function reshape(verb, effect = {}, query = {}, more = []) {
  const things = chosen();
  if (things.length !== 1) return toast('Choose one object first.');
  const [{ id, label }] = things;
  const keep = verb === 'split' ? 0 : id;
  const answer = settle(
    verb,
    rowsOf(things).concat(more),
    () => effect.label ?? label,
    () => 0,
    { keep, ...query },
  );
  return anticipate(things, { ...effect, sent: true }, answer);
}

/** @param {number} row */
const labelOf = (row) => thingAt(row)?.label ?? 0;

/**
 * @param {string} verb As in `project/objects.py`.
 * @param {number[]} rows
 * @param {(row: number) => number} label
 * @param {(row: number) => number} [group]
 * @param {Query} [query]
 */
function settle(verb, rows, label, group = () => 0, query = {}) {
  return sendRows('objects', { verb, ...query }, columns(rows, rows.map(label), rows.map(group)));
}

/** @param {number[]} rows */
const reject = (rows) => sendRows('edits', { verb: 'reject' }, columns(rows, rows.map(labelOf)));

/** @param {string} route @param {Query} query @param {Uint32Array} body */
function sendRows(route, query, body) {
  const { scene, cloud } = state;
  return send(`scenes/${scene}/${route}`, { query: { ...query, hash: cloud?.hash }, body, seen: listedAt });
}
