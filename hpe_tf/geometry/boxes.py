"""Face boxes: (..., 4) arrays of x0, y0, x1, y1 in pixels, around the 68 landmarks."""

from typing import Any

import numpy as np


def box_around(points: Any, xp: Any = np) -> Any:
    """Return the (..., 4) box around (..., K, 2) points. `xp` is NumPy, or `keras.ops` for tensors."""
    return xp.concatenate([xp.min(points, axis=-2), xp.max(points, axis=-2)], axis=-1)


def centre_and_side(boxes: Any, xp: Any = np) -> tuple[Any, Any]:
    """Return the (..., 2) centres and the (...,) longer sides."""
    return (boxes[..., :2] + boxes[..., 2:]) / 2, xp.max(boxes[..., 2:] - boxes[..., :2], axis=-1)


def overlap(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the (A, B) intersection over union of (A, 4) and (B, 4) boxes."""
    # Column by column, as NumPy is several times slower along a last axis of two.
    (ax0, ay0, ax1, ay1), (bx0, by0, bx1, by1) = a.T[..., None], b.T
    width, height = np.minimum(ax1, bx1) - np.maximum(ax0, bx0), np.minimum(ay1, by1) - np.maximum(ay0, by0)
    shared = np.maximum(width, 0) * np.maximum(height, 0)
    return shared / ((ax1 - ax0) * (ay1 - ay0) + (bx1 - bx0) * (by1 - by0) - shared)


def mirror_boxes(boxes: np.ndarray, width: float) -> np.ndarray:
    """Return where (..., 4) boxes lie once an image of that width is flipped left to right."""
    return boxes[..., [2, 1, 0, 3]] * [-1, 1, -1, 1] + [width, 0, width, 0]
