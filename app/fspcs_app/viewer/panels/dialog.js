/** A modal dialog that is gone once closed. */

import { byId, iconButton, make, root } from '../dom.js';

/** @import { Child } from '../dom.js' */

/** @param {string} title @param {(close: () => void) => Child[]} build */
export function showDialog(title, build) {
  // Closing gives the focus back to whatever had it, and a button there would take Enter and Space.
  if (root.activeElement?.matches('button:not(:focus-visible)'))
    /** @type {HTMLElement} */ (root.activeElement).blur();
  const close = () => dialog.close();
  /** @type {HTMLDialogElement} */
  const dialog = make(
    'dialog',
    {
      'aria-label': title,
      onclose: () => dialog.remove(),
      onpointerdown: (event) => event.target === dialog && close(),
    },
    make('div', {}, make('h2', {}, title), ...build(close), iconButton('close', 'Close', close)),
  );
  byId('app').append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * A form whose button runs `onsubmit` and stays on the page.
 * @param {() => unknown} onsubmit
 * @param {...Child} children
 */
export function form(onsubmit, ...children) {
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    return onsubmit();
  };
  return make('form', { class: 'line', onsubmit: submit }, ...children);
}

/**
 * A large button that ends a dialog.
 * @param {string} title @param {string} text @param {() => void} close @param {() => unknown} act
 */
export function choice(title, text, close, act) {
  const onclick = () => {
    close();
    return act();
  };
  return make('button', { class: 'choice', onclick }, make('b', {}, title), text);
}
