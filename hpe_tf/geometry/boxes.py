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
    extent = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    shared = np.maximum(extent, 0).prod(-1)
    area_a, area_b = (a[:, 2:] - a[:, :2]).prod(-1), (b[:, 2:] - b[:, :2]).prod(-1)
    return shared / (area_a[:, None] + area_b - shared)
