/** Requests to the server. `web/wire.py` is the other end of the binary packets. */

/** Tells this tab's edits from those of another tab with the same login. */
const TAB = crypto.getRandomValues(new Uint32Array(2)).join('-');
const ARRAY_TYPES = { uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, float32: Float32Array };

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */
/** @typedef {{query?: Query, body?: object, seen?: number}} Options */

/** An answer other than the one asked for. Status 0 means that none came. */
export class Failure extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    /** The server is working on it; ask again. */
    this.pending = status === 202;
    /** The request was sound, but the server is away or its disk is full. */
    this.passing = [0, 502, 503, 504, 507].includes(status);
  }
}

/** @param {string} path @param {Query} [query] */
export function address(path, query = {}) {
  const url = new URL(`/api/${path}`, location.origin);
  for (const [name, value] of Object.entries(query)) {
    if (value != null) url.searchParams.set(name, String(value));
  }
  return url.href;
}

/** @param {string} path @param {Options} [options] */
export const get = async (path, options) => decode(await request('GET', path, options));

/** @param {string} path @param {Options} [options] */
export const post = async (path, options) => decode(await request('POST', path, options));

/** Save what a route sends, under the name it gives. @param {string} path @param {Query} [query] */
export async function download(path, query) {
  const { headers, content } = await request('GET', path, { query });
  const [, encoded, plain] =
    /filename\*=utf-8''(.*)|filename="(.*)"/.exec(headers.get('Content-Disposition') ?? '') ?? [];
  const link = document.createElement('a');
  link.download = plain ?? decodeURIComponent(encoded);
  link.href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** @param {string} method @param {string} path @param {Options} [options] */
async function request(method, path, { query, body, seen = 0 } = {}) {
  const raw = body instanceof Uint32Array || body instanceof FormData;
  let response, content;
  try {
    response = await fetch(address(path, query), {
      method,
      cache: 'no-store',
      headers: {
        'X-Tab': TAB,
        'X-Seen': String(seen),
        ...(body && !raw && { 'Content-Type': 'application/json' }),
      },
      body: raw ? /** @type {BodyInit} */ (body) : JSON.stringify(body),
    });
    content = await response.arrayBuffer();
  } catch {
    throw new Failure('The server cannot be reached. Start it again and this page carries on.', 0);
  }
  const answer = { headers: response.headers, content };
  if (response.status === 200) return answer;
  const told = response.headers.get('Content-Type') === 'application/json' && decode(answer).message;
  throw new Failure(
    told || `The server answered ${response.status} ${response.statusText}.`,
    response.status,
  );
}

/**
 * JSON, or a packet's facts and arrays in one object.
 * @param {{headers: Headers, content: ArrayBuffer}} answer
 * @returns {any}
 */
function decode({ headers, content }) {
  const text = new TextDecoder();
  if (headers.get('Content-Type') === 'application/json') return JSON.parse(text.decode(content));
  const length = new DataView(content).getUint32(0, true);
  /** @type {{facts: Record<string, unknown>, arrays: [string, keyof ARRAY_TYPES, number][]}} */
  const { facts, arrays } = JSON.parse(text.decode(new Uint8Array(content, 4, length)));
  let offset = 4 + length;
  for (const [name, type, size] of arrays) {
    offset = Math.ceil(offset / 4) * 4;
    facts[name] = new ARRAY_TYPES[type](content, offset, size);
    offset += size * ARRAY_TYPES[type].BYTES_PER_ELEMENT;
  }
  return facts;
}

/** A request body of uint32 arrays of one length, end to end. @param {...ArrayLike<number>} arrays */
export function columns(...arrays) {
  const body = new Uint32Array(arrays.length * arrays[0].length);
  arrays.forEach((array, index) => body.set(array, index * array.length));
  return body;
}

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
