"""Finding faces of any size with one run of a small network over a mosaic of the image's halvings."""

import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from hpe_tf.errors import HpeError
from hpe_tf.geometry.boxes import centre_and_side, overlap
from hpe_tf.runtime.model_file import SHIPPED, Model, load_model

STRIDE = 16
"""Pixels per output position. Each position answers for a square of cells, which saves an upsampling path."""
CELLS_PER_SIDE = 2
CELL = STRIDE // CELLS_PER_SIDE
CELL_VALUES = 5
"""The face logit, the box centre's x and y from the cell's centre in cells, and log(width, height / TYPICAL_FACE)."""
SMALLEST_FACE, TYPICAL_FACE, LARGEST_FACE = 16, 32, 64
"""The network's range, as a box's longer side. It spans two octaves, so most faces are seen at two levels."""

DEFAULT_PIXELS, MAX_PIXELS = 1_000_000, 16_000_000
"""The largest image that is searched, without and with `min_face`. They bound time and memory."""
GUTTER = 8
MIN_SIDE_FINEST, MIN_SIDE_COARSER = 14.5, 20
"""The network also fires on faces below its range, with boxes far too large. A finer level sees those better."""
THRESHOLD = 0.5
MAX_CELLS = 8192
SAME_FACE = 0.3  # intersection over union


def to_cells(maps: Any, xp: Any = np) -> Any:
    """Turn (N, H / STRIDE, W / STRIDE, 20) maps into (N, H / CELL, W / CELL, CELL_VALUES). `xp` may be `keras.ops`."""
    _, rows, columns, _ = maps.shape
    split = xp.reshape(maps, (-1, rows, columns, CELLS_PER_SIDE, CELLS_PER_SIDE, CELL_VALUES))
    return xp.reshape(xp.swapaxes(split, 2, 3), (-1, rows * CELLS_PER_SIDE, columns * CELLS_PER_SIDE, CELL_VALUES))


def cell_boxes(values: Any, centres: Any, xp: Any = np) -> Any:
    """Return the (..., 4) boxes that cells at (..., 2) pixels predict with (..., CELL_VALUES) values."""
    middle, half = centres + CELL * values[..., 1:3], TYPICAL_FACE / 2 * xp.exp(values[..., 3:])
    return xp.concatenate([middle - half, middle + half], axis=-1)


