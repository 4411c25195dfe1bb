/** Files in and out: opening, uploading, downloading, and saved classes. */

import { download, Failure, get, post } from '../api.js';
import { byId, counted, make, toast } from '../dom.js';
import { allAnswered, send } from '../edit/outbox.js';
import { currentScene, state, update, watch } from '../store.js';
import { refresh, reloadScene } from '../sync.js';
import { choice, form, showDialog } from './dialog.js';

/** @import { Query } from '../api.js' */

const CLASSES_SUFFIX = '.fspcs';

export function startFiles() {
  const app = byId('app');
  app.addEventListener('dragover', (event) => {
    event.preventDefault();
    app.classList.toggle('dropping', event.dataTransfer?.types.includes('Files'));
  });
  app.addEventListener('dragleave', () => app.classList.remove('dropping'));
  app.addEventListener('drop', (event) => {
    event.preventDefault();
    app.classList.remove('dropping');
    upload([...(event.dataTransfer?.files ?? [])]);
  });
  byId('import').addEventListener('click', showImport);
  watch(['project', 'scene'], () => (byId('import').hidden = !currentScene()?.labelFields.length));
  byId('save-classes').addEventListener('click', () => fetchFile('classes/download'));
  byId('load-classes').addEventListener('click', () => chooseFiles([CLASSES_SUFFIX]));
}

/** Download once the edits made so far are in. @param {string} path @param {Query} [query] */
export async function fetchFile(path, query) {
  toast('Preparing the download…');
  if (!state.saveFault) await allAnswered(); // With a full disk, a download is the way to get work out.
  await download(path, query);
  toast('Downloaded.');
}

export function showOpen() {
  const { mayOpenPaths, suffixes = [] } = state.server ?? {};
  const path = make('input', {
    type: 'text',
    required: true,
    placeholder: 'A file or a folder',
    'aria-label': 'Path',
  });
  showDialog('Open scenes', (close) => {
    const choose = () => {
      close();
      chooseFiles([]);
    };
    const open = async () => {
      close();
      toast(`Opening ${path.value}…`);
      const { scenes, faults } = await post('open', { body: { path: path.value }, seen: state.seen });
      await show(scenes);
      for (const fault of faults) toast(fault, 'fault');
    };
    return [
      make(
        'button',
        { class: 'dropzone', onclick: choose },
        make('b', {}, 'Choose files to upload'),
        `or drop them on the page, with any textures: ${suffixes.join(' ')}`,
      ),
      mayOpenPaths &&
        make('p', {}, 'Or give a path on this computer, to use files where they are, without a copy.'),
      mayOpenPaths && form(open, path, make('button', {}, 'Open')),
    ];
  });
}

export function showDownloads() {
  const scene = state.view === 'dataset' ? undefined : currentScene();
  const proposals = make('input', { type: 'checkbox', checked: true });
  const objects = make('input', { type: 'checkbox', checked: state.tool === 'objects' });
  const formats = Object.entries(state.server?.exports ?? {});
  const to = make(
    'select',
    { 'aria-label': 'Format' },
    ...formats.map(([value, name]) => make('option', { value }, name)),
  );
  const warning = make('p', { hidden: true });
  const warn = async () => {
    const query = { to: to.value };
    const lost = scene ? await get(`scenes/${scene.id}/lost-fields`, { query }) : [];
    if (query.to !== to.value) return;
    warning.hidden = !lost.length;
    warning.textContent = `This format has no room for ${lost.join(', ')}.`;
  };
  to.addEventListener('change', warn);
  to.addEventListener(
    'change',
    () => (objects.checked ||= Boolean(state.server?.objectExports.includes(to.value))),
  );
  warn();
  /** @param {string} path */
  const from = (path) => () =>
    fetchFile(path, { to: to.value, proposals: proposals.checked, objects: objects.checked });
  showDialog('Download', (close) => [
    make('label', { class: 'line' }, 'Format', to),
    warning,
    scene &&
      choice(
        'This scene',
        `${scene.name} with its labels; a zip if the format takes several files.`,
        close,
        from(`scenes/${scene.id}/download`),
      ),
    choice(
      'All scenes',
      'A zip of every scene that has labels or proposals, with a table of the classes.',
      close,
      from('download'),
    ),
    make('label', { class: 'line' }, proposals, 'Include open proposals, marked as predicted'),
    make('label', { class: 'line' }, objects, 'Include proposed objects, besides the accepted ones'),
  ]);
}

export function showImport() {
  const path = `scenes/${state.scene}/import`;
  const source = make(
    'select',
    { 'aria-label': 'Field' },
    ...(currentScene()?.labelFields ?? []).map((name) => make('option', {}, name)),
  );
  /** @param {number} unlabelled */
  const taking = (unlabelled) => () => send(path, { query: { unlabelled, field: source.value } });
  showDialog('Import the file’s labels', (close) => [
    make('label', { class: 'line' }, 'Field', source),
    make(
      'p',
      {},
      'Instance ids become objects. Points that you have marked here stay as they are. What does 0 mean in this file?',
    ),
    choice('Background', 'None of the file’s classes. Files from fspcs are like this.', close, taking(-1)),
    choice(
      'Not annotated',
      'Nobody has looked at those points, as in ScanNet and SemanticKITTI.',
      close,
      taking(0),
    ),
  ]);
}

/** @param {string[]} suffixes */
function chooseFiles(suffixes) {
  const input = make('input', { type: 'file', multiple: true, accept: suffixes.join(',') });
  input.addEventListener('change', () => upload([...(input.files ?? [])]));
  input.click();
}

/**
 * Textures, class tables and the PLY beside a format without labels go up with the scene they belong to.
 * @param {File} file @param {File} scene
 */
function belongsTo({ name }, scene) {
  const isMesh = /\.(obj|ply)$/i.test(scene.name);
  return (
    [`${scene.name}.ply`, `${scene.name}.classes.json`].includes(name) ||
    (isMesh && /\.(mtl|jpe?g|png|bmp|tga|tiff?|webp)$/i.test(name))
  );
}

/** One bad file does not stop the others. @param {File[]} chosen */
async function upload(chosen) {
  const files = chosen.filter((file) => !chosen.some((scene) => belongsTo(file, scene)));
  const scenes = [];
  for (const [index, file] of files.entries()) {
    const isClasses = file.name.toLowerCase().endsWith(CLASSES_SUFFIX);
    const body = new FormData();
    for (const each of [file, ...chosen.filter((side) => belongsTo(side, file))]) body.append('file', each);
    toast(`Uploading ${file.name}${files.length > 1 ? ` (${index + 1} of ${files.length})` : ''}…`);
    try {
      const answer = await post(isClasses ? 'classes/upload' : 'upload', { body, seen: state.seen });
      if (isClasses) toast(`Loaded ${answer.names.join(', ')}.`);
      else scenes.push(...answer.scenes);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      toast(error.message, 'fault');
    }
  }
  await show(scenes);
}

/** @param {number[]} scenes */
async function show(scenes) {
  await refresh();
  if (!scenes.length) return;
  toast(`Opened ${counted(scenes.length, 'scene')}.`);
  update({ scene: scenes[0], view: scenes.length > 1 ? state.view : 'annotate' });
  await reloadScene();
}
