"""Going through a data set's images on all cores."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from hpe_tf.cores import core_count
from hpe_tf.data.backgrounds import background_tiles
from hpe_tf.data.faces import Faces, chip_box
from hpe_tf.errors import HpeError
from hpe_tf.runtime.images import read_image

TRANSPARENT_KINDS = ("renders", "SynHead")
BACKGROUND_COUNT, BACKGROUND_SIZE = 64, 192
IMAGES_IN_HAND = 1024

log = logging.getLogger(__name__)


def read_photo(faces: Faces, row: int) -> np.ndarray:
    """Return a face's (H, W, 3) RGB image. Renders are transparent, and get a background."""
    if faces.kind not in TRANSPARENT_KINDS:
        return read_image(faces.path(row))
    rgba = read_image(faces.path(row), alpha=True)
    alpha = rgba[..., 3] / np.float32(255)
    behind = cv2.resize(_backgrounds()[row % BACKGROUND_COUNT], alpha.shape[::-1])
    return cv2.blendLinear(np.ascontiguousarray(rgba[..., :3]), behind, alpha, 1 - alpha)


def boxes_in(rgb: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Fill in the NaN rows of (N, 4) boxes, which stand for a tight chip."""
    return np.where(np.isnan(boxes), chip_box(rgb.shape[1], rgb.shape[0]), boxes)


def map_photos(
    faces: Faces, work: Callable[[np.ndarray, np.ndarray], Any], *shape: int
) -> tuple[np.ndarray, np.ndarray]:
    """Call `work(rgb, boxes)` once for each image, from several threads. It returns a row of `shape` for each box.

    Return the (N, *shape) rows, and the (N,) mask of faces whose image is unreadable or does not hold their boxes.
    Those are named, and get NaN.
    """
    results, unreadable = np.full((len(faces), *shape), np.nan), np.zeros(len(faces), bool)

    def visit(rows: list[int]) -> None:
        try:
            rgb = read_photo(faces, rows[0])
            boxes = boxes_in(rgb, faces.boxes[rows])
            if ((boxes[:, :2] >= rgb.shape[1::-1]) | (boxes[:, 2:] <= 0)).any():
                raise HpeError(f"{faces.path(rows[0])}: a box lies outside the {rgb.shape[1]}×{rgb.shape[0]} image")
        except HpeError as error:
            log.warning("skipped: %s", error)
            unreadable[rows] = True
            return
        try:
            results[rows] = work(rgb, boxes)
        except HpeError as error:
            raise HpeError(f"{faces.path(rows[0])}: {error}") from None

    images = list(faces.rows_by_file().values())
    with (
        ThreadPoolExecutor(core_count()) as pool,
        tqdm(total=len(images), unit="image", delay=2, leave=False, disable=None) as bar,
    ):
        for start in range(0, len(images), IMAGES_IN_HAND):  # `map` queues all that it is given
            for _ in pool.map(visit, images[start : start + IMAGES_IN_HAND]):
                bar.update()
    return results, unreadable


@cache
def _backgrounds() -> np.ndarray:
    return background_tiles(BACKGROUND_COUNT, BACKGROUND_SIZE)
