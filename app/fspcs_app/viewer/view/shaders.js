/**
 * Two passes. The first finds which row each pixel shows, and runs only when the view changes. The second
 * colours the pixels from the rows' layers, so a stroke costs the same however large the scene is.
 */

import { WIDTH_STEPS } from './cloud.js';

export const TEXTURE_WIDTH = 4096;
/** In CSS pixels. Selection uses the same limits, so that it sees the surfaces that are drawn. */
export const SMALLEST_POINT = 1.5;
export const LARGEST_POINT = 64;
export const COLOR_MODES = /** @type {const} */ ([
  'rgb',
  'height',
  'intensity',
  'label',
  'prediction',
  'uncertainty',
]);

const HEADER = `#version 300 es
precision highp float;
precision highp int;
precision highp usampler2D;
uniform vec2 screen;
uniform float focal, pivotDistance, isFlat, pointWidth, pixelRatio;
float scaleAt(float depth) { return focal / (isFlat > 0.0 ? pivotDistance : depth); }
`;

export const PLACE = [
  `${HEADER}
layout(location = 0) in vec3 position;
layout(location = 1) in float shown;
layout(location = 2) in float widthSteps;
uniform vec3 eye, right, up, forward;
uniform vec2 heights;
uniform float near;
flat out uvec2 pixel;
flat out vec2 bulge;
void main() {
  vec3 offset = position - eye;
  float depth = dot(offset, forward), scale = scaleAt(depth), width = pointWidth * widthSteps / ${WIDTH_STEPS}.0;
  vec2 place = vec2(dot(offset, right), dot(offset, up)) * scale * 2.0 / screen;
  gl_Position = shown > 0.0 && depth > near ? vec4(place, 0.0, 1.0) : vec4(2.0, 2.0, 2.0, 1.0);
  gl_PointSize = pixelRatio * clamp(width * scale, ${SMALLEST_POINT.toFixed(1)}, ${LARGEST_POINT.toFixed(1)});
  // The height rides in the last 8 bits of the depth, which can spare them.
  uint height = uint(255.0 * clamp((position.z - heights.x) / heights.y, 0.0, 1.0));
  pixel = uvec2(gl_VertexID + 1, floatBitsToUint(depth) & ~255u | height);
  bulge = vec2(depth, width * width / pointWidth);
}`,
  `${HEADER}
flat in uvec2 pixel;
flat in vec2 bulge;
out uvec2 result;
void main() {
  vec2 offset = 2.0 * gl_PointCoord - 1.0;
  float rim = dot(offset, offset);
  if (rim > 1.0) discard;
  // Domed discs meet halfway instead of covering each other. This depth needs no far plane.
  float depth = bulge.x + bulge.y * rim;
  gl_FragDepth = depth / (depth + pivotDistance);
  result = pixel;
}`,
];

