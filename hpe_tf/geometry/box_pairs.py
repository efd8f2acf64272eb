"""Relating two sets of boxes on the same faces: which is which, and how one set is drawn compared with the other."""

from dataclasses import dataclass

import numpy as np

from hpe_tf.geometry.boxes import centre_and_side, overlap

SAME_STYLE, ANY_STYLE = 0.3, 0.1
"""The least intersection over union of two boxes on one face. Some sources box the whole head, or add a margin."""


def match(boxes: np.ndarray, found: np.ndarray, least: float) -> np.ndarray:
    """Return for each of (N, 4) boxes the index of its own among (M, 4) `found` ones, or -1. Best overlaps go first."""
    overlaps, matches = overlap(boxes, found), np.full(len(boxes), -1)
    while overlaps.max(initial=0) >= least:
        row, column = np.unravel_index(overlaps.argmax(), overlaps.shape)
        matches[row] = column
        overlaps[row] = overlaps[:, column] = 0
    return matches


def take_matched(values: np.ndarray, matches: np.ndarray) -> np.ndarray:
    """Return the rows of `values` that `match` chose, with NaN for -1."""
    return np.concatenate([values, np.full((1, *values.shape[1:]), np.nan)])[matches]


@dataclass(frozen=True)
class BoxMap:
    """A scale and a shift that turn one source's boxes into another's (Kuhnke and Ostermann, Section IV-E)."""

    scale: tuple[float, float]
    """Of the width and height."""
    shift: tuple[float, float]
    """Of the centre, right and down, in longer sides of the box that is mapped."""

    @classmethod
    def fit(cls, source: np.ndarray, target: np.ndarray) -> "BoxMap":
        """Fit (N, 4) boxes on the same faces, passing over NaN rows. Medians keep a few wrong boxes from mattering."""
        centres, sides = centre_and_side(source)
        scale = np.nanmedian(_sizes(target) / _sizes(source), axis=0)
        shift = np.nanmedian((centre_and_side(target)[0] - centres) / sides[:, None], axis=0)
        return cls(tuple(scale.tolist()), tuple(shift.tolist()))

    def __call__(self, boxes: np.ndarray) -> np.ndarray:
        centres, sides = centre_and_side(boxes)
        centres, half = centres + sides[:, None] * self.shift, _sizes(boxes) * self.scale / 2
        return np.hstack([centres - half, centres + half]).astype(np.float32)

    def __str__(self) -> str:
        return "width × {:.3f}, height × {:.3f}, shift {:+.3f} right, {:+.3f} down".format(*self.scale, *self.shift)


def from_corner_and_size(boxes: np.ndarray) -> np.ndarray:
    """Turn (N, 4) x, y, width, height into x0, y0, x1, y1."""
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def _sizes(boxes: np.ndarray) -> np.ndarray:
    return boxes[:, 2:] - boxes[:, :2]
