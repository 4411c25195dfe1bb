/** Everything that a key or a button can do. The help is made from this table. */

import { all, byId, root, toast } from './dom.js';
import { send } from './edit/outbox.js';
import { cancelGesture, holdSpace, isDrawing } from './edit/pointer.js';
import { acceptScene, decideClass, rejectScene } from './edit/review.js';
import { TOOLS } from './edit/tools.js';
import { camera, colorModes, frame, showUnsure, viewport } from './editor.js';
import { acceptListed, decideObjects, halve, merge, stepObject } from './objects/actions.js';
import { editClass, toggleHidden, toggleLock, toggleSolo } from './panels/classes.js';
import { showHelp } from './panels/help.js';
import { stepDepth, stepSize } from './panels/toolbar.js';
import { showDownloads, showOpen } from './panels/files.js';
import { currentScene, NO_CLIP, state, update } from './store.js';

/**
 * @typedef {object} Command
 * @property {string} name
 * @property {string[]} keys As `keyName` gives them.
 * @property {() => unknown} run
 * @property {boolean} [repeats] Whether holding the key runs it again and again.
 */

/**
 * @param {string} name
 * @param {string | string[]} keys
 * @param {() => unknown} run
 * @param {boolean} [repeats]
 * @returns {Command}
 */
const command = (name, keys, run, repeats) => ({ name, keys: [keys].flat(), run, repeats });

const WITH_OBJECTS = 'With the Objects tool';

/**
 * Only the last group works outside the Annotate view. The keys for objects come before any others.
 * @type {Record<string, Record<string, Command>>}
 */
const GROUPS = {
  Tools: {
    ...Object.fromEntries(
      Object.entries(TOOLS).map(([tool, { name, key }]) => [
        tool,
        command(name, key, () => update({ tool })),
      ]),
    ),
    smaller: command('Smaller brush', '[', () => stepSize(-1), true),
    larger: command('Larger brush', ']', () => stepSize(1), true),
    shallower: command('Less depth', '{', () => stepDepth(-1), true),
    deeper: command('More depth', '}', () => stepDepth(1), true),
    through: command('Cut through', 'c', () => update({ through: !state.through })),
    cancel: command('Cancel the stroke', 'Escape', cancelGesture),
  },
  Classes: {
    newClass: command('New class', 'n', () => byId('new-class').focus()),
    editClass: command('Rename, recolour, merge or delete', 'F2', () => editClass(state.current)),
    hide: command('Hide the class', 'h', () => toggleHidden(state.current)),
    solo: command('Show only the class', 'o', () => toggleSolo(state.current)),
    lock: command('Lock the class', 'k', () => toggleLock(state.current)),
  },
  Proposals: {
    acceptClass: command('Accept the class', 'Enter', () => decideClass('accept')),
    rejectClass: command('Reject the class', ['Backspace', 'Delete'], () => decideClass('reject')),
    acceptScene: command('Accept the scene', 'Shift+Enter', acceptScene),
    rejectScene: command('Reject the scene', ['Shift+Backspace', 'Shift+Delete'], rejectScene),
    unsure: command('Show me where you are unsure', 'u', showUnsure),
    proposals: command('Show proposals', 'q', () => update({ showProposals: !state.showProposals })),
    done: command('Mark as done, or reopen', 'Shift+d', toggleDone),
  },
  [WITH_OBJECTS]: {
    nextObject: command('Next object', 'Tab', () => stepObject(1), true),
    previousObject: command('Previous object', 'Shift+Tab', () => stepObject(-1), true),
    acceptObject: command('Accept, and go on', 'Enter', () => decideObjects('accept')),
    rejectObject: command('Reject, and go on', ['Backspace', 'Delete'], () => decideObjects('reject')),
    acceptObjects: command('Accept all in the list', 'Shift+Enter', acceptListed),
    halve: command('Split in two', 'y', halve),
    merge: command('Merge the chosen', 'Shift+y', merge),
    unchoose: command('Choose none', 'Escape', () => update({ chosen: [] })),
  },
  View: {
    fit: command('Fit to the window', 'z', () => frame()),
    perspective: command('3D view', 'Home', () => frame('perspective')),
    top: command('Top view', 't', () => frame('top')),
    front: command('Front view', 'f', () => frame('front')),
    side: command('Side view', 'g', () => frame('side')),
    zoomIn: command('Zoom in', ['+', '='], () => camera.zoom(viewport.lens, 0.85), true),
    zoomOut: command('Zoom out', '-', () => camera.zoom(viewport.lens, 1 / 0.85), true),
    lower: command('Lower the height slice', 'PageDown', () => stepSlice(-0.04), true),
    raise: command('Raise the height slice', 'PageUp', () => stepSlice(0.04), true),
    unclip: command('Reset the clip box and slice', 'Shift+i', () => update({ clip: NO_CLIP })),
    color: command('Next colouring', 'm', nextColoring),
  },
  Project: {
    undo: command('Undo', 'Ctrl+z', () => step('undo'), true),
    redo: command('Redo', ['Ctrl+Shift+z', 'Ctrl+y'], () => step('redo'), true),
    previous: command('Previous scene', ',', () => stepScene(-1)),
    next: command('Next scene', '.', () => stepScene(1)),
    neediest: command('Scene most in need of review', 'j', openNeediest),
    dataset: command('Dataset view', 'd', () =>
      update({ view: state.view === 'dataset' ? 'annotate' : 'dataset' }),
    ),
    batch: command('Segment other scenes', 'Ctrl+Enter', () => send('batch/start')),
    open: command('Open scenes', 'Ctrl+o', showOpen),
    download: command('Download', 'Ctrl+s', showDownloads),
    theme: command('Light or dark', 'Shift+t', () =>
      update({ theme: state.theme === 'dark' ? 'light' : 'dark' }),
    ),
    help: command('Keys and help', '?', () => showHelp(GROUPS, keyLabel)),
  },
};

