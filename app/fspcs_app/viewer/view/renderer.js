/** Draws one cloud with WebGL2. */

import { COLOR, COLOR_MODES, PLACE, TEXTURE_WIDTH } from './shaders.js';

/** @import { ColorBy } from '../store.js' */
/** @import { Lens } from './camera.js' */
/** @import { Cloud } from './cloud.js' */

/**
 * @typedef {object} Look
 * @property {ColorBy} colorBy
 * @property {boolean} shading
 * @property {boolean} showProposals
 * @property {number} pointSize A multiple of the cloud's spacing.
 * @property {string} backdrop
 * @property {string} neutral The colour of points in the views that show only classes.
 * @property {{id: number, color: string}[]} classes
 * @property {{colors: string[], settled: number} | null} objects Shown in place of the classes. The settled come first.
 */

const LAYERS = /** @type {const} */ (['labels', 'sources', 'rejected', 'proposals', 'doubt', 'objects']);
const TEXTURES = ['pixels', 'colors', 'intensity', 'palette', 'tints', ...LAYERS];

/** @param {string} color #rrggbb */
const bytes = (color) => [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));

export class Renderer {
  /** @type {Map<string, unknown>} What each resource on the GPU was last made from. */
  #made = new Map();
  /** How many points of the present view have been placed. */
  #placed = 0;

  /** @param {WebGL2RenderingContext} gl */
  constructor(gl) {
    this.gl = gl;
    this.place = link(gl, PLACE);
    this.color = link(gl, COLOR);
    this.target = gl.createFramebuffer();
    this.depths = gl.createRenderbuffer();
    this.buffers = [0, 1, 2].map(() => gl.createBuffer());
    this.order = gl.createBuffer();
    this.attributes = gl.createVertexArray();
    gl.pixelStorei(gl.UNPACK_ALIGNMENT, 1);
    gl.useProgram(this.color);
    this.textures = TEXTURES.map((name, unit) => {
      const texture = gl.createTexture();
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindTexture(gl.TEXTURE_2D, texture);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
      gl.uniform1i(gl.getUniformLocation(this.color, name), unit);
      return texture;
    });
  }

