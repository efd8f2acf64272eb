"""Finding faces with networks that have only just met the camera, and still see many that are not there."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from hpe_tf.geometry.boxes import centre_and_side, mirror_boxes
from hpe_tf.geometry.rotations import MIRROR_SIGNS, geodesic
from hpe_tf.runtime.detector import Detector
from hpe_tf.runtime.estimator import MIN_SCORE, Estimator, distinct

THRESHOLD = 0.1
GUESSES_PER_OCTAVE = 6
SURE_SCORE, SURE_FLIP = 0.95, 16.0  # the least face score, and the most degrees by which the mirror image may differ
SIGNIFICANCE = 2.0  # standard deviations
OCTAVE_SLACK = 0.85


class Sighting(NamedTuple):
    """(N, 4) and (M, 4) boxes in one frame."""

    sure: np.ndarray
    doubtful: np.ndarray = np.empty((0, 4))
    """These are not learned from, as faces or as background."""


class Scout:
    """Takes the detector's best guesses however unsure it is, and keeps those that pass the pose network twice.

    Whatever it finds in a frame that is upside down is false. So it first tries some `frames` both ways up, and from
    then on looks only for the sizes of face of which it found clearly more the right way up.
    """

    def __init__(self, estimator: Estimator, detector: Detector, frames: Sequence[np.ndarray]) -> None:
        self.estimator, self.detector = estimator, detector
        self._least, self._most = -np.inf, np.inf
        upright, decoys = (
            np.rint(np.concatenate([_octaves(self(image).sure, image) for image in images]))
            for images in (frames, (cv2.flip(frame, -1) for frame in frames))
        )
        counts = {octave: ((upright == octave).sum(), (decoys == octave).sum()) for octave in np.unique(upright)}
        real = [octave for octave, (up, down) in counts.items() if _clearly_more(up, down)]
        self._least, self._most = min(real, default=np.inf) - OCTAVE_SLACK, max(real, default=0) + OCTAVE_SLACK

    def __call__(self, rgb: np.ndarray) -> Sighting:
        if not self.estimator.locates:  # it has no face score
            boxes = self.detector.detect(rgb)[0]
            return Sighting(boxes[self._wanted(boxes, rgb)])
        boxes, scores = self.detector.detect(rgb, threshold=THRESHOLD)
        octaves = np.rint(_octaves(boxes, rgb))
        ranks = np.tril(octaves[:, None] == octaves, -1).sum(axis=1)
        tried = self._wanted(boxes, rgb) & ((ranks < GUESSES_PER_OCTAVE) | (scores >= MIN_SCORE))
        poses = self.estimator.follow(rgb, boxes[tried].astype(np.float64))
        poses = distinct(poses[(poses.scores >= MIN_SCORE) & self._wanted(poses.boxes, rgb)])
        mirrored = self.estimator.follow(cv2.flip(rgb, 1), mirror_boxes(poses.boxes, rgb.shape[1]))
        agree = geodesic(mirrored.rotation * MIRROR_SIGNS, poses.rotation) <= SURE_FLIP
        sure = agree & (np.minimum(poses.scores, mirrored.scores) >= SURE_SCORE)
        return Sighting(poses.boxes[sure], poses.boxes[~sure])

    def _wanted(self, boxes: np.ndarray, rgb: np.ndarray) -> np.ndarray:
        octaves = _octaves(boxes, rgb)
        return (self._least <= octaves) & (octaves <= self._most)


def is_negative(estimator: Estimator, frames: Sequence[np.ndarray]) -> bool:
    """Say whether the camera shows light as dark: whether, in grey, the frames' negatives show clearly more faces."""
    greys = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]
    gains = [bool(estimator.predict(255 - grey)) - bool(estimator.predict(grey)) for grey in greys]
    return _clearly_more(gains.count(1), gains.count(-1))


def _clearly_more(count: int, other: int) -> bool:
    return count - other > SIGNIFICANCE * (count + other) ** 0.5


def _octaves(boxes: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """Return the (N,) sizes of boxes as the logarithm of their share of the frame."""
    return np.log2(np.maximum(centre_and_side(boxes)[1], 1) / np.sqrt(rgb.shape[0] * rgb.shape[1]))
