"""Getting an answer for every face of a data set, from anything that estimates poses."""

import runpy
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from hpe_tf.data.faces import Faces, chip_box
from hpe_tf.data.photos import map_photos
from hpe_tf.errors import HpeError
from hpe_tf.geometry.box_pairs import SAME_STYLE, match, take_matched
from hpe_tf.geometry.euler import euler_to_matrix
from hpe_tf.runtime.estimator import Estimator

MAX_SKEW = 0.01

Predictor = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From (H, W, 3) uint8 RGB and the (N, 4) true boxes to (N, 3, 3) rotations, with NaN for a face that was missed."""
Function = Callable[[np.ndarray, np.ndarray], Any]
"""A user's predictor. It may also return (N, 3) yaw, pitch, roll in degrees, or `Poses`."""


def with_true_boxes(estimator: Estimator) -> Predictor:
    return lambda rgb, boxes: estimator.predict(rgb, boxes=boxes).rotation


def with_detector(estimator: Estimator, instead: Predictor | None = None) -> Predictor:
    """The true boxes serve only to tell which detection is which face. A detection answers for one face at most.

    A face that came without a box is the largest one. With `instead`, the estimator only finds the boxes.
    """

    def predict(rgb: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        poses = estimator.predict(rgb)
        rotations = instead(rgb, poses.boxes) if instead and len(poses) else poses.rotation
        matches = match(boxes, poses.boxes, SAME_STYLE)
        if len(poses):
            matches[(boxes == chip_box(rgb.shape[1], rgb.shape[0])).all(axis=1)] = 0
        return take_matched(rotations, matches)

    return predict


def with_function(function: Function) -> Predictor:
    """Check a user's answers, and make one call at a time, since few models can be shared between threads."""
    lock = threading.Lock()

    def predict(rgb: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        with lock:
            return _as_rotations(function(rgb, boxes), len(boxes))

    return predict


def load_function(name: str) -> Function:
    """Run the file of "FILE.py:FUNCTION", which can import the files beside it, and return the function."""
    file, _, attribute = name.rpartition(":")
    if not Path(file).is_file():
        raise HpeError(f"{file}: no such file")
    sys.path.insert(0, str(Path(file).resolve().parent))
    if not callable(function := runpy.run_path(file).get(attribute)):
        raise HpeError(f"{file} has no function named {attribute!r}")
    return function


def predict_faces(faces: Faces, predictor: Predictor) -> tuple[np.ndarray, np.ndarray]:
    """Return (N, 3, 3) rotations, NaN where there is none, and the (N,) mask of faces whose image is unreadable."""
    return map_photos(faces, predictor, 3, 3)


def _as_rotations(answer: Any, count: int) -> np.ndarray:
    expected = f"expected ({count}, 3) yaw, pitch, roll or ({count}, 3, 3) rotations from the function"
    try:
        array = np.array(getattr(answer, "rotation", answer), np.float64)
    except (TypeError, ValueError):
        raise HpeError(f"{expected}; found a {type(answer).__name__}") from None
    if array.shape not in ((count, 3), (count, 3, 3)):
        raise HpeError(f"{expected}; found the shape {array.shape}")
    array[np.isinf(array)] = np.nan
    if array.ndim == 2:
        return euler_to_matrix(array)
    given = array[np.isfinite(array).all(axis=(1, 2))]
    if (np.abs(given @ given.mT - np.eye(3)) > MAX_SKEW).any() or (np.linalg.det(given) < 0).any():
        raise HpeError(f"{expected}; found matrices that are not rotations")
    return array
