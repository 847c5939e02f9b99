// Draws points straight into pixels. That takes a few milliseconds for 100,000, with or without a GPU.

import { channels } from "../palette.js";

const OPACITY = 0.88;
const masks = new Map();

/** The pixels that a shape covers, as triples of x, y and opacity. */
function maskOf(shape, radius) {
  const key = `${radius} ${shape}`;
  if (!masks.has(key)) {
    const reach = Math.ceil(radius * 1.4);
    const side = 2 * reach + 1;
    const context = new OffscreenCanvas(side, side).getContext("2d", { willReadFrequently: true });
    context.setTransform(radius, 0, 0, radius, reach + 0.5, reach + 0.5);
    context.fill(new Path2D(shape));
    const { data } = context.getImageData(0, 0, side, side);
    const covered = [];
    for (let at = 0; at < side * side; at++) {
      const opacity = Math.round(data[4 * at + 3] * OPACITY);
      if (opacity > 12) covered.push((at % side) - reach, Math.floor(at / side) - reach, opacity);
    }
    masks.set(key, { reach, covered: Int16Array.from(covered) });
  }
  return masks.get(key);
}

/** A mark, ready for `stamp`. The radius is in pixels. */
export function stampOf(shape, hex, radius) {
  const [red, green, blue] = channels(hex);
  return { ...maskOf(shape, Math.round(radius * 4) / 4), redBlue: red | (blue << 16), green: green << 8 };
}

/** Blend a stamp into `pixels`, a Uint32Array of RGBA, at whole coordinates. */
export function stamp(pixels, width, height, x, y, { reach, covered, redBlue, green }) {
  if (x < -reach || y < -reach || x >= width + reach || y >= height + reach) return;
  const inside = x >= reach && y >= reach && x < width - reach && y < height - reach;
  for (let at = 0; at < covered.length; at += 3) {
    const column = x + covered[at];
    const line = y + covered[at + 1];
    if (!inside && (column < 0 || line < 0 || column >= width || line >= height)) continue;
    const place = line * width + column;
    const under = pixels[place] | 0;
    const over = covered[at + 2];
    const kept = 256 - over;
    // Red and blue lie 16 bits apart, so one multiplication blends both.
    const outer = (Math.imul(under & 0xff00ff, kept) + Math.imul(redBlue, over)) >>> 8;
    const middle = (Math.imul(under & 0xff00, kept) + Math.imul(green, over)) >>> 8;
    pixels[place] = 0xff000000 | (outer & 0xff00ff) | (middle & 0xff00);
  }
}
