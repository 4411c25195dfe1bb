/** Line icons on a 24-unit grid. */

/** @param {number} x @param {number} y @param {number} r */
const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const EYE = 'M3 12c2.5-4.3 5.5-6.5 9-6.5s6.5 2.2 9 6.5c-2.5 4.3-5.5 6.5-9 6.5s-6.5-2.2-9-6.5z';

/** @type {Record<string, string>} */
const PATHS = {
  navigate:
    'M12 3v18M3 12h18M9.5 5.5 12 3l2.5 2.5M9.5 18.5 12 21l2.5-2.5M5.5 9.5 3 12l2.5 2.5M18.5 9.5 21 12l-2.5 2.5',
  brush:
    'M10 12.5 18.5 4a1.4 1.4 0 0 1 2 2L12 14.5zM9.5 14c-3-.8-4 1.2-4.2 3S4 19.5 3.5 20c3 .8 7.5 0 7-4.8z',
  lasso:
    'M7 15.2C5 14.2 3.5 12.5 3.5 10.5 3.5 7 7.3 4.5 12 4.5s8.5 2.5 8.5 6-3.8 6-8.5 6h-1.5M8.5 18c0 1.5-1 2.5-2.5 3' +
    circle(8.7, 16.2, 1.8),
  rectangle: 'M4 8V5h3M10.5 5h3M17 5h3v3M20 11v2M20 16v3h-3M13.5 19h-3M7 19H4v-3M4 13v-2',
  eraser: 'M9 19.5 4 14.5l10-10 6.5 6.5-8.5 8.5zM9 9.5l6.5 6.5M12 19.5h8',
  patch: 'M9 4l7 1 4 6-3 8-9 1-4-8zM9 4l3 8 8-1M12 12l-4 8',
  piece: 'M5 12l7-7 7 7-7 7zM5 12h14M9 3l3 2M20.5 16c1.5 2 1.3 4 0 4s-1.5-2 0-4z',
  accept: circle(12, 12, 8.5) + 'M8 12.3l2.8 2.8L16 9.5',
  reject: circle(12, 12, 8.5) + 'M9 9l6 6M15 9l-6 6',
  objects: 'M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9',
  crop: 'M7 3v14h14M3 7h14v14',
  unsure: circle(12, 12, 6.5) + circle(12, 12, 1) + 'M12 2.5V7M12 17v4.5M2.5 12H7M17 12h4.5',
  undo: 'M8.5 5 4 9.5 8.5 14M4 9.5h10.5a5 5 0 0 1 0 10H11',
  redo: 'M15.5 5 20 9.5 15.5 14M20 9.5H9.5a5 5 0 0 0 0 10H13',
  shown: EYE + circle(12, 12, 2.5),
  hidden: `${EYE}M4 20 20 4`,
  solo: circle(12, 12, 7.5) + circle(12, 12, 2.5),
  locked: 'M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3',
  unlocked: 'M6 11h12v9H6zM8.5 11V7a3.5 3.5 0 0 1 6.8-1.2',
  more: circle(6, 12, 0.7) + circle(12, 12, 0.7) + circle(18, 12, 0.7),
  add: 'M12 5v14M5 12h14',
  close: 'M6 6l12 12M18 6 6 18',
  check: 'M5 12.5l4.5 4.5L19 7.5',
  previous: 'M14.5 6l-6 6 6 6',
  next: 'M9.5 6l6 6-6 6',
  open: 'M3.5 19V5.5h6l2 2.5h9v11z',
  download: 'M12 4v11M7.5 10.5 12 15l4.5-4.5M4.5 16v4h15v-4',
  theme: circle(12, 12, 8) + 'M12 4v16M12 9l4-4M12 14l7-7M12 19l8-8',
  help: circle(12, 12, 8.5) + 'M9.5 9.8a2.5 2.5 0 1 1 3.7 2.2c-.8.5-1.2 1-1.2 1.8M12 16.6v.1',
  run: 'M7 5l12 7-12 7z',
  report: 'M5 20V11M12 20V4M19 20v-6',
};

/** @param {string} name */
export function icon(name) {
  const svg = document.createElementNS('http://www.w3.org/2000/svg', 'svg');
  svg.setAttribute('viewBox', '0 0 24 24');
  svg.setAttribute('class', 'glyph');
  svg.setAttribute('aria-hidden', 'true');
  svg
    .appendChild(document.createElementNS('http://www.w3.org/2000/svg', 'path'))
    .setAttribute('d', PATHS[name]);
  return svg;
}