  /**
   * Does nothing if the picture would be the same. Returns whether it is complete; if not, call again.
   * @param {Cloud} cloud
   * @param {Lens} lens
   * @param {Look} look
   * @param {number} budget The most points to draw.
   * @param {number} step The most to add in one call, so that a large scene never freezes the page.
   */
  draw(cloud, lens, look, budget, step) {
    const { gl } = this;
    if (this.#isNew('cloud', cloud)) this.#load(cloud);
    const count = Math.min(budget, cloud.count);
    const [width, height] = [gl.drawingBufferWidth, gl.drawingBufferHeight];
    const shared = {
      screen: [lens.width, lens.height],
      focal: lens.focal,
      pivotDistance: lens.distance,
      isFlat: Number(lens.flat),
      pointWidth: cloud.shape.spacing * look.pointSize * Math.sqrt(cloud.count / count),
      pixelRatio: height / lens.height,
    };
    const view = JSON.stringify([lens, shared, width, count, cloud.versions.shown]);
    if (this.#isNew('view', view)) this.#placed = 0;
    if (!this.#isNew('picture', view + JSON.stringify([look, cloud.versions])) && this.#placed === count)
      return true;
    gl.viewport(0, 0, width, height);
    if (this.#isNew('size', `${width} ${height}`)) this.#resize(width, height);
    if (this.#placed < count) this.#placePoints(cloud, lens, Math.min(step, count - this.#placed), shared);

    for (const name of LAYERS) {
      if (this.#isNew(name, cloud.versions[name])) this.#upload(name, cloud.layers[name]);
    }
    if (this.#isNew('palette', JSON.stringify(look.classes))) {
      const palette = new Uint8Array(3 * (1 + Math.max(0, ...look.classes.map(({ id }) => id))));
      for (const { id, color } of look.classes) palette.set(bytes(color), 3 * id);
      this.#upload('palette', palette, 3);
    }
    const tints = ['#000000', ...(look.objects?.colors ?? [])];
    if (this.#isNew('tints', tints.join())) this.#upload('tints', Uint8Array.from(tints.flatMap(bytes)), 3);
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    gl.bindVertexArray(null);
    gl.disable(gl.DEPTH_TEST);
    use(gl, this.color, {
      ...shared,
      mode: COLOR_MODES.indexOf(look.colorBy),
      shading: Number(look.shading),
      showProposals: Number(look.showProposals),
      settled: look.objects?.settled ?? -1,
      backdrop: bytes(look.backdrop).map((value) => value / 255),
      neutral: bytes(look.neutral).map((value) => value / 255),
    });
    gl.drawArrays(gl.TRIANGLES, 0, 3);
    return this.#placed === count;
  }

  /** @param {string} resource @param {unknown} source */
  #isNew(resource, source) {
    const isNew = this.#made.get(resource) !== source;
    this.#made.set(resource, source);
    return isNew;
  }

  /** @param {Cloud} cloud */
  #load(cloud) {
    const { gl } = this;
    this.#made = new Map([['cloud', cloud]]);
    this.#attribute(0, cloud.shape.points, 3, gl.FLOAT);
    this.#attribute(2, cloud.shape.widths, 1, gl.UNSIGNED_BYTE);
    this.#upload('colors', cloud.shape.colors ?? new Uint8Array(3), 3);
    this.#upload('intensity', cloud.shape.intensity ?? new Uint8Array(1));
  }

  /** @param {number} width @param {number} height */
  #resize(width, height) {
    const { gl } = this;
    gl.activeTexture(gl.TEXTURE0);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RG32UI, width, height, 0, gl.RG_INTEGER, gl.UNSIGNED_INT, null);
    gl.bindRenderbuffer(gl.RENDERBUFFER, this.depths);
    gl.renderbufferStorage(gl.RENDERBUFFER, gl.DEPTH_COMPONENT32F, width, height);
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.target);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, this.textures[0], 0);
    gl.framebufferRenderbuffer(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, gl.RENDERBUFFER, this.depths);
  }

  /**
   * @param {Cloud} cloud
   * @param {Lens} lens
   * @param {number} count
   * @param {Record<string, number | number[]>} shared
   */
  #placePoints(cloud, { eye, right, up, forward, near }, count, shared) {
    const { gl } = this;
    const { low, high } = cloud.shape;
    if (this.#isNew('shown', cloud.versions.shown))
      this.#attribute(1, cloud.layers.shown, 1, gl.UNSIGNED_BYTE);
    gl.bindVertexArray(this.attributes);
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.target);
    gl.enable(gl.DEPTH_TEST);
    const first = this.#placed;
    this.#placed += count;
    if (first === 0) {
      gl.clearBufferuiv(gl.COLOR, 0, [0, 0, 0, 0]);
      gl.clear(gl.DEPTH_BUFFER_BIT);
    }
    use(gl, this.place, {
      ...shared,
      eye,
      right,
      up,
      forward,
      near,
      heights: [low[2], high[2] - low[2] || 1],
    });
    if (count === cloud.count) return gl.drawArrays(gl.POINTS, 0, count);
    if (this.#isNew('order', true)) {
      gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, this.order);
      gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, shuffled(cloud.count), gl.STATIC_DRAW);
    }
    gl.drawElements(gl.POINTS, count, gl.UNSIGNED_INT, 4 * first);
  }

  /**
   * @param {number} location
   * @param {Float32Array | Uint8Array} values
   * @param {number} size
   * @param {number} type
   */
  #attribute(location, values, size, type) {
    const { gl } = this;
    gl.bindVertexArray(this.attributes);
    gl.bindBuffer(gl.ARRAY_BUFFER, this.buffers[location]);
    gl.bufferData(gl.ARRAY_BUFFER, values, gl.STATIC_DRAW);
    gl.enableVertexAttribArray(location);
    gl.vertexAttribPointer(location, size, type, false, 0, 0);
  }

  /** Rows fill a texture line by line. @param {string} name @param {Uint8Array | Uint16Array} values */
  #upload(name, values, channels = 1) {
    const { gl } = this;
    const wide = values instanceof Uint16Array;
    const storage = channels === 3 ? gl.RGB8UI : wide ? gl.R16UI : gl.R8UI;
    const format = channels === 3 ? gl.RGB_INTEGER : gl.RED_INTEGER;
    const type = wide ? gl.UNSIGNED_SHORT : gl.UNSIGNED_BYTE;
    const [lines, rest] = [
      Math.floor(values.length / channels / TEXTURE_WIDTH),
      (values.length / channels) % TEXTURE_WIDTH,
    ];
    gl.activeTexture(gl.TEXTURE0 + TEXTURES.indexOf(name));
    if (this.#isNew(`${name} lines`, lines))
      gl.texImage2D(gl.TEXTURE_2D, 0, storage, TEXTURE_WIDTH, lines + 1, 0, format, type, null);
    gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, 0, TEXTURE_WIDTH, lines, format, type, values);
    gl.texSubImage2D(
      gl.TEXTURE_2D,
      0,
      0,
      lines,
      rest,
      1,
      format,
      type,
      values,
      lines * TEXTURE_WIDTH * channels,
    );
  }
}

/**
 * @param {WebGL2RenderingContext} gl
 * @param {string[]} sources The vertex shader, then the fragment shader.
 */
function link(gl, sources) {
  const program = gl.createProgram();
  const shaders = [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER].map((type, index) => {
    const shader = /** @type {WebGLShader} */ (gl.createShader(type));
    gl.shaderSource(shader, sources[index]);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
    return shader;
  });
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
    throw new Error(
      [gl.getProgramInfoLog(program), ...shaders.map((shader) => gl.getShaderInfoLog(shader))].join('\n'),
    );
  }
  return program;
}

/**
 * @param {WebGL2RenderingContext} gl
 * @param {WebGLProgram} program
 * @param {Record<string, number | number[]>} uniforms
 */
function use(gl, program, uniforms) {
  gl.useProgram(program);
  for (const [name, value] of Object.entries(uniforms)) {
    const location = gl.getUniformLocation(program, name);
    if (typeof value === 'number') gl.uniform1f(location, value);
    else if (value.length === 2) gl.uniform2fv(location, value);
    else gl.uniform3fv(location, value);
  }
}

/** Row numbers in random order, so that any number of the first is an even sample. @param {number} count */
function shuffled(count) {
  const order = new Uint32Array(count);
  for (let row = 0; row < count; row++) {
    const other = Math.floor(Math.random() * (row + 1));
    order[row] = order[other];
    order[other] = row;
  }
  return order;
}
