"""Getting an answer for every face of a data set, from anything that estimates poses."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
from tqdm import tqdm

from hpe_tf.data.backgrounds import background_tiles
from hpe_tf.data.faces import Faces, chip_box
from hpe_tf.errors import HpeError
from hpe_tf.geometry.boxes import overlap
from hpe_tf.runtime.estimator import Estimator
from hpe_tf.runtime.images import read_image

MIN_OVERLAP = 0.3
"""The intersection over union at which a detection counts as the labelled face."""
BACKGROUND_COUNT, BACKGROUND_SIZE = 64, 192

Predictor = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From (H, W, 3) uint8 RGB and the (N, 4) true boxes to (N, 3, 3) rotations, with NaN for a face that was missed."""

log = logging.getLogger(__name__)


def with_true_boxes(estimator: Estimator) -> Predictor:
    return lambda rgb, boxes: estimator.predict(rgb, boxes=boxes).rotation


def with_detector(estimator: Estimator) -> Predictor:
    """The true boxes serve only to tell which detection is which face. A detection answers for one face at most."""

    def predict(rgb: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        poses = estimator.predict(rgb)
        overlaps, rotations = overlap(boxes, poses.boxes), np.full((len(boxes), 3, 3), np.nan)
        while overlaps.max(initial=0) >= MIN_OVERLAP:
            face, found = np.unravel_index(overlaps.argmax(), overlaps.shape)
            rotations[face] = poses.rotation[found]
            overlaps[face] = overlaps[:, found] = 0
        return rotations

    return predict


def predict_faces(faces: Faces, predictor: Predictor) -> tuple[np.ndarray, np.ndarray]:
    """Return (N, 3, 3) rotations, NaN where there is none, and the (N,) mask of faces whose image is unreadable.

    Each image is decoded once, and `predictor` is called from several threads.
    """
    rotations, unreadable = np.full((len(faces), 3, 3), np.nan), np.zeros(len(faces), bool)
    read = _image_reader(faces)
    rows_by_file = defaultdict(list)
    for row, file in enumerate(faces.files):
        rows_by_file[file].append(row)

    def predict(rows: list[int]) -> None:
        try:
            rgb = read(rows[0])
        except HpeError as error:
            log.warning("skipped: %s", error)
            unreadable[rows] = True
            return
        boxes = np.where(np.isnan(faces.boxes[rows]), chip_box(rgb.shape[1], rgb.shape[0]), faces.boxes[rows])
        try:
            rotations[rows] = predictor(rgb, boxes)
        except HpeError as error:
            raise HpeError(f"{faces.path(rows[0])}: {error}") from None

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        done = pool.map(predict, rows_by_file.values())
        list(tqdm(done, total=len(rows_by_file), unit="image", delay=2, leave=False, disable=None))
    return rotations, unreadable


def _image_reader(faces: Faces) -> Callable[[int], np.ndarray]:
    """Return a function from a row to its RGB image. Renders are transparent, and get a background."""
    if faces.kind != "renders":
        return lambda row: read_image(faces.path(row))
    tiles = background_tiles(BACKGROUND_COUNT, BACKGROUND_SIZE)

    def read(row: int) -> np.ndarray:
        rgba = read_image(faces.path(row), alpha=True)
        alpha = rgba[..., 3] / np.float32(255)
        behind = cv2.resize(tiles[row % len(tiles)], alpha.shape[::-1])
        return cv2.blendLinear(np.ascontiguousarray(rgba[..., :3]), behind, alpha, 1 - alpha)

    return read
