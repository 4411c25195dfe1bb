/** The Objects tool: a click chooses, a handle adjusts the box, and a lasso moves points between objects. */

import { toast } from '../dom.js';
import { isDrag, insideOutline } from '../edit/select.js';
import { findClass, state, update } from '../store.js';
import { handleAt } from '../view/box.js';
import { addRows, adjust, draw, removeRows, splitOff } from './actions.js';
import { choose, chosen, thingAt } from './list.js';

/** @import { Place } from '../edit/select.js' */
/** @import { Gesture, Press } from '../edit/tools.js' */
/** @import { Thing } from '../store.js' */
/** @import { Lens } from '../view/camera.js' */

/** The handle of the one chosen object that is under the pointer. @param {Lens} lens @param {Place} at */
export function grip(lens, at) {
  const things = chosen();
  return things.length === 1 ? handleAt(things[0].box, lens, at) : undefined;
}

/** @param {Press} press @returns {Gesture} */
export function pressOnObjects(press) {
  const { lens } = press.projection();
  const handle = press.shift || press.verb === 'erase' ? undefined : grip(lens, press.at);
  if (!handle) {
    const outline = [press.at];
    const end = () => (isDrag(outline) ? lasso(press, outline) : click(press));
    return { outline, move: (to) => void outline.push(to), end };
  }
  const cancel = () => update({ heldBox: null });
  return {
    move: (to) =>
      isDrag([press.at, to]) || state.heldBox ? update({ heldBox: handle.drag(press.at, to) }) : undefined,
    end() {
      if (state.heldBox) adjust(state.heldBox);
      cancel();
    },
    cancel,
  };
}

/** Shift or Ctrl adds an object to the choice, or takes it out. @param {Thing | undefined} thing @param {boolean} adds */
export function pick(thing, adds) {
  const others = adds ? chosen().filter((other) => other !== thing) : [];
  choose(thing && !(adds && chosen().includes(thing)) ? [...others, thing] : others);
}

/** @param {Press} press */
function click({ projection, at, shift, verb }) {
  pick(thingAt(projection().pick(...at)), shift || verb === 'erase');
}

/** @param {Press} press @param {Place[]} outline */
function lasso({ cloud, projection, shift, verb }, outline) {
  const things = chosen();
  // Points of one object or class are taken at any depth: nothing else behind them can come to harm.
  const all = () => insideOutline(projection(), outline, { depth: 0, through: true });
  if (!things.length && !shift && verb !== 'erase')
    return draw(state.current ? all().filter((row) => cloud.classOf(row) === state.current) : []);
  if (things.length !== 1) return toast('Choose one object first.');
  if (shift) {
    const { labels } = cloud.layers;
    const isFree = (/** @type {number} */ row) =>
      labels[row] === things[0].label || !findClass(labels[row])?.locked;
    return addRows(insideOutline(projection(), outline, state).filter(isFree));
  }
  const own = all().filter((row) => thingAt(row) === things[0]);
  return verb === 'erase' ? removeRows(own) : splitOff(own);
}
