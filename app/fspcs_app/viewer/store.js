/** The page's state. Panels watch it; commands and the server change it. */

/** @import { Cloud } from './view/cloud.js' */
/** @import { COLOR_MODES } from './view/shaders.js' */

/**
 * @typedef {{id: number, name: string, color: string, threshold: number, locked: boolean, countable: boolean, saved: unknown[]}} LabelClass
 * @typedef {object} SceneInfo
 * @property {number} id
 * @property {string} name
 * @property {string} hash
 * @property {number} rows
 * @property {'new' | 'proposed' | 'in review' | 'done'} status
 * @property {string | null} problem
 * @property {string[]} labelFields The file's fields that could be imported as labels.
 * @property {string} frame Its units and up axis, and how they are known.
 * @property {string | null} units Where a user has given them.
 * @property {string | null} up
 * @property {string[]} remarks
 * @property {number} revision
 * @property {Record<number, number>} labelled Points per class.
 * @property {Record<number, number>} proposed
 * @property {number | null} doubt
 * @property {number} need Its place in the order of review.
 *
 * @typedef {object} Project
 * @property {string} name
 * @property {number} revision
 * @property {LabelClass[]} classes
 * @property {SceneInfo[]} scenes
 * @property {(number | null)[]} undo The scenes with something to undo; null is the whole project.
 * @property {(number | null)[]} redo
 *
 * @typedef {object} Server
 * @property {{title: string, fraction: number} | null} job
 * @property {{total: number, ended: number, state: string, faults: string[]} | null} batch
 * @property {number | null} firstScene The one that the command named first.
 * @property {number} unread
 * @property {string[]} faults
 * @property {boolean} demo
 * @property {boolean} mayOpenPaths
 * @property {string[]} suffixes
 * @property {Record<string, string>} exports
 * @property {string[]} objectExports Those that hold nothing but objects.
 * @property {string[]} units
 * @property {string[]} upAxes
 * @property {string[]} palette
 * @property {string} user
 *
 * @typedef {object} Thing An object in the scene.
 * @property {number} id 0 while it is only proposed.
 * @property {number} label
 * @property {number} score
 * @property {number[]} box As in `view/box.js`.
 * @property {boolean} adjusted Whether someone set the box.
 * @property {number} place In the server's list, from 1: its value in the cloud's layer of objects.
 * @property {string} color
 * @property {boolean} [sent] Settled in this tab, and not listed again since.
 * @property {boolean} [gone] Likewise rejected.
 *
 * @typedef {typeof COLOR_MODES[number]} ColorBy
 * @typedef {[number, number][]} Clip Per axis, the kept range as fractions of the scene's box.
 */

/** @type {Clip} */
export const NO_CLIP = [
  [0, 1],
  [0, 1],
  [0, 1],
];

/** What the browser remembers between visits. */
const PREFERENCES = {
  theme: matchMedia('(prefers-color-scheme: light)').matches ? 'light' : 'dark',
  /** The radius, in CSS pixels. */
  brushSize: 18,
  pointSize: 1,
  shading: true,
};

export const state = {
  ...PREFERENCES,
  .../** @type {{}} */ (JSON.parse(localStorage.getItem('fspcs') ?? '{}')),
  project: /** @type {Project} */ ({ name: '', revision: -1, classes: [], scenes: [], undo: [], redo: [] }),
  server: /** @type {Server | null} */ (null),
  /** The last revision that the screen reflects. The server refuses to overwrite anything newer. */
  seen: 0,
  /** Edits that the server has not acknowledged, and what is holding them up. */
  unsaved: 0,
  saveFault: '',
  offline: '',

  view: /** @type {'annotate' | 'dataset' | 'sampling'} */ ('annotate'),
  scene: Number(sessionStorage.getItem('fspcs-scene')),
  cloud: /** @type {Cloud | null} */ (null),
  /** Some points of a large scene, to look at until all have come. Nothing edits it. */
  sketch: /** @type {Cloud | null} */ (null),
  sceneFault: '',
  /** Counts changes to the cloud's layers, which happen in place. */
  layers: 0,
  model: /** @type {'waiting' | 'untaught' | 'ready' | 'failed'} */ ('waiting'),
  modelFault: '',
  /** Whether the proposals are a first look, made while the model is still studying a scene. */
  isDraft: false,
  /** The current class's threshold while its slider is held. */
  trial: /** @type {number | null} */ (null),

  tool: 'brush',
  /** The class being painted; 0 is background. */
  current: 0,
  /** How far below the visible surface a selection reaches, in metres. */
  depth: 0,
  through: false,
  /** Hidden classes; 0 is the points with neither label nor proposal. */
  hidden: /** @type {number[]} */ ([]),
  solo: /** @type {number | null} */ (null),
  clip: NO_CLIP,
  colorBy: /** @type {ColorBy} */ ('rgb'),
  showProposals: true,

  /** The settled objects, then the proposed ones; null until they have been fetched. */
  objects: /** @type {Thing[] | null} */ (null),
  /** The places of the chosen objects, in the order they were chosen. */
  chosen: /** @type {number[]} */ ([]),
  /** The chosen object's box while a handle is held. */
  heldBox: /** @type {number[] | null} */ (null),
  onlyCurrent: false,
};

/** @typedef {keyof typeof state} Key */
/** @type {{keys: Key[], react: () => void}[]} */
const watchers = [];

/** @param {Partial<typeof state>} patch */
export function update(patch) {
  const changed = /** @type {Key[]} */ (Object.keys(patch)).filter((key) => patch[key] !== state[key]);
  Object.assign(state, patch);
  for (const { keys, react } of watchers) {
    if (keys.some((key) => changed.includes(key))) react();
  }
}

/** Run `react` now, and whenever one of the keys changes. @param {Key[]} keys @param {() => void} react */
export function watch(keys, react) {
  watchers.push({ keys, react });
  react();
}

export const layersChanged = () => update({ layers: state.layers + 1 });
export const currentScene = () => state.project.scenes.find((scene) => scene.id === state.scene);
/** @param {number} id */
export const findClass = (id) => state.project.classes.find((known) => known.id === id);
/** Whether the model has an example of any class. */
export const isTaught = () =>
  state.project.classes.some(
    ({ id, saved }) => saved.length || state.project.scenes.some(({ labelled }) => labelled[id]),
  );

const preferred = /** @type {Key[]} */ (Object.keys(PREFERENCES));
watch(preferred, () => localStorage.setItem('fspcs', JSON.stringify(state, preferred)));
watch(['scene'], () => sessionStorage.setItem('fspcs-scene', String(state.scene)));
