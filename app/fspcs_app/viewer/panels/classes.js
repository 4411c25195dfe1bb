/** The list of classes, and the dialog that edits one. */

import { all, byId, field, iconButton, make, number, redraw, swatch, toast } from '../dom.js';
import { send } from '../edit/outbox.js';
import { currentScene, findClass, state, update, watch } from '../store.js';
import { form, showDialog } from './dialog.js';

/** @import { LabelClass } from '../store.js' */

/** @param {number} id */
export const toggleHidden = (id) =>
  update({
    solo: null,
    hidden: state.hidden.includes(id) ? state.hidden.filter((other) => other !== id) : [...state.hidden, id],
  });

/** @param {number} id */
export const toggleSolo = (id) => update({ solo: state.solo === id ? null : id });

/** @param {number} id */
export const toggleLock = (id) => findClass(id) && configure(id, { locked: !findClass(id)?.locked });

/** @param {number} id @param {Partial<LabelClass>} settings @param {number} [seen] */
export const configure = (id, settings, seen = state.seen) =>
  send(`classes/${id}/settings`, { body: settings, seen });

export function startClasses() {
  byId('add-class').addEventListener('submit', async (event) => {
    event.preventDefault();
    const input = field('new-class');
    const name = input.value;
    if (!name.trim()) return input.focus();
    input.value = '';
    input.blur();
    const added = await send('classes', { body: { name } });
    if (added)
      update({
        current: added.id,
        solo: null,
        tool: ['lasso', 'rectangle', 'patch'].includes(state.tool) ? state.tool : 'brush',
      });
  });
  watch(['project', 'hidden', 'solo'], () => {
    const { project, hidden, solo } = state;
    redraw(byId('classes'), [project.classes, hidden, solo], () => [
      ...project.classes.map(classRow),
      project.classes.length > 0 && classRow(null, -1),
    ]);
    field('new-class').placeholder = project.classes.length ? 'Add a class' : 'Name a class, such as chair';
  });
  watch(['project', 'hidden', 'solo', 'current', 'scene'], () => {
    for (const row of all('#classes li')) {
      const id = Number(row.dataset.id);
      const labelled = currentScene()?.labelled[id];
      row.setAttribute('aria-current', String(id === state.current));
      redraw(/** @type {Element} */ (row.querySelector('.count')), labelled ?? 0, () => [
        labelled ? number(labelled) : '',
      ]);
    }
  });
}

/** @param {LabelClass | null} known Null for the background. @param {number} index */
function classRow(known, index) {
  const id = known?.id ?? 0;
  const isHidden = state.solo === null ? state.hidden.includes(id) : state.solo !== id;
  const subject = known?.name ?? 'unlabelled points';
  return make(
    'li',
    { 'data-id': String(id), class: isHidden ? 'dim' : '' },
    make(
      'button',
      {
        class: 'choose',
        title: known?.name ?? 'None of the classes above',
        onclick: () => update({ current: id }),
        ondblclick: () => editClass(id),
      },
      make('kbd', {}, index < 9 ? String(index + 1) : ''),
      swatch(known?.color),
      make('span', { class: 'name' }, known?.name ?? 'Background'),
      make('span', { class: 'count', title: 'Labelled points in this scene' }),
    ),
    iconButton(
      isHidden ? 'hidden' : 'shown',
      `Hide ${subject}`,
      () => toggleHidden(id),
      state.hidden.includes(id),
    ),
    iconButton('solo', `Show only ${subject}`, () => toggleSolo(id), state.solo === id),
    known &&
      iconButton(known.locked ? 'locked' : 'unlocked', `Lock ${subject}`, () => toggleLock(id), known.locked),
    known && iconButton('more', `Edit ${subject}`, () => editClass(id)),
  );
}

/** @param {number} id */
export function editClass(id) {
  const [known, { seen, project }] = [findClass(id), state];
  if (!known) return;
  const others = project.classes.filter((other) => other.id !== id);
  const name = make('input', {
    type: 'text',
    value: known.name,
    maxlength: '80',
    required: true,
    'aria-label': 'Name',
  });
  const color = make('input', { type: 'color', value: known.color, list: 'palette', 'aria-label': 'Colour' });
  const countable = make('input', { type: 'checkbox', checked: known.countable });
  const target = make(
    'select',
    { 'aria-label': 'Merge into' },
    ...others.map((other) => make('option', { value: String(other.id) }, other.name)),
  );
  const points = project.scenes.reduce((sum, scene) => sum + (scene.labelled[id] ?? 0), 0);

  showDialog('Edit class', (close) => {
    const apply = () => {
      close();
      const settings = {
        ...(name.value !== known.name && { name: name.value }),
        ...(color.value !== known.color && { color: color.value }),
        ...(countable.checked !== known.countable && { countable: countable.checked }),
      };
      return configure(id, settings, seen);
    };
    /** @param {string} action @param {number} [into] */
    const restructure = async (action, into) => {
      close();
      const answer = await send(`classes/${id}/${action}`, { query: { into }, seen });
      if (answer) toast(`${answer.title}: done. Undo takes it back.`);
      if (answer && into) update({ current: into });
    };
    return [
      form(apply, name, color, make('button', { class: 'primary' }, 'Save')),
      make('label', { class: 'line' }, countable, 'Propose objects of this class'),
      make(
        'datalist',
        { id: 'palette' },
        ...(state.server?.palette ?? []).map((value) => make('option', { value })),
      ),
      make('hr'),
      make(
        'p',
        {},
        `${number(points)} labelled points in the project. Merging and deleting reach every scene, and can be undone.`,
      ),
      others.length > 0 &&
        form(
          () => restructure('merge', Number(target.value)),
          make('span', {}, 'Merge into'),
          target,
          make('button', {}, 'Merge'),
        ),
      make('button', { class: 'danger', onclick: () => restructure('delete') }, 'Delete class'),
    ];
  });
  name.select();
}
