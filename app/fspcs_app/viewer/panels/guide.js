/** What to do next, said over the scene; and what to do when there is no scene to show. */

import { post } from '../api.js';
import { byId, counted, iconButton, make, redraw, toast } from '../dom.js';
import { send } from '../edit/outbox.js';
import { currentScene, isTaught, state, update, watch } from '../store.js';
import { reloadScene } from '../sync.js';
import { showImport, showOpen } from './files.js';

/** @typedef {{title: string, text: string, action?: [string, () => unknown], fault?: boolean}} Advice */

/** Titles of advice that the user has waved away. @type {Set<string>} */
const dismissed = new Set(JSON.parse(localStorage.getItem('fspcs-dismissed') ?? '[]'));
/** @type {Set<string>} */
const told = new Set();

export function startGuide() {
  watch(['project', 'scene', 'cloud', 'model', 'modelFault', 'server'], drawAdvice);
  watch(['project', 'scene', 'cloud', 'sketch', 'sceneFault'], drawPlaceholder);
  let wasRunning = false;
  watch(['server'], () => {
    const { faults = [], batch } = state.server ?? {};
    const ended = wasRunning && batch?.state !== 'running';
    for (const fault of [
      ...faults.filter((line) => !told.has(line)),
      ...(ended ? (batch?.faults ?? []) : []),
    ]) {
      told.add(fault);
      toast(fault, 'fault');
    }
    if (ended && batch?.state === 'finished') {
      toast(
        `Segmented ${counted(batch.total - batch.faults.length, 'scene')}. Press J for the one that needs you most.`,
      );
    }
    wasRunning = batch?.state === 'running';
  });
}

/** @returns {(Advice | false)[]} In order of urgency. */
function advice() {
  const [{ project, model, server }, scene] = [state, currentScene()];
  if (!scene || !state.cloud) return [];
  const [first] = project.classes;
  const example = server?.demo
    ? 'These are three generated rooms. Try “chair”.'
    : 'One example is enough for the model to look for more.';
  const isStarting = project.revision < 40 && project.scenes.every(({ status }) => status !== 'done');
  return [
    model === 'failed' && {
      title: 'No proposals, but painting by hand still works',
      text: state.modelFault,
      action: ['Try again', () => post('retry')],
      fault: true,
    },
    scene.labelFields.length > 0 &&
      scene.revision === 0 && {
        title: `${scene.name} has labels`,
        text: 'Import them to correct them or to teach the model.',
        action: ['Import labels', showImport],
      },
    !first && {
      title: 'Start by naming a class',
      text: example,
      action: ['Name a class', () => byId('new-class').focus()],
    },
    Boolean(first) &&
      !isTaught() && {
        title: 'Paint one example',
        text: `Drag the brush over one ${first.name}; a rough stroke is enough. Right-drag orbits, the wheel zooms.`,
      },
    isStarting &&
      model === 'ready' && {
        title: 'Stripes are proposals',
        text: 'Paint what is missing, Shift-paint what is wrong. Enter accepts the class. Then segment the other scenes.',
      },
  ];
}

function drawAdvice() {
  const next = advice().find((each) => each && !dismissed.has(each.title)) || null;
  byId('advice').hidden = !next;
  byId('advice').classList.toggle('fault', Boolean(next?.fault));
  if (!next) return;
  const dismiss = () => {
    // A fault is news again on the next visit.
    if (!next.fault) localStorage.setItem('fspcs-dismissed', JSON.stringify([...dismissed, next.title]));
    dismissed.add(next.title);
    drawAdvice();
  };
  redraw(byId('advice'), next, () => [
    make('div', {}, make('b', {}, next.title), make('p', {}, next.text)),
    next.action && make('button', { class: 'primary', onclick: next.action[1] }, next.action[0]),
    iconButton('close', 'Dismiss', dismiss),
  ]);
}

function drawPlaceholder() {
  const [{ cloud, sceneFault, project }, scene] = [state, currentScene()];
  const startAfresh = async () => {
    const answer = await send(`scenes/${scene?.id}/afresh`);
    if (answer) update({ scene: answer.scene });
  };
  byId('placeholder').hidden = Boolean(cloud ?? state.sketch);
  byId('streaming').hidden = !state.sketch;
  redraw(byId('placeholder'), [sceneFault, scene?.name, project.revision < 0], () => {
    if (sceneFault) {
      const buttons = [
        make('button', { class: 'primary', onclick: showOpen }, 'Find the file…'),
        make('button', { onclick: reloadScene }, 'Try again'),
        make(
          'button',
          {
            onclick: startAfresh,
            title: 'Open the file as a new scene. The old labels return if the original does.',
          },
          'Start afresh',
        ),
      ];
      return [
        make('h2', {}, 'This scene cannot be opened'),
        make('p', {}, sceneFault),
        make('div', { class: 'line' }, ...buttons),
      ];
    }
    if (scene || project.revision < 0) return [make('p', {}, `Opening ${scene?.name ?? 'the project'}…`)];
    return [
      make('h2', {}, 'Open a point cloud'),
      make(
        'p',
        {},
        'Drop files anywhere on this page. Your work is saved as you go, and your files are never changed.',
      ),
      make('button', { class: 'primary', onclick: showOpen }, 'Open scenes…'),
    ];
  });
}
