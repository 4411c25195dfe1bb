/** The open scene's objects while the Objects tool is in use, and which of them are chosen. */

import { Failure, get } from '../api.js';
import { findClass, layersChanged, state, update, watch } from '../store.js';
import { oneAtATime } from '../sync.js';

/** @import { Thing } from '../store.js' */
/** @import { Cloud } from '../view/cloud.js' */

/** The last revision that the list reflects. */
export let listedAt = 0;
/** Counts actions, since a list that was asked for before one is out of date when it comes. */
let actions = 0;
/** What the list was fetched for. */
let listedFor = '';

export function startObjects() {
  watch(['cloud'], () => {
    listedFor = '';
    update({ objects: null, chosen: [] });
  });
  watch(['tool', 'cloud', 'seen', 'model', 'isDraft'], fetchObjects);
  watch(['hidden', 'solo', 'onlyCurrent', 'current'], () => choose(chosen()));
}

/** What the panel lists and the keys step through: the proposed objects, surest first, then the settled. */
export function listed() {
  const { objects, hidden, solo, onlyCurrent, current } = state;
  const shown = (objects ?? [])
    .filter(({ label }) => (solo === null ? !hidden.includes(label) : label === solo))
    .filter(({ label, gone }) => !gone && (!onlyCurrent || !current || label === current));
  return [...shown.filter(isOpen), ...shown.filter((thing) => !isOpen(thing))];
}

/** @param {Thing} thing */
export const isOpen = ({ id, sent }) => !id && !sent;

/** @param {Thing} thing */
export const nameOf = ({ label, id }) => `${findClass(label)?.name ?? ''} ${id || ''}`.trim();

export const chosen = () => state.chosen.flatMap((place) => state.objects?.[place - 1] ?? []);

/** Only what is listed can be chosen, so no key acts on a hidden object. @param {Thing[]} things */
export function choose(things) {
  const shown = new Set(listed());
  update({ chosen: things.filter((thing) => shown.has(thing)).map(({ place }) => place) });
}

/** @param {number} row */
export const thingAt = (row) => state.objects?.[(state.cloud?.layers.objects[row] ?? 0) - 1];

/** @param {Thing[]} things */
export function rowsOf(things) {
  const [{ cloud }, places] = [state, new Set(things.map(({ place }) => place))];
  return cloud?.rowsWhere((row) => places.has(cloud.layers.objects[row])) ?? [];
}

/**
 * Show an action's effect at once, and the server's word once it has answered.
 * @param {Thing[]} things @param {Partial<Thing>} effect @param {Promise<unknown>} answer
 * @param {number} [row] One whose object is then chosen.
 */
export async function anticipate(things, effect, answer, row = -1) {
  actions++;
  for (const thing of things) Object.assign(thing, effect);
  update({ objects: state.objects && [...state.objects] });
  const isDone = await answer;
  await fetchObjects();
  if (isDone && row >= 0) update({ chosen: [thingAt(row)?.place ?? []].flat() });
}

export const fetchObjects = oneAtATime(async () => {
  const [{ cloud, scene, seen, tool, unsaved, model, isDraft }, before] = [state, actions];
  const wanted = `${seen} ${model} ${isDraft} ${actions}`;
  if (!cloud || tool !== 'objects' || unsaved || wanted === listedFor) return;
  try {
    const { list, objects } = await get(`scenes/${scene}/objects`);
    if (cloud !== state.cloud || before !== actions) return;
    [listedAt, listedFor] = [seen, wanted];
    show(cloud, list, objects);
  } catch (error) {
    if (!(error instanceof Failure && error.passing)) throw error;
  }
});

/**
 * Every decision teaches the model, so objects shift a little. Colours and the choice follow them.
 * @param {Cloud} cloud @param {Thing[]} things @param {Cloud['layers']['objects']} places
 */
function show(cloud, things, places) {
  const old = state.objects ?? [];
  const heirs = successors(cloud.layers.objects, places, old.length);
  for (const { place, color, gone } of old) {
    if (heirs[place] && !gone) things[heirs[place] - 1].color ??= color;
  }
  things.forEach((thing, index) => {
    thing.place = index + 1;
    thing.color ??= distinctColor(thing, things);
  });
  const wanted = state.chosen.map((place) => heirs[place]);
  cloud.set({ objects: places });
  update({ objects: things, chosen: [...new Set(wanted)].filter(Boolean) });
  choose(chosen());
  layersChanged();
}

/**
 * For each old place, the new one that most of its rows have, by Boyer and Moore's vote.
 * @param {Uint16Array} before @param {Uint16Array} after @param {number} count
 */
function successors(before, after, count) {
  const [leader, lead] = [new Uint16Array(count + 1), new Uint32Array(count + 1)];
  for (let row = 0; row < before.length; row++) {
    const place = before[row];
    if (!lead[place]) leader[place] = after[row];
    lead[place] += leader[place] === after[row] ? 1 : -1;
  }
  return leader;
}

/** The colour whose nearest user is farthest away. @param {Thing} thing @param {Thing[]} things */
function distinctColor({ box: [x, y, z] }, things) {
  const gaps = new Map(state.server?.palette.slice(0, 11).map((color) => [color, Infinity]));
  for (const { color, box } of things) {
    const gap = (box[0] - x) ** 2 + (box[1] - y) ** 2 + (box[2] - z) ** 2;
    if (gap < (gaps.get(color) ?? 0)) gaps.set(color, gap);
  }
  return [...gaps].reduce((best, other) => (other[1] > best[1] ? other : best))[0];
}