/** @type {Record<string, Command>} */
const COMMANDS = Object.assign({}, ...Object.values(GROUPS));
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [25, 0], ArrowRight: [-25, 0], ArrowUp: [0, 25], ArrowDown: [0, -25] };

export function startCommands() {
  for (const button of all('[data-command]')) {
    const { name, keys, run } = COMMANDS[button.dataset.command ?? ''];
    button.title = `${button.title || name} (${keyLabel(keys[0])})`;
    if (!button.textContent?.trim()) button.setAttribute('aria-label', name);
    button.addEventListener('click', run);
  }
  // A control that was used with the mouse gives the keys back to the editor.
  let byMouse = false;
  root.addEventListener('pointerdown', () => (byMouse = true));
  for (const type of ['click', 'change']) {
    root.addEventListener(type, (event) => {
      const focused = /** @type {HTMLElement | null} */ (root.activeElement);
      const isFinished = focused?.matches(
        event.type === 'click' ? 'button, summary, [type=checkbox], [type=range]' : 'select',
      );
      if (byMouse && isFinished && !focused?.closest('dialog')) focused?.blur();
    });
  }
  addEventListener('keydown', (event) => {
    byMouse = false;
    onKey(event);
  });
  addEventListener('keyup', (event) => event.key === ' ' && holdSpace(false));
  addEventListener('blur', () => holdSpace(false));
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  // Where the key was pressed, since a field may have given up the focus in answer to it.
  const path = event.composedPath();
  const focused = path.includes(root) ? /** @type {HTMLElement} */ (path[0]) : null;
  if (root.querySelector('dialog[open]')) return;
  if (focused?.matches('[type=text], [type=number], [type=search], select'))
    return event.key === 'Escape' && focused.blur();
  if (focused && /^(Enter| |Tab|Arrow.*|Page.*|Home)$/.test(event.key)) return;

  const name = keyName(event);
  const editing = state.view === 'annotate';
  const { [WITH_OBJECTS]: forObjects, ...others } = GROUPS;
  const first = state.tool === 'objects' && !isDrawing() ? [forObjects] : [];
  const found = (editing ? [...first, ...Object.values(others)] : [GROUPS.Project])
    .flatMap((group) => Object.values(group))
    .find(({ keys }) => keys.includes(name));
  const digit =
    event.ctrlKey || event.metaKey || event.altKey ? null : /^(?:Digit|Numpad)(\d)$/.exec(event.code);
  if (found) {
    const waits = isDrawing() && !Object.values(GROUPS.Tools).includes(found);
    if (!waits && (found.repeats || !event.repeat)) found.run();
  } else if (digit) {
    const id = digit[1] === '0' ? 0 : state.project.classes[Number(digit[1]) - 1]?.id;
    if (id !== undefined) update({ current: id });
  } else if (editing && event.key === ' ') {
    holdSpace(true);
  } else if (editing && event.key in ARROWS && !event.altKey) {
    if (event.shiftKey) camera.pan(viewport.lens, ...ARROWS[event.key]);
    else camera.orbit(...ARROWS[event.key]);
  } else {
    return;
  }
  event.preventDefault();
}

/**
 * Such as `b`, `Shift+Enter` or `?`. A symbol stands alone, whatever it takes to type it.
 * @param {KeyboardEvent} event
 */
function keyName({ key, ctrlKey, metaKey, shiftKey, altKey }) {
  const isSymbol = key.length === 1 && key.toLowerCase() === key.toUpperCase();
  if (isSymbol) return (ctrlKey && !altKey) || metaKey ? `Ctrl+${key}` : key;
  return `${ctrlKey || metaKey ? 'Ctrl+' : ''}${altKey ? 'Alt+' : ''}${shiftKey ? 'Shift+' : ''}${key.length === 1 ? key.toLowerCase() : key}`;
}

/** @param {string} key */
function keyLabel(key) {
  return key
    .replace(/\b[a-z]$/, (letter) => letter.toUpperCase())
    .replace('Ctrl', /Mac/.test(navigator.userAgent) ? '⌘' : 'Ctrl');
}

/** @param {'undo' | 'redo'} verb */
async function step(verb) {
  const answer = await send(`history/${verb}`, {
    query: { scene: state.view === 'annotate' ? state.scene : null },
  });
  if (answer) toast(`${verb === 'undo' ? 'Undone' : 'Redone'}: ${answer.title}`);
}

function toggleDone() {
  const scene = currentScene();
  if (scene) send(`scenes/${scene.id}/done`, { query: { done: scene.status !== 'done' } });
}

/** @param {number} by */
function stepScene(by) {
  const { scenes } = state.project;
  if (scenes.length)
    update({
      scene:
        scenes[(scenes.findIndex(({ id }) => id === state.scene) + by + scenes.length) % scenes.length].id,
    });
}

function openNeediest() {
  const others = state.project.scenes.filter(
    ({ id, status, problem }) => id !== state.scene && status !== 'done' && !problem,
  );
  const [neediest] = others.sort((a, b) => a.need - b.need);
  if (neediest) update({ scene: neediest.id, view: 'annotate' });
  else toast('No other scene needs review.');
}

/** @param {number} by A fraction of the scene's height. */
function stepSlice(by) {
  const [from, to] = state.clip[2];
  update({ clip: state.clip.with(2, [from, Math.min(1, Math.max(from + 0.01, to + by))]) });
}

function nextColoring() {
  const modes = colorModes();
  update({ colorBy: modes[(modes.indexOf(state.colorBy) + 1) % modes.length] });
}
