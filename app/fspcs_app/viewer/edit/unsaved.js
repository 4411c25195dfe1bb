/** Edits that the server has yet to acknowledge. They show at once; the server's word replaces them. */

import { layersChanged, state } from '../store.js';
import { SOURCES } from '../view/cloud.js';

/** @import { Cloud } from '../view/cloud.js' */
/** @typedef {'paint' | 'accept' | 'reject' | 'erase'} Verb */

/** @type {Set<Edit>} */
export const unsaved = new Set();

/** Also on a scene that was left and opened again meanwhile. @param {Cloud} cloud */
export function previewUnsaved(cloud) {
  for (const edit of unsaved) if (edit.cloud.hash === cloud.hash) edit.preview(cloud, 0);
}

/** One step of undo on the open scene. A brush adds to it while the button is down. */
export class Edit {
  /** @type {number[]} */
  rows = [];
  /** Each row's class; 0 is background. @type {number[]} */
  labels = [];

  /** @param {Cloud} cloud @param {Verb} verb */
  constructor(cloud, verb) {
    this.cloud = cloud;
    this.verb = verb;
    this.scene = state.scene;
    this.seen = state.seen;
    this.taken = new Uint8Array(cloud.count);
    unsaved.add(this);
  }

  /**
   * Add the rows that may change: never hidden or locked ones.
   * @param {Iterable<number>} rows
   * @param {(row: number) => number} classOf
   */
  add(rows, classOf) {
    const { shown, labels } = this.cloud.layers;
    const locked = new Set(state.project.classes.filter((known) => known.locked).map(({ id }) => id));
    const start = this.rows.length;
    for (const row of rows) {
      if (this.taken[row] || !shown[row] || locked.has(labels[row]) || locked.has(classOf(row))) continue;
      this.taken[row] = 1;
      this.rows.push(row);
      this.labels.push(classOf(row));
    }
    if (this.rows.length > start) {
      this.preview(this.cloud, start);
      layersChanged();
    }
    return this;
  }

  /** Show the rows from `start` on as `project/edits.py` will leave them. @param {Cloud} cloud @param {number} start */
  preview(cloud, start) {
    const { verb } = this;
    const { labels, sources, rejected, proposals } = cloud.layers;
    const source = SOURCES.indexOf(
      { paint: 'painted', reject: 'painted', accept: 'accepted', erase: '' }[verb],
    );
    for (let index = start; index < this.rows.length; index++) {
      const row = this.rows[index],
        label = this.labels[index];
      if (labels[row] && (verb === 'accept' || (verb === 'reject' && labels[row] !== label))) continue;
      const denies = verb === 'reject' ? label === state.current : label === 0 && verb !== 'erase';
      labels[row] = verb === 'reject' ? 0 : label;
      if (verb !== 'accept' || label || !sources[row]) sources[row] = source;
      rejected[row] = Number(denies);
      if (verb !== 'reject' || proposals[row] === label) proposals[row] = 0;
    }
    for (const name of /** @type {const} */ (['labels', 'sources', 'rejected', 'proposals']))
      cloud.versions[name]++;
  }
}
