/** Colouring, point size, the clip box and the height slice. */

import { all, byId, field, make, setText } from '../dom.js';
import { colorModes } from '../editor.js';
import { state, update, watch } from '../store.js';

/** @import { ColorBy } from '../store.js' */

const THINNEST_SLICE = 0.005;

export function startDisplay() {
  const colorBy = field('color-by');
  colorBy.addEventListener('change', () => update({ colorBy: /** @type {ColorBy} */ (colorBy.value) }));
  field('point-size').addEventListener('input', () =>
    update({ pointSize: field('point-size').valueAsNumber }),
  );
  field('shading').addEventListener('change', () => update({ shading: field('shading').checked }));
  watch(['colorBy', 'pointSize', 'shading', 'cloud'], () => {
    colorBy.value = state.colorBy;
    for (const option of colorBy.querySelectorAll('option'))
      option.disabled = !colorModes().includes(/** @type {ColorBy} */ (option.value));
    field('point-size').valueAsNumber = state.pointSize;
    setText('point-size-value', `${state.pointSize.toFixed(1)}×`);
    field('shading').checked = state.shading;
    byId('legend').dataset.mode = state.colorBy;
  });

  for (const holder of all('[data-axis]')) rangeSlider(holder, Number(holder.dataset.axis));
  watch(['clip', 'cloud'], () => {
    const { cloud, clip } = state;
    byId('stage').classList.toggle('empty', !cloud);
    const top = cloud && clip[2][1] < 1 && cloud.along(2, clip[2][1]) - cloud.shape.low[2];
    setText('slice-value', typeof top === 'number' ? `${top.toFixed(top < 10 ? 1 : 0)} m` : 'all');
  });
}

/** Two thumbs on one track, for one axis of the clip box. @param {HTMLElement} holder @param {number} axis */
function rangeSlider(holder, axis) {
  const name = holder.dataset.name;
  const thumbs = ['from', 'to'].map((end) =>
    make('input', { type: 'range', min: '0', max: '1', step: '0.002', 'aria-label': `${name} ${end}` }),
  );
  holder.append(...thumbs);
  thumbs.forEach((thumb, end) =>
    thumb.addEventListener('input', () => {
      const [[from, to], value] = [state.clip[axis], thumb.valueAsNumber];
      /** @type {[number, number]} */
      const range = end
        ? [from, Math.max(value, from + THINNEST_SLICE)]
        : [Math.min(value, to - THINNEST_SLICE), to];
      update({ clip: state.clip.with(axis, range) });
    }),
  );
  watch(['clip'], () => {
    const [from, to] = state.clip[axis];
    [thumbs[0].valueAsNumber, thumbs[1].valueAsNumber] = [from, to];
    // Where the thumbs meet, the one that has room to move must be on top.
    thumbs[0].style.zIndex = from > 0.5 ? '1' : '';
    holder.style.cssText = `--from: ${from}; --to: ${to}`;
  });
}
