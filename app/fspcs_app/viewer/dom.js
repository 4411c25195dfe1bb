/** Building and finding elements. Users' text only ever becomes text nodes and attribute values. */

import { icon } from './icons.js';

/** The app lives in a shadow tree, out of reach of Gradio's styles. */
export const root = document.createElement('div').attachShadow({ mode: 'open' });

/** @typedef {Node | string | false | null | undefined} Child */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (root.getElementById(id));

/** @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @param {string} selector */
export const all = (selector) => /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | boolean | ((event: any) => unknown)>} [attributes] `on…` are listeners.
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice(2), value);
    else if (name.startsWith('aria-')) element.setAttribute(name, String(value));
    else if (value !== false) element.setAttribute(name, value === true ? '' : value);
  }
  fill(element, ...children);
  return element;
}

/** @param {Element} element @param {...Child} children */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/**
 * Writing the same text again would cost a repaint.
 * @param {string} id @param {string} text
 */
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Rebuild an element only if its data changed, since a rebuild loses a click that is under way.
 * @param {Element} element @param {unknown} data @param {() => Child[]} build
 */
export function redraw(element, data, build) {
  const text = JSON.stringify(data);
  if (drawnFrom.get(element) === text) return;
  drawnFrom.set(element, text);
  fill(element, ...build());
}

/** @param {string} name @param {string} title @param {() => unknown} onclick @param {boolean} [pressed] */
export function iconButton(name, title, onclick, pressed) {
  const toggle = pressed !== undefined && { 'aria-pressed': pressed };
  return make(
    'button',
    { type: 'button', class: 'icon', title, 'aria-label': title, onclick, ...toggle },
    icon(name),
  );
}

/** @param {string} [color] Without one, the background's pattern. */
export const swatch = (color) =>
  make('i', color ? { class: 'swatch', style: `--color: ${color}` } : { class: 'swatch crossed' });

/** Fill a list of choices. @param {string} id @param {{id: number | string, name: string}[]} choices */
export function setOptions(id, choices) {
  const pairs = choices.map(({ id, name }) => [String(id), name]);
  redraw(byId(id), pairs, () => pairs.map(([value, name]) => make('option', { value }, name)));
}

/** @param {number} value */
export const number = (value) => value.toLocaleString('en');

/** @param {number} value @param {string} noun */
export const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? '' : 's'}`;

/** @param {number} share @param {number} [digits] */
export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;

/** @param {string} message @param {'note' | 'fault'} [kind] */
export function toast(message, kind = 'note') {
  const list = byId('toasts');
  for (const old of [...list.children]) {
    if (old.textContent === message || old.classList.contains('note') || list.children.length > 3)
      old.remove();
  }
  const element = make('div', { class: `toast ${kind}` }, message);
  element.addEventListener('click', () => element.remove());
  list.append(element);
  setTimeout(() => element.remove(), kind === 'fault' ? 10_000 : 3500);
}
