/** What the open scene's coordinates mean, and the way to overrule that. */

import { byId, field, make, redraw, setOptions, setText } from '../dom.js';
import { send } from '../edit/outbox.js';
import { currentScene, state, watch } from '../store.js';

export function startFrame() {
  for (const id of ['units', 'up']) {
    field(id).addEventListener('change', async () => {
      const query = { units: field('units').value, up: field('up').value };
      await send(`scenes/${state.scene}/frame`, { query });
      draw(); // A refused choice must not stay in the list.
    });
  }
  watch(['project', 'scene'], draw);
}

function draw() {
  const [scene, { server }] = [currentScene(), state];
  byId('frame').hidden = !scene;
  if (!scene || !server) return;
  setText('frame-text', scene.frame);
  redraw(byId('remarks'), scene.remarks, () => scene.remarks.map((remark) => make('p', {}, remark)));
  offer('units', 'Units', server.units, scene.units);
  offer('up', 'Up', server.upAxes, scene.up);
}

/** @param {string} id @param {string} name @param {string[]} values @param {string | null} given */
function offer(id, name, values, given) {
  const choices = ['', ...values].map((value) => ({ id: value, name: `${name}: ${value || 'automatic'}` }));
  setOptions(id, choices);
  field(id).value = given ?? '';
}
