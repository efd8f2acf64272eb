"""Boxes from the shipped models, for data sets that have none or draw theirs another way."""

import hashlib
import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.data.photos import map_photos
from hpe_tf.errors import HpeError
from hpe_tf.files import cache_folder, replacing
from hpe_tf.geometry.box_pairs import ANY_STYLE, BoxMap, match, take_matched
from hpe_tf.runtime.estimator import Estimator
from hpe_tf.runtime.model_file import resolve_model

CACHE_VERSION = 2
SAMPLE = 300
MIN_FOUND = 0.5

log = logging.getLogger(__name__)


class Located(NamedTuple):
    boxes: np.ndarray
    """(N, 4), NaN where no face was found."""
    rotations: np.ndarray
    unreadable: np.ndarray


def locate(faces: Faces) -> Located:
    """Find the face at each rough box with `default`."""
    rows = cached_search(faces, _faces_at, 4 + 9)
    return Located(rows[:, :4], rows[:, 4:-1].reshape(-1, 3, 3), rows[:, -1] > 0)


def cached_search(
    faces: Faces, find: Callable[[Estimator, np.ndarray, np.ndarray], np.ndarray], width: int
) -> np.ndarray:
    """Return the (N, width) rows of `find(estimator, rgb, boxes)`, and a last column of 1 for an unreadable image.

    The answer is cached until an image or the weights change.
    """
    question = CACHE_VERSION, find.__name__, str(faces.root.resolve()), faces.files.tolist(), faces.stamps()
    place = hashlib.sha256(repr(question).encode() + faces.boxes.tobytes())
    for name in ("default", "detector"):
        place.update(resolve_model(name).read_bytes())
    path = cache_folder() / "boxes" / f"{place.hexdigest()[:24]}.npy"
    if not path.exists():
        with replacing(path) as file:
            np.save(file, np.column_stack(map_photos(faces, partial(find, Estimator()), width)).astype(np.float32))
    return np.load(path)


def _faces_at(estimator: Estimator, rgb: np.ndarray, rough: np.ndarray) -> np.ndarray:
    poses = estimator.predict(rgb)
    found = np.hstack([poses.boxes, poses.rotation.reshape(-1, 9)])
    return take_matched(found, match(rough, poses.boxes, ANY_STYLE))


def require_found(faces: Faces, boxes: np.ndarray) -> None:
    """Refuse if the detector missed most of the faces: the labels then belong to other images, or other places."""
    if (found := np.isfinite(boxes[:, 0])).mean() < MIN_FOUND:
        raise HpeError(
            f"{faces.root}: expected faces where {faces.kind}'s labels put them; found {found.sum()} of {len(found)}"
        )


def with_detected_boxes(faces: Faces) -> Faces:
    """Replace rough boxes by the detector's. A face that it misses keeps its rough box, and is marked."""
    if len(faces) > SAMPLE:
        log.info("%s has no boxes: finding its %d faces, unless they are in the cache", faces.name, len(faces))
    boxes, _, unreadable = locate(faces)
    require_found(faces, boxes)
    detected = np.isfinite(boxes[:, 0]) | unreadable  # so that those are reported as what they are
    return replace(faces, boxes=np.where(np.isnan(boxes), faces.boxes, boxes), detected=detected)


def with_mapped_boxes(faces: Faces, rows: np.ndarray, landmark_boxes: np.ndarray) -> Faces:
    """Scale and shift all the source's boxes, so that those in `rows` best match their (K, 4) `landmark_boxes`."""
    require_found(faces, landmark_boxes)
    return replace(faces, boxes=BoxMap.fit(faces.boxes[rows], landmark_boxes)(faces.boxes), source_boxes=faces.boxes)
