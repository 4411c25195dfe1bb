/** Keeps the page up to date with the server: the project, the open scene, its marks and proposals. */

import { Failure, get, post } from './api.js';
import { toast } from './dom.js';
import { previewUnsaved } from './edit/unsaved.js';
import { currentScene, findClass, isTaught, layersChanged, state, update, watch } from './store.js';
import { Cloud } from './view/cloud.js';

const POLL_MILLISECONDS = 600;
const RETRY_MILLISECONDS = 200;
const SKETCH_ABOVE_ROWS = 1_000_000;
const SKETCH_ROWS = 200_000;

let version = '';
/** What the marks on the screen were fetched for. */
let marksFor = '';
let answeredEdits = 0;
/** The revision that the proposals on the screen follow from; -1 if they must be fetched again. */
let proposalsAt = -1;
/** The title of the job that was running when they were asked for. */
let proposalsDuring = '';
let retrying = 0;

export function startSync() {
  watch(['scene'], () => {
    update({ cloud: null, sketch: null, sceneFault: '', model: 'waiting', isDraft: false });
    refresh();
  });
  watch(['current'], refresh);
  watch(['trial'], refreshProposals);
  setInterval(() => document.hidden || refresh(), POLL_MILLISECONDS);
}

/** Fetch whatever has changed. Resolves once the project and the marks are current. */
export const refresh = oneAtATime(async () => {
  try {
    await fetchState();
    await fetchCloud();
    await fetchMarks();
    update({ offline: '' });
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    // The server that comes back may have another model, or another project.
    [marksFor, proposalsAt] = ['', -1];
    update({ offline: error.message });
    return;
  }
  // A draft stands until the job that is finishing it has ended.
  if (state.isDraft && state.server?.job?.title !== proposalsDuring) proposalsAt = -1;
  fetchProposals();
});

export function refreshProposals() {
  proposalsAt = -1;
  return fetchProposals();
}

/** After a refusal that may since have been mended. */
export function reloadScene() {
  update({ sceneFault: '' });
  return refresh();
}

/** After an edit is answered: if it was refused, its preview is still on the screen. */
export function forgetMarks() {
  answeredEdits++;
  marksFor = '';
}

async function fetchState() {
  const { project, version: latest, ...server } = await get('state', { query: { known: version } });
  version = latest;
  if (JSON.stringify(server) !== JSON.stringify(state.server)) update({ server });
  if (!project) return;
  const [isFirst, hadClasses, hadProblem] = [
    state.project.revision < 0,
    state.project.classes.length,
    currentScene()?.problem,
  ];
  update({ project });
  if (!currentScene()) {
    const named = state.project.scenes.find(({ id }) => id === server.firstScene);
    update({ scene: (named ?? project.scenes[0])?.id ?? 0 });
  }
  if (hadProblem && !currentScene()?.problem) update({ sceneFault: '' });
  if (isFirst || !hadClasses || (state.current && !findClass(state.current))) {
    update({ current: project.classes[0]?.id ?? 0 });
  }
  if (state.solo && !findClass(state.solo)) update({ solo: null });
}

async function fetchCloud() {
  const scene = currentScene();
  if (!scene || state.sceneFault || state.cloud?.hash === scene.hash) return;
  try {
    if (scene.rows > SKETCH_ABOVE_ROWS) {
      const shape = await get(`scenes/${scene.id}/sketch`, { query: { count: SKETCH_ROWS } });
      if (scene.id !== state.scene) return;
      update({ cloud: null, sketch: new Cloud(scene.hash, shape) });
    }
    const cloud = new Cloud(scene.hash, await get(`scenes/${scene.id}/points`));
    // Nothing may be painted before the existing labels show.
    if (await fetchMarks(cloud)) {
      proposalsAt = -1;
      update({ cloud, sketch: null });
      await post(`scenes/${scene.id}/opened`);
    }
  } catch (error) {
    if (!(error instanceof Failure) || error.passing) throw error;
    if (scene.id === state.scene) update({ sceneFault: error.message, cloud: null, sketch: null });
  }
}

/** Returns whether the marks are those of the scene that is open now. */
async function fetchMarks(cloud = state.cloud) {
  const [scene, { current, project, seen }] = [currentScene(), state];
  const wanted = `${scene?.hash} ${scene?.revision} ${current} ${project.classes.map(({ id }) => id)}`;
  if (cloud && (wanted !== marksFor || cloud !== state.cloud)) {
    if (scene?.hash !== cloud.hash) return false;
    const answered = answeredEdits;
    const { labels, sources, rejected, others } = await get(`scenes/${scene.id}/marks`, {
      query: { current },
      seen,
    });
    if (scene.id !== state.scene) return false;
    // An edit that was acknowledged meanwhile may be missing from these; the next round has it.
    if (cloud === state.cloud && answered !== answeredEdits) return true;
    if (others.length && cloud === state.cloud) {
      toast(
        `${others.map((/** @type {string} */ who) => (who === state.server?.user ? 'Another tab' : who)).join(' and ')} changed this scene.`,
      );
    }
    marksFor = wanted;
    show(cloud, { labels, sources, rejected });
  }
  update({ seen: project.revision });
  return true;
}

/** @type {() => Promise<void>} */
const fetchProposals = oneAtATime(async () => {
  const { cloud, scene, trial, current } = state;
  if (!cloud || proposalsAt >= state.project.revision) return;
  const query = trial === null ? {} : { trial: current, threshold: trial };
  // Claimed before asking, so that an edit made meanwhile can set it back and get another round.
  proposalsAt = Infinity;
  proposalsDuring = state.server?.job?.title ?? '';
  try {
    const { revision, proposals, doubt, draft = false } = await get(`scenes/${scene}/proposals`, { query });
    proposalsAt = Math.min(proposalsAt, revision);
    if (cloud !== state.cloud) return;
    show(cloud, {
      proposals: proposals ?? new Uint16Array(cloud.count),
      doubt: doubt ?? new Uint8Array(cloud.count),
    });
    update({ model: proposals ? 'ready' : 'untaught', isDraft: draft });
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    proposalsAt = -1;
    if (cloud !== state.cloud || error.passing) return;
    update(error.pending ? { model: 'waiting' } : { model: 'failed', modelFault: error.message });
    // Someone who has painted is waiting, and should not also wait for the next poll.
    clearTimeout(retrying);
    if (error.pending && isTaught() && !document.hidden)
      retrying = setTimeout(fetchProposals, RETRY_MILLISECONDS);
  }
});

/** @param {Cloud} cloud @param {Partial<Cloud['layers']>} layers */
function show(cloud, layers) {
  cloud.set(layers);
  previewUnsaved(cloud);
  layersChanged();
}

/** Calls made while `task` runs share one more run after it. @param {() => Promise<void>} task */
export function oneAtATime(task) {
  let last = Promise.resolve();
  let queued = false;
  return () => {
    if (!queued) {
      queued = true;
      const run = () => {
        queued = false;
        return task();
      };
      last = last.then(run, run);
    }
    return last;
  };
}
