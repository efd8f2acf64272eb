"""Images that come without a box: telling tight chips from whole photos, and finding the face in a photo."""

import logging
from dataclasses import replace

import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.data.locating import MIN_FOUND, cached_search
from hpe_tf.geometry.boxes import centre_and_side
from hpe_tf.runtime.estimator import Estimator

SAMPLE = 40
CHIP_SIDE, CHIP_SHIFT = 0.8, 0.5
"""A chip's face has at least this side, and is at most this far off centre, in sides of `chip_box`.

Faces measure 0.87 or more in FairFace's chips, and under 0.78 in 99% of AFLW2000's photos.
"""
STRAY_SHARE = 0.1  # of a sample's faces: a stray photo is no reason to search all of a large set of chips

log = logging.getLogger(__name__)


def with_largest_faces(faces: Faces) -> Faces:
    """Give each whole photo without a box that of its largest face. Chips keep their NaN.

    An image in which no face is found counts as missed if most of the others are photos, and otherwise as a chip.
    """
    rows = np.flatnonzero(np.isnan(faces.boxes[:, 0]))
    if not len(rows):
        return faces
    unboxed = faces.subset(rows)
    if len(rows) > SAMPLE:
        _, photos, chips, _ = _search(unboxed.subset(unboxed.spread(SAMPLE)))
        if photos.sum() <= STRAY_SHARE * (photos | chips).sum():
            return _as_chips(faces, chips)
        log.info("%s: finding the face in %d images, unless they are in the cache", faces.origin, len(rows))
    found, photos, chips, unreadable = _search(unboxed)
    if not photos.any():
        return _as_chips(faces, chips)
    if len(unboxed.subset(photos).rows_by_file()) < photos.sum():
        log.warning("%s: rows without a box that share a photo all get its largest face; give boxes", faces.origin)
    taken = np.ones_like(photos) if photos.sum() > chips.sum() else photos
    boxes, searched, detected = faces.boxes.copy(), np.zeros(len(faces), bool), np.ones(len(faces), bool)
    boxes[rows[taken]], searched[rows[taken]] = found[taken], True
    detected[rows[taken]] = (photos | chips | unreadable)[taken]  # so that the last are reported as what they are
    return replace(faces, boxes=boxes, detected=detected, searched=searched)


def _as_chips(faces: Faces, confirmed: np.ndarray) -> Faces:
    if confirmed.mean() < MIN_FOUND:
        counts = f"a face was found in only {confirmed.sum()} of {len(confirmed)} tried"
        log.warning("%s: images without a box are taken as tight chips, though %s", faces.origin, counts)
    return faces


def _search(unboxed: Faces) -> tuple[np.ndarray, ...]:
    """Return the (N, 4) largest faces, NaN for none, and (N,) masks of the photos, chips and unreadable images."""
    rows = cached_search(unboxed, _largest_face, 4 + 1)
    return rows[:, :4], rows[:, 4] == 0, rows[:, 4] == 1, rows[:, 5] > 0


def _largest_face(estimator: Estimator, rgb: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return its box and whether it is where a chip's is `expected`, or five NaN."""
    if not len(boxes := estimator.predict(rgb).boxes):
        return np.full(4 + 1, np.nan)
    (centre, side), (middle, usual) = centre_and_side(boxes[0]), centre_and_side(expected[0])
    return np.append(boxes[0], side >= CHIP_SIDE * usual and np.abs(centre - middle).max() <= CHIP_SHIFT * usual)
