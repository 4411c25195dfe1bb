/** Puts the app into the element that Gradio gives it. */

import { Failure } from './api.js';
import { startCommands } from './commands.js';
import { all, byId, root, toast } from './dom.js';
import { startEditor } from './editor.js';
import { icon } from './icons.js';
import { startObjects } from './objects/list.js';
import { startOverlay } from './objects/overlay.js';
import { startClasses } from './panels/classes.js';
import { startDataset } from './panels/dataset.js';
import { startDisplay } from './panels/display.js';
import { startFiles } from './panels/files.js';
import { startFrame } from './panels/frame.js';
import { startGuide } from './panels/guide.js';
import { startHeader } from './panels/header.js';
import { startObjectPanel } from './panels/objects.js';
import { startProposals } from './panels/proposals.js';
import { startSampling } from './panels/sampling.js';
import { startToolbar } from './panels/toolbar.js';
import { state, watch } from './store.js';
import { startSync } from './sync.js';

const STYLES = ['base', 'editor', 'views'];

/** @param {HTMLElement} element */
export async function start(element) {
  const files = ['app.html', ...STYLES.map((name) => `styles/${name}.css`)];
  const [markup, ...styles] = await Promise.all(
    files.map(async (file) => (await fetch(new URL(file, import.meta.url))).text()),
  );
  root.innerHTML = markup;
  root.adoptedStyleSheets = await Promise.all(styles.map((style) => new CSSStyleSheet().replace(style)));
  for (const holder of all('[data-icon]')) holder.prepend(icon(holder.dataset.icon ?? ''));
  element.append(root.host);

  // Whatever a button or a key set going, its failure is shown, never only logged.
  addEventListener('unhandledrejection', (event) => {
    const { reason } = event;
    if (reason instanceof Failure) event.preventDefault();
    if (reason.pending) toast(`${reason.message}. Try again in a moment.`);
    else toast(reason.message, 'fault');
  });
  addEventListener('error', (event) => event.error && toast(event.error.message, 'fault'));

  watch(['theme'], () => (byId('app').dataset.theme = state.theme));
  startHeader();
  startEditor();
  startToolbar();
  startClasses();
  startProposals();
  startObjects();
  startOverlay();
  startObjectPanel();
  startDisplay();
  startFrame();
  startGuide();
  startDataset();
  startSampling();
  startFiles();
  startCommands();
  startSync();
}
