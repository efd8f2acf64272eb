// Face proposals from one run of the network over a mosaic of the image's halvings. See docs/contract.md.

import { logistic, overlap, side } from "./geometry.js";
import { compile, run } from "./network.js";
import { blank, halve, paste, resize, roundHalfEven } from "./pixels.js";
import { withShapes } from "./tflite.js";

const STRIDE = 16;
const CELL = 8;
const CELL_VALUES = 5;
const DEPTH = 4 * CELL_VALUES;
const [SMALLEST_FACE, TYPICAL_FACE, LAST_LEVEL] = [16, 32, 48];
const [DEFAULT_PIXELS, MAX_PIXELS] = [1e6, 16e6];
const GUTTER = 8;
const [MIN_SIDE_FINEST, MIN_SIDE_COARSER] = [14.5, 20];
const MAX_CELLS = 8192;
const SAME_FACE = 0.3;

export class Detector {
  constructor(bytes) {
    this.bytes = bytes;
  }

  /** Return {box, score} proposals, best first. `minFace` is the side in pixels of the smallest face to look for. */
  async detect(image, minFace) {
    const budget = minFace ? MAX_PIXELS : DEFAULT_PIXELS;
    const scale = Math.min(
      SMALLEST_FACE / (minFace ?? SMALLEST_FACE),
      Math.sqrt(budget / (image.width * image.height)),
    );
    if (scale * Math.min(image.width, image.height) < CELL) return [];
    const { mosaic, levels } = pyramid(scaled(image, scale));
    const maps = await run(await this.#compiledFor(mosaic), mosaic);
    return merge(candidates(maps, mosaic, levels, image));
  }

  delete() {
    this.model?.delete();
    this.model = this.size = undefined;
  }

  async #compiledFor({ width, height }) {
    if (this.size !== `${width}x${height}`) {
      this.delete();
      const shaped = withShapes(this.bytes, [1, height, width, 3], [1, height / STRIDE, width / STRIDE, DEPTH]);
      [this.model, this.size] = [await compile(shaped), `${width}x${height}`];
    }
    return this.model;
  }
}

function scaled(image, scale) {
  const doublings = Math.max(Math.floor(-Math.log2(scale)), 0);
  let result = resize(image, ...[image.width, image.height].map((n) => roundHalfEven(n * scale) << doublings));
  for (let i = 0; i < doublings; i++) result = halve(result);
  return result;
}

function pyramid(image) {
  const levels = [{ width: image.width, height: image.height, data: image.data, left: 0, top: 0 }];
  for (let last = image, top = 0; Math.min(last.width, last.height) > LAST_LEVEL; top += last.height + GUTTER) {
    last = halve(last);
    levels.push({ ...last, left: image.width + GUTTER, top });
  }
  const padded = (end) => Math.ceil(Math.max(...levels.map(end)) / STRIDE) * STRIDE;
  const mosaic = blank(
    padded((level) => level.left + level.width),
    padded((level) => level.top + level.height),
  );
  for (const level of levels) paste(mosaic, level, level.left, level.top);
  return { mosaic, levels };
}

/** Return the cells that score above a half, best first, with their boxes in the pixels of `image`. */
function candidates(maps, mosaic, levels, image) {
  const cells = [];
  for (let row = 0; row < mosaic.height / CELL; row++) {
    for (let column = 0; column < mosaic.width / CELL; column++) {
      const position = (row >> 1) * (mosaic.width / STRIDE) + (column >> 1);
      const at = position * DEPTH + (2 * (row & 1) + (column & 1)) * CELL_VALUES;
      if (maps[at] > 0) cells.push([(column + 0.5) * CELL, (row + 0.5) * CELL, ...maps.subarray(at, at + CELL_VALUES)]);
    }
  }
  cells.sort((a, b) => b[2] - a[2]);
  return cells.slice(0, MAX_CELLS).flatMap(([x, y, logit, dx, dy, logWidth, logHeight]) => {
    const level = levels.find((l) => x >= l.left && x < l.left + l.width && y >= l.top && y < l.top + l.height);
    if (!level) return [];
    const [cx, cy] = [x + CELL * dx - level.left, y + CELL * dy - level.top];
    const [rx, ry] = [logWidth, logHeight].map((log) => (TYPICAL_FACE / 2) * Math.exp(log));
    const box = [cx - rx, cy - ry, cx + rx, cy + ry];
    if (side(box) < (level === levels[0] ? MIN_SIDE_FINEST : MIN_SIDE_COARSER)) return [];
    const zoom = [image.width / level.width, image.height / level.height];
    return { box: box.map((value, i) => value * zoom[i % 2]), score: logistic(logit) };
  });
}

/** Replace each cluster by its score-weighted mean and its best score. */
function merge(found) {
  const merged = [];
  while (found.length) {
    const [best] = found;
    const belongs = (other) => other === best || overlap(best.box, other.box) > SAME_FACE;
    const cluster = found.filter(belongs);
    const weighted = (value) => cluster.reduce((sum, { box, score }) => sum + score ** 2 * value(box), 0);
    merged.push({ box: best.box.map((_, i) => weighted((box) => box[i]) / weighted(() => 1)), score: best.score });
    found = found.filter((other) => !belongs(other));
  }
  return merged;
}
