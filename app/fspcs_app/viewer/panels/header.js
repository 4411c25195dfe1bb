/** The bars above and below every view. */

import { all, byId, field, make, percent, redraw, setOptions, setText } from '../dom.js';
import { currentScene, state, update, watch } from '../store.js';

/** @import { SceneInfo } from '../store.js' */

/** @param {SceneInfo} scene */
export function statusChip({ status, problem }) {
  return make(
    'span',
    { class: 'chip', 'data-status': problem ? 'problem' : status },
    problem ? 'cannot open' : status,
  );
}

export function startHeader() {
  for (const tab of all('[data-view]')) {
    const view = /** @type {typeof state.view} */ (tab.dataset.view);
    tab.addEventListener('click', () => update({ view }));
    watch(['view'], () => {
      tab.setAttribute('aria-pressed', String(state.view === view));
      byId(view).hidden = state.view !== view;
    });
  }
  field('scene').addEventListener('change', () => update({ scene: Number(field('scene').value) }));
  watch(['project', 'scene', 'view'], drawScene);
  // Most edits are saved within milliseconds, and saying so each time would only flicker.
  let waiting = 0;
  watch(['unsaved', 'saveFault', 'offline'], () => {
    clearTimeout(waiting);
    if (state.unsaved && !state.saveFault) waiting = setTimeout(drawSaved, 250);
    else drawSaved();
  });
  watch(['server'], drawJob);
}

function drawScene() {
  const [{ project }, scene] = [state, currentScene()];
  setOptions('scene', project.scenes);
  field('scene').value = String(state.scene);
  byId('scene-picker').hidden = !scene || state.view === 'dataset';
  redraw(byId('scene-status'), [scene?.status, scene?.problem], () => [scene && statusChip(scene)]);
  for (const verb of /** @type {const} */ (['undo', 'redo'])) {
    field(verb).disabled = !project[verb].some(
      (scope) => scope === null || (scope === state.scene && state.view === 'annotate'),
    );
  }
  document.title = [scene?.name, project.name, 'fspcs'].filter(Boolean).join(' · ');
}

function drawSaved() {
  const { unsaved, saveFault, offline } = state;
  const fault = saveFault || offline;
  setText('saved', !unsaved ? 'Saved' : fault ? 'Not saved' : 'Saving…');
  byId('saved').classList.toggle('bad', Boolean(unsaved && fault));
  byId('alarm').hidden = !fault;
  setText(
    'alarm',
    fault + (unsaved ? ' Keep this tab open: your latest edits are sent as soon as that is possible.' : ''),
  );
}

function drawJob() {
  const { job, unread } = state.server ?? {};
  byId('job').hidden = !job && !unread;
  setText(
    'job-title',
    job ? `${job.title}${job.fraction ? ` ${percent(job.fraction)}` : '…'}` : `Adding ${unread} more files…`,
  );
  byId('job-progress').setAttribute('value', String(job?.fraction ?? 0));
}
