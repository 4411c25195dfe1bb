/** Accepting and rejecting proposals. What is decided is exactly what is on the screen. */

import { counted, toast } from '../dom.js';
import { findClass, state, update } from '../store.js';
import { save } from './outbox.js';
import { Edit } from './unsaved.js';

/** The cloud, if its proposals are in view. Nobody should decide on what they cannot see. */
export function reviewable() {
  const colorBy = ['label', 'uncertainty'].includes(state.colorBy) ? 'prediction' : state.colorBy;
  if (state.showProposals && colorBy === state.colorBy) return state.cloud;
  update({ showProposals: true, colorBy });
  toast('The proposals were out of view. Here they are: try again.');
  return null;
}

/**
 * Decide on the proposals among some rows.
 * @param {'accept' | 'reject'} verb @param {Iterable<number>} rows
 * @param {Uint16Array} [seen] The proposals that the user acted on, if they may have changed since.
 */
export async function decide(verb, rows, seen) {
  const { cloud } = state;
  if (!cloud) return;
  const [{ labels }, proposals] = [cloud.layers, seen ?? cloud.layers.proposals];
  const open = [...rows].filter((row) => proposals[row] && !labels[row]);
  const edit = new Edit(cloud, verb).add(open, (row) => proposals[row]);
  if (!edit.rows.length)
    toast(open.length ? 'Those proposals are hidden or locked.' : 'Nothing is proposed there.');
  else
    toast(
      `${verb === 'accept' ? 'Accepted' : 'Rejected'} ${counted(edit.rows.length, 'point')}.${leftOver(open.length - edit.rows.length)}`,
    );
  await save(edit);
}

/** @param {'accept' | 'reject'} verb */
export function decideClass(verb) {
  const cloud = reviewable();
  if (!findClass(state.current)) return toast('Choose a class first.');
  if (cloud)
    decide(
      verb,
      cloud.rowsWhere((row) => cloud.layers.proposals[row] === state.current),
    );
}

export function rejectScene() {
  const cloud = reviewable();
  if (cloud)
    decide(
      'reject',
      cloud.rowsWhere((row) => cloud.layers.proposals[row]),
    );
}

/** Accept the proposals, and the rest as background. The scene is done unless proposals remain. */
export async function acceptScene() {
  const cloud = reviewable();
  if (!cloud) return;
  if (state.model !== 'ready') return toast('There are no proposals to accept yet.');
  if (state.isDraft) return toast('This is only a first look. Accept the scene when the model has finished.');
  const { labels, proposals } = cloud.layers;
  const edit = new Edit(cloud, 'accept').add(
    cloud.rowsWhere((row) => !labels[row]),
    (row) => proposals[row],
  );
  const left = cloud.rowsWhere((row) => proposals[row] && !labels[row]).length;
  if (await save(edit, left === 0))
    toast(left ? `Accepted what is shown.${leftOver(left)}` : 'Scene accepted and marked as done.');
}

/** @param {number} count */
const leftOver = (count) =>
  count ? ` Still open: ${counted(count, 'sliced-off, hidden or locked point')}.` : '';