export const COLOR = [
  `${HEADER}
void main() { gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0); }`,
  `${HEADER}
${COLOR_MODES.map((name, index) => `const float ${name.toUpperCase()} = ${index}.0;`).join('\n')}
uniform usampler2D pixels, colors, intensity, labels, sources, rejected, proposals, doubt, objects, palette, tints;
uniform float mode, shading, showProposals;
// How many of the objects are settled; negative where classes are shown instead.
uniform float settled;
uniform vec3 backdrop, neutral;
out vec4 result;

uvec2 pixelAt(vec2 offset) {
  return texelFetch(pixels, ivec2(clamp(gl_FragCoord.xy + offset, vec2(0.0), screen * pixelRatio - 1.0)), 0).xy;
}
uvec3 look(usampler2D layer, uint row) {
  return texelFetch(layer, ivec2(row & ${TEXTURE_WIDTH - 1}u, row >> ${Math.log2(TEXTURE_WIDTH)}), 0).rgb;
}
vec3 ramp(float t, vec3 low, vec3 middle, vec3 high) {
  return t < 0.5 ? mix(low, middle, 2.0 * t) : mix(middle, high, 2.0 * t - 1.0);
}
vec3 base(uint row, float height) {
  if (mode == RGB) return pow(vec3(look(colors, row)) / 255.0, vec3(0.85));
  if (mode == HEIGHT) return ramp(height, vec3(0.25, 0.3, 0.45), vec3(0.58, 0.64, 0.68), vec3(0.97, 0.93, 0.82));
  if (mode == INTENSITY) return vec3(0.15 + 0.85 * float(look(intensity, row).r) / 255.0);
  if (mode == UNCERTAINTY) return ramp(float(look(doubt, row).r) / 255.0, neutral * 0.7, vec3(0.8, 0.2, 0.5), vec3(1.0, 0.95, 0.75));
  return neutral;
}
// How much nearer a neighbouring pixel is.
float rise(float depth, vec2 offset) {
  uvec2 other = pixelAt(offset);
  return other.x == 0u ? 0.0 : depth - uintBitsToFloat(other.y);
}
bool differs(usampler2D layer, uint value, vec2 offset) {
  uint other = pixelAt(offset).x;
  return other == 0u || look(layer, other - 1u).r != value;
}
bool isEdge(usampler2D layer, uint value) {
  vec2 reach = vec2(pixelRatio, 0.0);
  return differs(layer, value, reach) || differs(layer, value, -reach)
    || differs(layer, value, reach.yx) || differs(layer, value, -reach.yx);
}
vec3 solid(vec3 color, vec3 tint) {
  return tint * (0.88 + 0.24 * dot(color, vec3(0.3, 0.6, 0.1)));
}
vec3 striped(vec3 color, vec3 tint, bool atEdge) {
  float stripe = mod((gl_FragCoord.x + gl_FragCoord.y) / pixelRatio, 8.0) < 2.5 ? 0.95 : 0.16;
  return atEdge ? mix(tint, vec3(1.0), 0.55) : mix(color, tint, stripe);
}

void main() {
  uvec2 pixel = pixelAt(vec2(0.0));
  if (pixel.x == 0u) { result = vec4(backdrop, 1.0); return; }
  uint row = pixel.x - 1u, label = look(labels, row).r;
  vec3 color = base(row, float(pixel.y & 255u) / 255.0);
  vec2 place = gl_FragCoord.xy / pixelRatio;

  if (settled >= 0.0) {
    uint object = showProposals > 0.0 ? look(objects, row).r : 0u;
    vec3 tint = vec3(look(tints, object)) / 255.0;
    if (object > 0u) color = float(object) <= settled ? solid(color, tint) : striped(color, tint, isEdge(objects, object));
  } else if (label > 0u) {
    color = solid(color, vec3(look(palette, label)) / 255.0);
  } else {
    uint proposal = showProposals > 0.0 && mode != LABEL && mode != UNCERTAINTY ? look(proposals, row).r : 0u;
    if (proposal > 0u) {
      color = striped(color, vec3(look(palette, proposal)) / 255.0, isEdge(proposals, proposal));
    } else if (look(rejected, row).r > 0u && look(sources, row).r == 1u) {
      bool line = mod(place.x + place.y, 8.0) < 1.0 || mod(place.x - place.y, 8.0) < 1.0;
      color = line ? vec3(0.62, 0.66, 0.74) : mix(color, vec3(0.1, 0.11, 0.16), 0.8);
    }
  }

  if (shading > 0.0) {
    float depth = uintBitsToFloat(pixel.y), scale = scaleAt(depth);
    float radius = clamp(0.6 * pointWidth * scale, 1.5, 12.0);
    vec2 reach = vec2(radius * pixelRatio, 0.0);
    vec4 slopes = vec4(rise(depth, reach), rise(depth, -reach), rise(depth, reach.yx), rise(depth, -reach.yx)) * scale / radius;
    // Plain colours need the slope of a surface to read as shape. Photographs need only its edges.
    vec4 dark = clamp(slopes - (mode == RGB ? 1.2 : 0.3), 0.0, 7.0);
    color *= exp(-dot(dark, vec4(mode == RGB ? 0.05 : 0.075)));
  }
  result = vec4(color, 1.0);
}`,
];
