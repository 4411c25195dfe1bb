/** The panel for reviewing proposals, and the batch control that it shares with the dataset view. */

import { post } from '../api.js';
import { all, byId, counted, field, make, percent, redraw, setText } from '../dom.js';
import { send } from '../edit/outbox.js';
import { icon } from '../icons.js';
import { currentScene, findClass, isTaught, state, update, watch } from '../store.js';
import { refresh } from '../sync.js';
import { configure } from './classes.js';

export function startProposals() {
  const slider = field('threshold');
  slider.addEventListener('input', () => update({ trial: slider.valueAsNumber }));
  slider.addEventListener('change', async () => {
    const threshold = slider.valueAsNumber;
    await configure(state.current, { threshold });
    if (state.trial === threshold) update({ trial: null });
  });
  // A slider that is let go where it began reports no change.
  slider.addEventListener(
    'pointerup',
    () => state.trial === findClass(state.current)?.threshold && update({ trial: null }),
  );
  watch(['current', 'scene'], () => update({ trial: null }));
  watch(['project', 'current', 'trial', 'model', 'modelFault', 'server', 'scene', 'showProposals'], draw);
  watch(['project', 'server'], drawBatch);
  watch(['isDraft'], () => (byId('first-look').hidden = !state.isDraft));
  // Counting takes a pass over the scene, which a stroke should not wait for.
  let counting = 0;
  watch(['layers', 'current', 'cloud', 'model', 'isDraft', 'project'], () => {
    clearTimeout(counting);
    counting = setTimeout(drawCount, 60);
  });
}

function draw() {
  const { model, trial } = state;
  const known = findClass(state.current);
  const threshold = trial ?? known?.threshold ?? 0.5;
  field('threshold').valueAsNumber = threshold;
  field('threshold').disabled = !known || model !== 'ready';
  setText('threshold-value', percent(threshold));
  byId('show-proposals').setAttribute('aria-pressed', String(state.showProposals));
  for (const button of all('[data-needs]')) {
    button.toggleAttribute('disabled', model !== 'ready' || (button.dataset.needs === 'class' && !known));
  }
  setText('done', currentScene()?.status === 'done' ? 'Reopen' : 'Mark as done');
  field('done').disabled = !currentScene();
}

function drawCount() {
  const { cloud, model, current, isDraft } = state;
  const known = findClass(current);
  const count =
    cloud?.layers.proposals.reduce((sum, id) => sum + Number(known ? id === current : id > 0), 0) ?? 0;
  setText(
    'proposed',
    {
      waiting: cloud ? 'The model is studying the scene.' : 'No scene is open.',
      untaught: 'Paint a class and they appear.',
      failed: 'The model is not available.',
      ready: `${isDraft ? 'First look: ' : ''}${counted(count, 'point')} proposed${known ? ` as ${known.name}` : ''}`,
    }[model],
  );
}

function drawBatch() {
  const run = state.server?.batch;
  const taught = isTaught();
  const cancel = () => post('batch/cancel').then(refresh);
  const start = () => send('batch/start');
  for (const holder of all('.batch')) {
    redraw(holder, [run?.state, run?.total, run?.state === 'running' || run?.ended, taught], () => {
      if (run?.state === 'running') {
        return [
          make('div', { class: 'running' }, make('span'), make('progress')),
          make('button', { onclick: cancel }, 'Cancel'),
        ];
      }
      const label =
        run?.state === 'cancelled' ? `Resume (${run.total - run.ended} left)` : 'Segment other scenes';
      const title = 'Propose labels for every scene that is not done (Ctrl+Enter)';
      return [
        make('button', { class: 'primary', title, disabled: !taught, onclick: start }, icon('run'), label),
      ];
    });
    if (run?.state !== 'running') continue;
    holder.querySelector('span')?.replaceChildren(`Segmented ${run.ended} of ${run.total}`);
    holder
      .querySelector('progress')
      ?.setAttribute('value', String((run.ended + (state.server?.job?.fraction ?? 0)) / (run.total || 1)));
  }
}
