/** The objects' boxes, drawn over the scene. */

import { byId, setText } from '../dom.js';
import { viewport } from '../editor.js';
import { state, watch } from '../store.js';
import { boxCorners, handles, wireframe } from '../view/box.js';
import { chosen, isOpen, listed, nameOf } from './list.js';

/** @import { Thing } from '../store.js' */

/** More boxes than this hide the scene and slow the camera, so only those near its pivot are drawn. */
const MOST_BOXES = 300;
const SHAPES = {
  face: 'm-4 -4h8v8h-8z',
  move: 'm0 -7l7 7l-7 7l-7 -7z',
  turn: 'm-6 0a6 6 0 1 0 12 0a6 6 0 1 0 -12 0',
};

export function startOverlay() {
  viewport.addEventListener('draw', draw);
  watch(['objects', 'chosen', 'heldBox', 'tool', 'onlyCurrent', 'current'], draw);
}

function draw() {
  const [{ lens, camera }, isInUse] = [viewport, state.tool === 'objects'];
  const picked = isInUse ? chosen() : [];
  /** @param {Thing} thing */
  const gap = ({ box }) => Math.hypot(...camera.pose.target.map((value, axis) => value - box[axis]));
  const others = (isInUse ? listed() : []).filter((thing) => !picked.includes(thing));
  const near = others.sort((a, b) => gap(a) - gap(b)).slice(0, MOST_BOXES);
  const boxes = picked.map(({ box }) => state.heldBox ?? box);
  /** @param {number[]} box */
  const edges = (box) => wireframe(boxCorners(box), lens);
  const grips = (boxes.length === 1 ? handles(boxes[0], lens) : []).map(({ kind, point }) => {
    const { x, y } = lens.project(point);
    return `M${x} ${y}${SHAPES[kind]}`;
  });
  const paths = {
    'open-boxes': near.filter(isOpen).map(({ box }) => edges(box)),
    'settled-boxes': near.filter((thing) => !isOpen(thing)).map(({ box }) => edges(box)),
    'chosen-shadow': boxes.map(edges),
    'chosen-boxes': boxes.map(edges),
    handles: grips,
  };
  for (const [id, parts] of Object.entries(paths)) {
    if (byId(id).getAttribute('d') !== parts.join('')) byId(id).setAttribute('d', parts.join(''));
  }
  byId('boxes').classList.toggle('faint', picked.length > 0);

  const corners = boxes.length === 1 ? boxCorners(boxes[0]).map((corner) => lens.project(corner)) : [];
  const [highest] = corners.filter(({ depth }) => depth > lens.near).sort((a, b) => a.y - b.y);
  byId('tag').hidden = !highest;
  if (!highest) return;
  setText('tag', nameOf(picked[0]));
  byId('tag').style.translate = `calc(${highest.x}px - 50%) ${highest.y - 32}px`;
}