class Detector:
    """Proposes face boxes. `Estimator` checks and refines them with the pose network, so it errs towards too many."""

    def __init__(self, threads: int = 1, model: str | Path | Model | None = None) -> None:
        self.model = model if isinstance(model, Model) else load_model(model or SHIPPED / "detector.tflite", threads)
        if self.model.info.output != "detections":
            raise HpeError(f"{self.model.path}: this is a pose model, not a face detector")

    def detect(
        self, rgb: np.ndarray, min_face: float | None = None, threshold: float = THRESHOLD
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return (N, 4) landmark boxes and (N,) scores from 0 to 1, best first, for (H, W, 3) uint8 RGB.

        `min_face` is the longer side in pixels of the smallest box to look for; doubling it quarters the time. By
        default it is 16, or in images above a megapixel the same share of the image.
        """
        if min_face is not None and not 0 < min_face < math.inf:
            raise HpeError(f"min_face must be a positive number of pixels, not {min_face}")
        height, width = rgb.shape[:2]
        if (image := searched(rgb, min_face)) is None:
            return np.empty((0, 4), np.float32), np.empty(0, np.float32)
        mosaic, levels = pyramid(image)
        cells = to_cells(self.model(mosaic[None]))[0]
        boxes, scores = _candidates(cells, levels, threshold)
        return merge(boxes * np.array([width, height] * 2, np.float32), scores)


def searched(rgb: np.ndarray, min_face: float | None = None) -> np.ndarray | None:
    """Return an image at the size at which it is searched, or None if that is too small to hold a face."""
    height, width = rgb.shape[:2]
    budget = DEFAULT_PIXELS if min_face is None else MAX_PIXELS
    scale = min(SMALLEST_FACE / (min_face or SMALLEST_FACE), math.sqrt(budget / max(height * width, 1)))
    return _resized(rgb, scale) if scale * min(height, width) >= CELL else None


def _resized(rgb: np.ndarray, scale: float) -> np.ndarray:
    """Resize without aliasing. OpenCV's area filter is quick only for a factor of two."""
    size = round(rgb.shape[1] * scale), round(rgb.shape[0] * scale)
    doublings = max(math.floor(-math.log2(scale)), 0)
    start = size[0] << doublings, size[1] << doublings
    if start != rgb.shape[1::-1]:
        rgb = cv2.resize(rgb, start, interpolation=cv2.INTER_LINEAR)
    for _ in range(doublings):
        rgb = _halved(rgb)
    return rgb


def _halved(rgb: np.ndarray) -> np.ndarray:
    # At a factor of two the bilinear filter is the area filter, and it stays quick for odd sizes.
    return cv2.resize(rgb, (rgb.shape[1] // 2, rgb.shape[0] // 2), interpolation=cv2.INTER_LINEAR)


def pyramid(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Stack an image's halvings to its right, until a face that fills it is well within the network's range.

    Return the mosaic, whose sides are multiples of STRIDE, and the (L, 4) boxes of the levels in it.
    """
    images, corners = [rgb], [(0, 0)]
    left, top = rgb.shape[1] + GUTTER, 0
    while min(images[-1].shape[:2]) > LARGEST_FACE * 3 / 4:
        images.append(_halved(images[-1]))
        corners.append((left, top))
        top += len(images[-1]) + GUTTER
    levels = np.array([(x, y, x + im.shape[1], y + im.shape[0]) for im, (x, y) in zip(images, corners, strict=True)])
    width, height = -(-levels[:, 2:].max(axis=0) // STRIDE) * STRIDE
    mosaic = np.zeros((height, width, 3), np.uint8)
    for image, (x0, y0, x1, y1) in zip(images, levels, strict=True):
        mosaic[y0:y1, x0:x1] = image
    return mosaic, levels


def _candidates(cells: np.ndarray, levels: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the boxes, as shares of the image's sides, and scores of the cells above `threshold`, best first."""
    rows, columns = np.nonzero(cells[..., 0] > math.log(threshold / (1 - threshold)))
    best = np.argsort(-cells[rows, columns, 0], kind="stable")[:MAX_CELLS]
    values, centres = cells[rows[best], columns[best]], (np.stack([columns[best], rows[best]], axis=-1) + 0.5) * CELL
    inside = ((centres[:, None] >= levels[:, :2]) & (centres[:, None] < levels[:, 2:])).all(axis=-1)
    boxes, least = cell_boxes(values, centres), np.where(np.arange(len(levels)), MIN_SIDE_COARSER, MIN_SIDE_FINEST)
    found, level = np.nonzero(inside & (centre_and_side(boxes)[1][:, None] >= least))
    corner, size = levels[level, None, :2], levels[level, None, 2:] - levels[level, None, :2]
    shares = (boxes[found].reshape(-1, 2, 2) - corner) / size
    return shares.reshape(-1, 4), 1 / (1 + np.exp(-values[found, 0]))


def merge(boxes: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Replace each cluster of (N, 4) boxes, sorted best first, by its score-weighted mean and its best score."""
    merged, best = [], []
    while len(boxes):
        same = overlap(boxes[:1], boxes)[0] > SAME_FACE
        same[0] = True
        weights = scores[same] ** 2
        merged.append(weights @ boxes[same] / weights.sum())
        best.append(scores[0])
        boxes, scores = boxes[~same], scores[~same]
    return np.array(merged, np.float32).reshape(-1, 4), np.array(best, np.float32)
