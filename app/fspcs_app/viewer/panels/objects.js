/** The list of objects, and the class and box of the chosen one. */

import {
  all,
  byId,
  counted,
  field,
  make,
  number,
  percent,
  redraw,
  setOptions,
  setText,
  swatch,
} from '../dom.js';
import { icon } from '../icons.js';
import { adjust, refit, relabel, visit } from '../objects/actions.js';
import { chosen, isOpen, listed, nameOf } from '../objects/list.js';
import { pick } from '../objects/tool.js';
import { findClass, state, update, watch } from '../store.js';

/** @import { Thing } from '../store.js' */
/** @import { Cloud } from '../view/cloud.js' */

/** A long list is drawn as a window round the chosen object. */
const MOST_ROWS = 400;

export function startObjectPanel() {
  field('only-current').addEventListener('change', () =>
    update({ onlyCurrent: field('only-current').checked }),
  );
  field('object-class').addEventListener('change', () => relabel(Number(field('object-class').value)));
  byId('refit').addEventListener('click', refit);
  numberFields().forEach((input, index) => {
    input.addEventListener('change', () => {
      const [{ cloud }, [thing]] = [state, chosen()];
      if (cloud && thing && input.reportValidity())
        adjust(fromShown(cloud, toShown(cloud, thing.box).with(index, input.valueAsNumber)));
    });
    input.addEventListener('keydown', (event) => event.key === 'Enter' && input.blur());
    input.addEventListener('blur', drawChosen);
  });
  watch(['tool'], () => {
    byId('annotate').classList.toggle('objects', state.tool === 'objects');
    setText('solid-means', state.tool === 'objects' ? 'Accepted' : 'Labelled');
  });
  watch(
    ['objects', 'chosen', 'project', 'model', 'isDraft', 'hidden', 'solo', 'onlyCurrent', 'current'],
    drawList,
  );
  watch(['objects', 'chosen', 'project', 'heldBox'], drawChosen);
}

const numberFields = () => /** @type {HTMLInputElement[]} */ (all('#box input'));

function drawList() {
  const [things, picked] = [listed(), chosen()];
  const open = things.filter(isOpen).length;
  const why = { waiting: ' The model is studying the scene.', failed: ' The model is not available.' };
  const count = things.length
    ? `${number(open)} proposed, ${number(things.length - open)} accepted.`
    : 'No objects.';
  setText(
    'object-count',
    state.objects
      ? count + (why[/** @type {'failed'} */ (state.isDraft ? 'waiting' : state.model)] ?? '')
      : 'Looking for objects…',
  );
  setText('only-name', `Only ${findClass(state.current)?.name ?? 'the current class'}`);
  setText('accept-objects', `Accept ${open ? `all ${number(open)}` : 'all'}`);
  field('accept-objects').disabled = !open;
  for (const button of all('[data-chosen]')) {
    const fits = { some: picked.length > 0, one: picked.length === 1, several: picked.length > 1 };
    button.toggleAttribute('disabled', !fits[/** @type {'one'} */ (button.dataset.chosen)]);
  }

  const start = Math.max(0, Math.floor((2 * things.indexOf(picked[0])) / MOST_ROWS - 0.5)) * (MOST_ROWS / 2);
  const some = things.slice(start, start + MOST_ROWS);
  const rest = things.length - some.length;
  redraw(byId('objects'), [some, rest, state.project.classes], () => [
    ...some.map(objectRow),
    rest > 0 && make('li', { class: 'quiet' }, `Tab steps on through ${counted(rest, 'other object')}.`),
  ]);
  for (const row of all('#objects [data-place]')) {
    const isChosen = state.chosen.includes(Number(row.dataset.place));
    if (isChosen && row.ariaCurrent !== 'true') row.scrollIntoView({ block: 'nearest' });
    row.ariaCurrent = String(isChosen);
  }
}

/** @param {Thing} thing */
function objectRow(thing) {
  const { place, color, score, box } = thing;
  const mark = swatch(color);
  mark.classList.toggle('striped', isOpen(thing));
  /** The row may outlive this list, if the next one is the same. @param {MouseEvent} event */
  const onclick = (event) => {
    const now = state.objects?.[place - 1];
    return event.shiftKey || event.ctrlKey || event.metaKey ? pick(now, true) : visit(now);
  };
  const sizes = box.slice(3, 6).map((size) => size.toFixed(size < 10 ? 2 : 0));
  return make(
    'li',
    { 'data-place': String(place) },
    make(
      'button',
      { onclick },
      mark,
      make('span', { class: 'name' }, nameOf(thing)),
      make('span', { class: 'count', title: 'Length, width and height in metres' }, sizes.join(' × ')),
      isOpen(thing)
        ? make('span', { class: 'score', title: 'Score' }, percent(score))
        : make('span', { class: 'score good', title: 'Accepted' }, icon('check')),
    ),
  );
}

function drawChosen() {
  const [{ cloud, heldBox, project }, things] = [state, chosen()];
  byId('box').hidden = things.length !== 1;
  if (!cloud || things.length !== 1) return;
  const [{ label, box, adjusted }] = things;
  setOptions('object-class', project.classes);
  field('object-class').value = String(label);
  field('refit').disabled = !adjusted;
  // Millimetres, whatever the file's unit is.
  const digits = Math.max(0, Math.round(3 + Math.log10(Math.abs(cloud.shape.scales[0]))));
  toShown(cloud, heldBox ?? box).forEach((value, index) => {
    const input = numberFields()[index];
    if (!input.matches(':focus')) input.value = value.toFixed(index < 3 ? digits : index < 6 ? 3 : 1);
  });
}

/** The centre in the file's coordinates, sizes in metres, and degrees. @param {Cloud} cloud @param {number[]} box */
const toShown = (cloud, box) => [
  ...cloud.toFile(box.slice(0, 3)),
  ...box.slice(3, 6),
  (box[6] * 180) / Math.PI,
];

/** @param {Cloud} cloud @param {number[]} shown */
const fromShown = (cloud, shown) => [
  ...cloud.fromFile(shown),
  ...shown.slice(3, 6),
  (shown[6] * Math.PI) / 180,
];
