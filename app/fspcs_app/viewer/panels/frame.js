/** What the open scene's coordinates mean, and the way to overrule that. */

import { byId, field, make, redraw, setText } from '../dom.js';
import { send } from '../edit/outbox.js';
import { currentScene, state, watch } from '../store.js';

export function startFrame() {
  for (const id of ['units', 'up']) {
    field(id).addEventListener('change', () =>
      send(`scenes/${state.scene}/frame`, { query: { units: field('units').value, up: field('up').value } }),
    );
  }
  watch(['project', 'scene'], () => {
    const [scene, { server }] = [currentScene(), state];
    byId('frame').hidden = !scene;
    if (!scene || !server) return;
    setText('frame-text', scene.frame);
    redraw(byId('remarks'), scene.remarks, () => scene.remarks.map((remark) => make('p', {}, remark)));
    offer('units', 'Units', server.units, scene.units);
    offer('up', 'Up', server.upAxes, scene.up);
  });
}

/** @param {string} id @param {string} name @param {string[]} values @param {string | null} given */
function offer(id, name, values, given) {
  redraw(byId(id), values, () =>
    ['', ...values].map((value) => make('option', { value }, `${name}: ${value || 'automatic'}`)),
  );
  field(id).value = given ?? '';
}
