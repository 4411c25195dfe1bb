/** The rail of tools, and the options of the current one. */

import { byId, field, make, redraw, setText, swatch } from '../dom.js';
import { TOOLS } from '../edit/tools.js';
import { icon } from '../icons.js';
import { findClass, state, update, watch } from '../store.js';

/** In metres: from a chair's seat to a tree's crown. */
const DEPTHS = [0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1, 2, 5, 10];
const SIZES = [2, 3, 4, 6, 8, 11, 14, 18, 23, 29, 36, 45, 56, 70, 90, 120, 160];
const GROUP_STARTS = ['brush', 'accept', 'objects', 'crop'];

/** @param {number[]} values @param {number} value @param {number} by */
const stepped = (values, value, by) => values[values.indexOf(value) + by] ?? value;
/** @param {number} by */
export const stepSize = (by) => update({ brushSize: stepped(SIZES, state.brushSize, by) });
/** @param {number} by */
export const stepDepth = (by) => update({ depth: stepped(DEPTHS, state.depth, by) });

export function startToolbar() {
  for (const [id, { key }] of Object.entries(TOOLS)) {
    const button = make(
      'button',
      { class: 'tool', 'data-command': id },
      icon(id),
      make('small', { 'aria-hidden': true }, key),
    );
    button.setAttribute('aria-label', TOOLS[id].name);
    if (GROUP_STARTS.includes(id)) byId('tools').append(make('hr'));
    byId('tools').append(button);
    watch(['tool'], () => button.setAttribute('aria-pressed', String(state.tool === id)));
  }
  for (const [key, values] of /** @type {const} */ ([
    ['brushSize', SIZES],
    ['depth', DEPTHS],
  ])) {
    field(key).max = String(values.length - 1);
    field(key).addEventListener('input', () => update({ [key]: values[field(key).valueAsNumber] }));
    watch([key], () => (field(key).valueAsNumber = values.indexOf(state[key])));
  }
  watch(['tool', 'brushSize', 'depth', 'through', 'current', 'project', 'view'], drawOptions);
}

function drawOptions() {
  const { name, hint, inks, options = [] } = TOOLS[state.tool];
  const { depth, through, brushSize } = state;
  const known = findClass(state.current);
  byId('legend').style.setProperty('--color', known?.color ?? 'var(--quiet)');
  setText('tool-name', name);
  byId('ink').hidden = !inks || !state.project.classes.length;
  redraw(byId('ink'), [known], () => [swatch(known?.color), make('span', {}, known?.name ?? 'Background')]);
  byId('size-option').hidden = !options.includes('size');
  byId('depth-option').hidden = byId('through').hidden = !options.includes('depth');
  setText('size-value', `${2 * brushSize} px`);
  setText(
    'depth-value',
    through ? 'all' : !depth ? 'surface' : depth < 1 ? `${100 * depth} cm` : `${depth} m`,
  );
  field('depth').disabled = through;
  byId('through').setAttribute('aria-pressed', String(through));
  setText(
    'tool-hint',
    {
      annotate: state.tool === 'navigate' ? hint : `${hint} Right-drag: orbit. Middle-drag: pan.`,
      dataset: 'Click a scene to review it. Solid colour is labelled, stripes are proposed.',
      sampling: 'Drag to orbit all four, Shift-drag to pan, scroll to zoom.',
    }[state.view],
  );
}
