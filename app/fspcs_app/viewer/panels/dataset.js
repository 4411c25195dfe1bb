/** Every scene as a card, those that most need a person first. */

import { address } from '../api.js';
import {
  byId,
  counted,
  field,
  iconButton,
  make,
  number,
  percent,
  redraw,
  setText,
  swatch,
  toast,
} from '../dom.js';
import { send } from '../edit/outbox.js';
import { state, update, watch } from '../store.js';
import { fetchFile } from './files.js';
import { statusChip } from './header.js';

/** @import { SceneInfo } from '../store.js' */

const STATUSES = ['all', 'new', 'proposed', 'in review', 'done'];
const CLASSES_ON_A_CARD = 6;

let filter = 'all';
/** @type {Map<number, HTMLElement>} */
const cards = new Map();

export function startDataset() {
  for (const id of ['search', 'order']) byId(id).addEventListener('input', draw);
  byId('report').addEventListener('click', () => open(address('report.html')));
  byId('report-csv').addEventListener('click', () => fetchFile('report.csv'));
  watch(['project', 'view', 'scene'], draw);
}

function draw() {
  if (state.view !== 'dataset') return;
  const { scenes, classes, name } = state.project;
  /** @param {string} wanted */
  const having = (wanted) => scenes.filter(({ status }) => wanted === 'all' || status === wanted);
  const counts = STATUSES.map((status) => having(status).length);
  setText('project-name', name);
  setText('project-summary', `${having('done').length} of ${counted(scenes.length, 'scene')} done`);
  redraw(byId('filters'), [counts, filter], () =>
    STATUSES.map((status, index) => {
      const onclick = () => {
        filter = status;
        draw();
      };
      return make(
        'button',
        { 'aria-pressed': status === filter, onclick },
        status[0].toUpperCase() + status.slice(1),
        make('small', {}, String(counts[index])),
      );
    }),
  );

  const search = field('search').value.toLowerCase();
  const listed = having(filter).filter((scene) => scene.name.toLowerCase().includes(search));
  listed.sort(
    field('order').value === 'need'
      ? (a, b) => a.need - b.need
      : (a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }),
  );
  for (const scene of listed) {
    const card = cards.get(scene.id) ?? make('article', { class: 'card' });
    cards.set(scene.id, card);
    card.setAttribute('aria-current', String(scene.id === state.scene));
    redraw(card, [{ ...scene, need: 0 }, classes], () => cardContent(scene));
  }
  redraw(
    byId('cards'),
    listed.map(({ id }) => id),
    () => (listed.length ? listed.map(({ id }) => cards.get(id)) : [make('p', {}, 'No scenes here.')]),
  );
}

/** @param {SceneInfo} scene */
function cardContent(scene) {
  const { id, name, labelled, proposed, doubt, problem } = scene;
  const present = state.project.classes.filter((known) => labelled[known.id] || proposed[known.id]);
  // Changes whenever the picture would, so that the browser can keep it until then.
  const look = [
    scene.hash,
    scene.revision,
    doubt,
    ...present.map((known) => known.color + proposed[known.id]),
  ]
    .join()
    .slice(0, 1500);
  const remove = async () =>
    (await send(`scenes/${id}/remove`)) && toast(`Removed ${name} from the list. Undo brings it back.`);
  const lines = present
    .slice(0, CLASSES_ON_A_CARD)
    .map((known) =>
      make(
        'li',
        {},
        swatch(known.color),
        make('span', { class: 'name' }, known.name),
        labelled[known.id] > 0 && make('span', {}, number(labelled[known.id])),
        proposed[known.id] > 0 && make('span', { class: 'quiet' }, `+${number(proposed[known.id])} proposed`),
      ),
    );
  return [
    make(
      'button',
      {
        class: 'picture',
        'aria-label': `Open ${name}`,
        onclick: () => update({ scene: id, view: 'annotate' }),
      },
      problem
        ? make('p', {}, problem)
        : make('img', { loading: 'lazy', alt: '', src: address(`scenes/${id}/thumbnail`, { look }) }),
    ),
    make('header', {}, make('h3', { class: 'name', title: name }, name), statusChip(scene)),
    make(
      'ul',
      {},
      ...lines,
      present.length > lines.length &&
        make('li', { class: 'quiet' }, `and ${present.length - lines.length} more`),
    ),
    make(
      'footer',
      {},
      make(
        'span',
        { class: 'name' },
        counted(scene.rows, 'point'),
        doubt !== null && scene.status !== 'done' && ` · ${percent(doubt, 1)} unsure`,
      ),
      iconButton('download', `Download ${name}`, () => fetchFile(`scenes/${id}/download`)),
      iconButton('close', `Remove ${name} from the list`, remove),
    ),
  ];
}
