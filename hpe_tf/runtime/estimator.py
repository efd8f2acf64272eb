"""Poses from one image."""

import time
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from hpe_tf.errors import HpeError
from hpe_tf.geometry.boxes import box_around, centre_and_side, overlap
from hpe_tf.geometry.crop import crop, from_crop
from hpe_tf.limits import MAX_FACES
from hpe_tf.runtime.arrays import Image, as_boxes, as_image
from hpe_tf.runtime.camera import Camera
from hpe_tf.runtime.decode import decode_landmarks, decode_rotations, decode_scores
from hpe_tf.runtime.info import OUTPUT_WIDTHS
from hpe_tf.runtime.model_file import Model, load_model
from hpe_tf.runtime.poses import Poses

STAGES = "detection", "crop", "network"
MIN_SCORE = 0.5
PRIOR_ODDS = 1 / 250  # both networks train on far more faces than a search meets; chosen as docs/detector.md says
MAX_DETECTOR_SCORE = 0.999  # leaves the pose network a say
HOPELESS_SCORE = 0.05  # below this there is no face to centre a second crop on
RECROP_ERROR = 0.08  # a change in a box's centre or side, as a share of its side, that earns another pass
MAX_PASSES = 3
SAME_FACE_OVERLAP = 0.4
PART_SHARE = 0.9
MAX_COPIED_SIDE = 1000  # a crop reads too few of a larger face's pixels for a copy to pay


