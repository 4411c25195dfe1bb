/** Hands the left button to the current tool, and draws its cursor and outline. */

import { byId, setText, toast } from '../dom.js';
import { grip } from '../objects/tool.js';
import { findClass, state, update, watch } from '../store.js';
import { SOURCES } from '../view/cloud.js';
import { ink, inkFault, TOOLS } from './tools.js';

/** @import { Viewport } from '../view/viewport.js' */
/** @import { Place } from './select.js' */
/** @import { Gesture } from './tools.js' */

const HOVER_MILLISECONDS = 120;

/** @type {Gesture | null} */
let gesture = null;
/** @type {Place | null} */
let pointer = null;
let spaceHeld = false;

export const isDrawing = () => gesture !== null;

export function cancelGesture() {
  gesture?.cancel?.();
  gesture = null;
  drawCursor();
}

/** Holding Space lends the left button to the camera. @param {boolean} held */
export function holdSpace(held) {
  spaceHeld = held;
  drawCursor();
}

/** @param {Viewport} viewport */
export function startPointer(viewport) {
  const { canvas } = viewport;
  let hovering = 0;
  const describeSoon = () => {
    clearTimeout(hovering);
    hovering = setTimeout(() => describe(viewport), HOVER_MILLISECONDS);
  };
  viewport.addEventListener('draw', describeSoon);
  viewport.leftNavigates = (event) => spaceHeld || event.altKey || !state.cloud || !TOOLS[state.tool].start;

  canvas.addEventListener('pointerdown', (event) => {
    const [tool, { cloud }] = [TOOLS[state.tool], state];
    if (event.button !== 0 || gesture || !cloud || viewport.leftNavigates(event)) return;
    const applied = ink(event);
    if (tool.inks && applied.verb !== 'erase' && !readyToPaint(event)) return;
    canvas.setPointerCapture(event.pointerId);
    const projection = () => /** @type {NonNullable<Viewport['projection']>} */ (viewport.projection);
    const press = { cloud, projection, at: viewport.place(event), shift: event.shiftKey, ...applied };
    gesture = tool.start?.(press) ?? null;
  });
  canvas.addEventListener('pointermove', (event) => {
    pointer = viewport.place(event);
    // A busy page gets fewer events, and a stroke would cut corners without the ones in between.
    const steps = event.getCoalescedEvents?.() ?? [];
    for (const step of steps.length ? steps : [event]) gesture?.move(viewport.place(step));
    drawCursor();
    if (state.tool === 'objects' && !spaceHeld && grip(viewport.lens, pointer)) canvas.style.cursor = 'move';
    describeSoon();
  });
  canvas.addEventListener('lostpointercapture', () => {
    const ended = gesture;
    gesture = null;
    drawCursor();
    ended?.end();
  });
  canvas.addEventListener('pointerleave', () => {
    pointer = null;
    drawCursor();
    describe(viewport);
  });
  // A double click with the right button sets the pivot without leaving the tool.
  let lastRightClick = { time: -Infinity, at: [0, 0] };
  canvas.addEventListener('pointerdown', (event) => {
    if (event.button !== 2) return;
    const [
      {
        time,
        at: [x0, y0],
      },
      at,
    ] = [lastRightClick, viewport.place(event)];
    if (event.timeStamp - time < 450 && Math.hypot(at[0] - x0, at[1] - y0) < 4) viewport.pivotAt(event);
    lastRightClick = { time: event.timeStamp, at };
  });
  watch(['tool', 'brushSize', 'current', 'project'], drawCursor);
  watch(['cloud'], cancelGesture);
}

/** @param {PointerEvent} event */
function readyToPaint(event) {
  const fault = inkFault();
  if (fault) {
    toast(fault);
    if (!state.project.classes.length) {
      event.preventDefault();
      byId('new-class').focus();
    }
  } else if (state.current && state.hidden.includes(state.current)) {
    // Paint must not vanish as it is applied. The points that return were not aimed at, so this press is spent.
    update({ hidden: state.hidden.filter((id) => id !== state.current) });
    toast('The class was hidden. It shows again now.');
    return false;
  }
  return !fault;
}

function drawCursor() {
  const [tool, ring] = [TOOLS[state.tool], byId('ring')];
  const navigates = spaceHeld || !tool.start;
  ring.hidden = !pointer || navigates || !tool.options?.includes('size');
  if (pointer) ring.style.translate = `${pointer[0]}px ${pointer[1]}px`;
  ring.style.setProperty('--size', `${2 * state.brushSize}px`);
  ring.style.setProperty('--color', (tool.inks && findClass(state.current)?.color) || '#ffffff');
  byId('canvas').style.cursor = navigates ? 'grab' : 'crosshair';
  byId('outline').setAttribute('points', gesture?.outline?.join(' ') ?? '');
}

/** Say what is under the pointer, in the file's own coordinates. @param {Viewport} viewport */
function describe(viewport) {
  const { cloud } = state;
  const row = (pointer && !viewport.isMoving ? viewport.projection?.pick(...pointer) : null) ?? -1;
  let text = '';
  if (cloud && row >= 0) {
    const { labels, sources, rejected } = cloud.layers;
    const name = findClass(cloud.classOf(row))?.name;
    const denied = state.current ? `not ${findClass(state.current)?.name}` : 'background';
    const what = name
      ? `${name}, ${labels[row] ? SOURCES[sources[row]] : 'proposed'}`
      : rejected[row]
        ? denied
        : 'unlabelled';
    const coordinates = cloud.toFile(cloud.position(row)).map((value) => value.toFixed(2));
    text = `${what} · ${coordinates.join(', ')}`;
  }
  setText('hover', text);
}
