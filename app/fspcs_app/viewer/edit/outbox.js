/** Sends changes to the server one at a time, in the order they were made, until each is answered. */

import { columns, Failure, pause, post } from '../api.js';
import { toast } from '../dom.js';
import { state, update } from '../store.js';
import { forgetMarks, refresh, refreshProposals } from '../sync.js';
import { unsaved } from './unsaved.js';

/** @import { Options } from '../api.js' */
/** @import { Edit } from './unsaved.js' */

const RETRY_MILLISECONDS = 1500;

let queue = Promise.resolve();

addEventListener('beforeunload', (event) => {
  if (state.unsaved) event.preventDefault();
});

/** Resolves when everything made so far has been answered. */
export const allAnswered = () => queue;

/**
 * Resolves to the server's answer once the page shows its effect, or to null after showing a refusal.
 * @param {string} path @param {Options} [options] @param {Edit} [edit] The edit that this request carries.
 */
export async function send(path, options, edit) {
  const request = { seen: state.seen, ...options };
  update({ unsaved: state.unsaved + 1 });
  const answer = queue.then(async () => {
    const answer = await deliver(path, request, edit !== undefined);
    if (edit) unsaved.delete(edit);
    forgetMarks();
    update({ unsaved: state.unsaved - 1, saveFault: '' });
    return answer;
  });
  queue = answer.catch(() => {}); // The caller hears of a fault; later edits must still go.
  await answer;
  // The proposals are what the user is waiting for, so they get the processor first.
  if (edit && state.model === 'ready') await Promise.race([refreshProposals(), pause(200)]);
  await refresh();
  return answer;
}

/** @param {Edit} edit @param {boolean} [finish] Also mark the scene as done. */
export function save(edit, finish = false) {
  if (!edit.rows.length && !finish) return discard(edit);
  const query = { verb: edit.verb, hash: edit.cloud.hash, finish };
  return send(
    `scenes/${edit.scene}/edits`,
    { query, body: columns(edit.rows, edit.labels), seen: edit.seen },
    edit,
  );
}

/** @param {Edit} edit */
export async function discard(edit) {
  unsaved.delete(edit);
  if (edit.rows.length) {
    forgetMarks();
    await Promise.all([refresh(), refreshProposals()]);
  }
  return null;
}

/**
 * An edit to rows is held until the server or its disk is back, since sending it twice does no harm.
 * @param {string} path @param {Options} request @param {boolean} insist
 */
async function deliver(path, request, insist) {
  for (;;) {
    try {
      return await post(path, request);
    } catch (error) {
      if (!(insist && error instanceof Failure && error.passing)) {
        toast(/** @type {Error} */ (error).message, 'fault');
        return null;
      }
      update({ saveFault: error.message });
      await pause(RETRY_MILLISECONDS);
    }
  }
}
