// Resampling that gives the same bytes as the Python package. A canvas's own scaling differs between browsers.
// An image is {width, height, data}, with RGB or RGBA rows. Results are RGB.

import { centre, side } from "./geometry.js";

const SUPERSAMPLE_ABOVE = [1.5, 4.5];
const STRIDE_STEPS = 256;
const CORNER_STEPS = 16;
const RESIZE_STEPS = 2048;

export const blank = (width, height) => ({ width, height, data: new Uint8Array(width * height * 3) });
const channels = ({ width, height, data }) => data.length / (width * height);

export function roundHalfEven(value) {
  const nearest = Math.round(value);
  return nearest - value === 0.5 ? nearest - (nearest & 1) : nearest;
}

/** Cut `size` pixels square, `margin` times the box's longer side, about its centre. Outside the image is black. */
export function crop(image, box, size, margin) {
  const extent = margin * side(box);
  const count = size << SUPERSAMPLE_ABOVE.filter((limit) => extent > size * limit).length;
  const stride = Math.round((STRIDE_STEPS * extent) / count) / STRIDE_STEPS;
  const [xs, ys] = centre(box).map((middle, axis) => {
    const first = Math.round(CORNER_STEPS * (middle - (stride * (count - 1) + 1) / 2)) / CORNER_STEPS;
    return taps(count, axis ? image.height : image.width, (i, length) => {
      const low = Math.floor(first + i * stride);
      const share = (first + i * stride - low) * STRIDE_STEPS;
      const inside = (index) => index >= 0 && index < length;
      return [low, inside(low) ? STRIDE_STEPS - share : 0, inside(low + 1) ? share : 0];
    });
  });
  // Half to even, in 16 fractional bits.
  let square = sample(image, xs, ys, (upper, a, lower, b) => {
    const sum = upper * a + lower * b;
    return (sum + 0x7fff + ((sum >> 16) & 1)) >> 16;
  });
  while (square.width > size) square = halve(square);
  return square;
}

/** OpenCV's bilinear resize, with its fixed-point rounding. */
export function resize(image, width, height) {
  if (width === image.width && height === image.height) return image;
  const along = (count, length, flatEnds) =>
    taps(count, length, (i) => {
      const position = Math.fround((i + 0.5) * (1 / (count / length)) - 0.5);
      const low = Math.floor(position);
      const share = flatEnds && (low < 0 || low >= length - 1) ? 0 : Math.fround(position - low);
      return [low, roundHalfEven(Math.fround(1 - share) * RESIZE_STEPS), roundHalfEven(share * RESIZE_STEPS)];
    });
  const mix = (upper, a, lower, b) => ((((upper >> 4) * a) >> 16) + (((lower >> 4) * b) >> 16) + 2) >> 2;
  return sample(image, along(width, image.width, true), along(height, image.height, false), mix);
}

export function halve(image) {
  const [width, height] = [image.width >> 1, image.height >> 1];
  if (image.width % 2 || image.height % 2) return resize(image, width, height);
  // What `resize` gives for even sides, several times faster.
  const [result, data, step] = [blank(width, height), image.data, channels(image)];
  const [out, row] = [result.data, image.width * step];
  for (let y = 0, to = 0; y < height; y++) {
    for (let x = 0, from = 2 * y * row; x < width; x++, from += 2 * step) {
      for (let at = from; at < from + 3; at++) {
        out[to++] = (data[at] + data[at + step] + data[at + row] + data[at + row + step] + 2) >> 2;
      }
    }
  }
  return result;
}

export function paste(target, image, left, top) {
  const [out, data, step] = [target.data, image.data, channels(image)];
  for (let y = 0, from = 0; y < image.height; y++) {
    for (let x = 0, to = ((top + y) * target.width + left) * 3; x < image.width; x++, from += step) {
      out[to++] = data[from];
      out[to++] = data[from + 1];
      out[to++] = data[from + 2];
    }
  }
}

/** Pack two source indices and their weights for each sample. `tap` gives the first index and the weights. */
function taps(count, length, tap) {
  const packed = new Int32Array(4 * count);
  const clamped = (index) => Math.min(Math.max(index, 0), length - 1);
  for (let i = 0; i < count; i++) {
    const [low, ...weights] = tap(i, length);
    packed.set([clamped(low), clamped(low + 1), ...weights], 4 * i);
  }
  return packed;
}

/** Weigh two rows along x, then `mix` them with their weights into a byte. */
function sample(image, xs, ys, mix) {
  const [result, data, step] = [blank(xs.length / 4, ys.length / 4), image.data, channels(image)];
  const out = result.data;
  for (let y = 0, to = 0; y < ys.length; y += 4) {
    const [upper, lower] = [ys[y] * image.width * step, ys[y + 1] * image.width * step];
    for (let x = 0; x < xs.length; x += 4) {
      for (let channel = 0; channel < 3; channel++) {
        const left = xs[x] * step + channel;
        const right = xs[x + 1] * step + channel;
        const above = data[upper + left] * xs[x + 2] + data[upper + right] * xs[x + 3];
        const below = data[lower + left] * xs[x + 2] + data[lower + right] * xs[x + 3];
        out[to++] = mix(above, ys[y + 2], below, ys[y + 3]);
      }
    }
  }
  return result;
}