class FaceFinder(Protocol):
    def detect(self, rgb: np.ndarray, min_face: float | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return (N, 4) boxes that may hold a face, and their (N,) scores."""


class Estimator:
    """Finds faces and estimates their poses. Threads may share one.

    Args:
        model: "default", "large", a run folder, or a .tflite, .onnx or .keras file.
        threads: for each network.
        min_score: found faces that score less are left out. Given boxes never are.
        min_face: the side in pixels of the smallest face to look for. Larger is faster.
        fov: the horizontal field of view in degrees. With it, or with `intrinsics`, a (3, 3) camera matrix, poses are
            relative to the camera's axis. Without, each is relative to the line from the camera to that face.
        detector: an object or a model file to use instead of the one that the model carries, or else the built-in one.
    """

    def __init__(
        self,
        model: str | Path | Model = "default",
        threads: int = 1,
        *,
        min_score: float = MIN_SCORE,
        min_face: float | None = None,
        fov: float | None = None,
        intrinsics: ArrayLike | None = None,
        detector: FaceFinder | str | Path | Model | None = None,
    ) -> None:
        if not 0 <= min_score <= 1:
            raise HpeError(f"the minimum score is from 0 to 1, not {min_score}")
        if min_face is not None and not 0 < min_face < np.inf:
            raise HpeError(f"the smallest face is a positive number of pixels, not {min_face}")
        self.model = model if isinstance(model, Model) else load_model(model, threads)
        self.info = self.model.info
        if self.info.output not in OUTPUT_WIDTHS:
            raise HpeError(f"{model} is a face detector, not a pose model")
        self.threads, self.min_score, self.min_face = threads, min_score, min_face
        self.camera = None if fov is None and intrinsics is None else Camera(fov, intrinsics)
        self.locates = self.info.output == "face"
        """Whether the model predicts its own box and face score."""
        self.seconds = dict.fromkeys(STAGES, 0.0)
        """The time spent in each stage so far."""
        if isinstance(detector, str | Path | Model):
            from hpe_tf.runtime.detector import Detector

            detector = Detector(threads, detector)
        if detector is not None:
            self.detector = detector

    @cached_property
    def detector(self) -> FaceFinder:
        """The detector is loaded on first use: callers with their own boxes never pay for it."""
        from hpe_tf.runtime.detector import Detector

        return Detector(self.threads, self.model.own_detector(self.threads))

    def predict(self, image: Image, boxes: ArrayLike | None = None, *, refine: bool = False) -> Poses:
        """Return the poses in `image`: uint8 RGB, RGBA or grey pixels, or a file's path.

        Without `boxes`, find the faces, largest first. With (N, 4) x0, y0, x1, y1 `boxes`, return one pose for each, in
        order, from one pass of the network. `refine` first fits each box to its face, for boxes from another detector.
        """
        rgb = as_image(image)
        if boxes is None:
            return self.find(rgb, self.min_face)
        checked = as_boxes(boxes, rgb)
        if refine and not self.locates:
            raise HpeError("this model predicts no landmarks, so it cannot refine boxes")
        return self.follow(rgb, checked) if refine else self._estimate(rgb, checked)

    def find(self, rgb: np.ndarray, min_face: float | None, known: np.ndarray | None = None) -> Poses:
        """Detect and verify the faces in checked pixels, except those at (K, 4) `known` boxes."""
        detector, start = self.detector, time.perf_counter()
        boxes, scores = detector.detect(rgb, min_face)
        self.seconds["detection"] += time.perf_counter() - start
        if len(boxes) > MAX_FACES:
            raise HpeError(f"images are limited to {MAX_FACES} faces, and this one may have {len(boxes)}")
        if known is not None:
            new = ~same_face(boxes, known).any(axis=1)
            boxes, scores = boxes[new], scores[new]
        boxes = boxes.astype(np.float64)
        poses = self.follow(rgb, boxes) if self.locates else self._estimate(rgb, boxes)
        poses = replace(poses, scores=_joint_scores(scores, poses.scores) if self.locates else scores)
        poses = distinct(poses[poses.scores >= self.min_score])
        largest_first = np.argsort(-centre_and_side(poses.boxes)[1], kind="stable")
        return replace(poses[largest_first], ids=np.arange(len(poses)))

    def follow(self, rgb: np.ndarray, boxes: np.ndarray) -> Poses:
        """Fit (N, 4) rough boxes to their faces in checked pixels. A box that was far off is cropped again."""
        crops, output = boxes.copy(), self._run(rgb, boxes)
        for passes in range(1, MAX_PASSES + 1):
            landmarks = from_crop(decode_landmarks(output), crops, self.info.crop_margin)
            fitted, scores = box_around(landmarks), decode_scores(output)
            rows = zip(crops.tolist(), fitted.tolist(), scores.tolist(), strict=True)
            again = [row for row, (old, new, score) in enumerate(rows) if score > HOPELESS_SCORE and _moved(old, new)]
            if not again or passes == MAX_PASSES:
                break
            crops[again] = fitted[again]
            output[again] = self._run(rgb, crops[again])
        return Poses(self._rotations(rgb, fitted, output), fitted, scores, np.arange(len(boxes)), landmarks)

    def _run(self, rgb: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """Crop (N, 4) boxes and return the network's (N, width) output."""
        size = self.info.input_size
        if not len(boxes):
            return np.empty((0, OUTPUT_WIDTHS[self.info.output]), np.float32)
        start, crops = time.perf_counter(), np.empty((len(boxes), size, size, 3), np.uint8)
        for row, box in enumerate(boxes.tolist()):
            crops[row] = crop(*_surroundings(rgb, box, self.info.crop_margin), size, self.info.crop_margin)
        cropped = time.perf_counter()
        output = self.model(crops)
        self.seconds["crop"] += cropped - start
        self.seconds["network"] += time.perf_counter() - cropped
        return output

    def _estimate(self, rgb: np.ndarray, boxes: np.ndarray) -> Poses:
        count, output = len(boxes), self._run(rgb, boxes)
        if self.locates:
            scores, landmarks = decode_scores(output), from_crop(decode_landmarks(output), boxes, self.info.crop_margin)
        else:
            scores, landmarks = np.ones(count, np.float32), np.empty((count, 0, 2))
        return Poses(self._rotations(rgb, boxes, output), boxes, scores, np.arange(count), landmarks)

    def _rotations(self, rgb: np.ndarray, boxes: np.ndarray, output: np.ndarray) -> np.ndarray:
        rotations = decode_rotations(output, self.info)
        if self.camera is None:
            return rotations
        return self.camera.towards(centre_and_side(boxes)[0], rgb.shape[1], rgb.shape[0]) @ rotations


def same_face(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Say which of (A, 4) boxes show the same face as (B, 4) boxes, or a part of it, such as an eye."""
    area_a, area_b = (a[:, None, 2:] - a[:, None, :2]).prod(-1), (b[:, 2:] - b[:, :2]).prod(-1)
    ratio = overlap(a, b)
    shared = ratio * (area_a + area_b) / (1 + ratio)
    return (ratio >= SAME_FACE_OVERLAP) | ((area_a < area_b) & (shared >= PART_SHARE * area_a))


def distinct(poses: Poses) -> Poses:
    """Where several boxes have settled on one face, keep the one that scores best."""
    if len(poses) < 2:
        return poses
    same = same_face(poses.boxes, poses.boxes)
    keep = np.zeros(len(poses), bool)
    for row in np.argsort(-poses.scores, kind="stable"):
        keep[row] = not same[row, keep].any()
    return poses[keep]


def _joint_scores(detected: np.ndarray, verified: np.ndarray) -> np.ndarray:
    """Multiply the odds of the detector's and the pose network's (N,) scores: they seldom make the same mistake."""
    detected = np.clip(detected, 1 - MAX_DETECTOR_SCORE, MAX_DETECTOR_SCORE)
    face, other = PRIOR_ODDS * detected * verified, (1 - detected) * (1 - verified)
    return face / (face + other)


def _surroundings(rgb: np.ndarray, box: list[float], margin: float) -> tuple[np.ndarray, np.ndarray]:
    """Copy the pixels that a box's crop reads, and return them with the box in their frame.

    A frame that is not in the processor's cache is cropped about three times faster through such a copy.
    """
    x0, y0, x1, y1 = box
    x, y, reach = (x0 + x1) / 2, (y0 + y1) / 2, margin * max(x1 - x0, y1 - y0) / 2 + 2
    left, top = max(int(x - reach), 0), max(int(y - reach), 0)
    window = rgb[top : max(int(y + reach), 0), left : max(int(x + reach), 0)]
    if not window.size or 2 * reach > MAX_COPIED_SIDE:
        return rgb, np.array(box)
    return window.copy(), np.array((x0 - left, y0 - top, x1 - left, y1 - top))


def _moved(old: list[float], new: list[float]) -> bool:
    """Say whether the square crops of two boxes differ enough to matter."""
    old_side, new_side = (max(x1 - x0, y1 - y0) for x0, y0, x1, y1 in (old, new))
    shift_x, shift_y = ((new[axis] + new[axis + 2] - old[axis] - old[axis + 2]) / 2 for axis in (0, 1))
    return new_side >= 1 and max(abs(shift_x), abs(shift_y), abs(new_side - old_side) / 2) > RECROP_ERROR * new_side
