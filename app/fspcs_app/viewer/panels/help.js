/** The sheet of keys. */

import { make } from '../dom.js';
import { showDialog } from './dialog.js';

/** @import { Command } from '../commands.js' */

/** What the table of commands does not hold. @type {Record<string, string[][]>} */
const GESTURES = {
  Classes: [
    ['Choose a class', '1 to 9'],
    ['Choose background', '0'],
    ['Paint “not this class”', 'Shift+drag'],
    ['Erase with any tool', 'Ctrl+drag'],
  ],
  'With the Objects tool': [
    ['Choose several', 'Shift+click'],
    ['Split off, or make an object', 'Drag round'],
    ['Add points', 'Shift+drag'],
    ['Remove points', 'Ctrl+drag'],
  ],
  'Navigate in any tool': [
    ['Orbit', 'Right-drag', 'Space+drag'],
    ['Pan', 'Middle-drag', 'Shift+orbit'],
    ['Zoom to the pointer', 'Wheel'],
    ['Set the pivot', 'Double right-click'],
    ['Orbit, or pan with Shift', 'Arrows'],
  ],
};

/** @param {Record<string, Record<string, Command>>} groups @param {(key: string) => string} keyLabel */
export function showHelp(groups, keyLabel) {
  const sections = Object.keys({ ...groups, ...GESTURES }).map((title) => {
    const commands = Object.values(groups[title] ?? {}).map(({ name, keys }) => [name, keys[0]]);
    const lines = [...(GESTURES[title] ?? []), ...commands].map(([name, ...keys]) =>
      make('li', {}, make('span', {}, name), ...keys.map((key) => make('kbd', {}, keyLabel(key)))),
    );
    return make('section', {}, make('h3', {}, title), make('ul', {}, ...lines));
  });
  showDialog('Keys', () => [make('div', { class: 'keys' }, ...sections)]).classList.add('wide');
}
