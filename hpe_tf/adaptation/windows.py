"""Small squares of a frame as the detector sees it: at every level of its pyramid."""

from typing import NamedTuple

import cv2
import numpy as np

from hpe_tf.adaptation.scout import Sighting
from hpe_tf.geometry.boxes import centre_and_side, mirror_boxes, overlap
from hpe_tf.runtime.detector import LARGEST_FACE, SMALLEST_FACE, pyramid

WINDOW = 96
SMALLEST_LEVEL = 32
FACES_PER_SCENE = 6
TRIES = 3  # for a look with some contrast: a render in the look of a bare wall shows nothing
LOG_ZOOM = 0.3


class Scene(NamedTuple):
    image: np.ndarray
    """(WINDOW, WINDOW, 3)"""
    boxes: np.ndarray
    """(FACES_PER_SCENE, 4) in its pixels."""
    present: np.ndarray
    """(FACES_PER_SCENE,) ones for the boxes that are faces, and not filling."""
    sure: np.ndarray
    """(FACES_PER_SCENE,) zeros for the faces that need not be found."""


def cut_looks(image: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """Cut a (WINDOW, WINDOW, 3) square from each level, since a sensor's noise and patterns look different in each."""
    mosaic, levels = pyramid(image)
    looks = []
    for level in levels:
        if min(level[2:] - level[:2]) >= SMALLEST_LEVEL:
            corners = (_corner_within(level, random) for _ in range(TRIES))
            cuts = (mosaic[y : min(y + WINDOW, level[3]), x : min(x + WINDOW, level[2])] for x, y in corners)
            cut = max(cuts, key=lambda pixels: cv2.meanStdDev(pixels)[1].sum())
            looks.append(np.pad(cut, [(0, WINDOW - len(cut)), (0, WINDOW - cut.shape[1]), (0, 0)], "wrap"))
    return looks


def cut_scenes(image: np.ndarray, faces: Sighting, random: np.random.Generator) -> list[Scene]:
    """Zoom and mirror an image with at least one sure face at random, and cut a scene from each level.

    Where faces have a size that the detector should find, the scene holds one of them.
    """
    zoom = np.exp(random.uniform(-LOG_ZOOM, LOG_ZOOM))
    shares = np.concatenate(faces) / np.tile(image.shape[1::-1], 2)
    if random.random() < 0.5:
        image, shares = cv2.flip(image, 1), mirror_boxes(shares, 1)
    mosaic, levels = pyramid(cv2.resize(image, None, fx=zoom, fy=zoom))
    mosaic = cv2.copyMakeBorder(mosaic, 0, WINDOW, 0, WINDOW, cv2.BORDER_CONSTANT)
    placed = np.tile(levels[:, None, :2], 2) + shares * np.tile(levels[:, None, 2:] - levels[:, None, :2], 2)
    sure, scenes = np.tile(np.arange(len(shares)) < len(faces.sure), len(levels)), []
    for level, boxes in zip(levels, placed, strict=True):
        centre, side = centre_and_side(boxes[random.integers(len(faces.sure))])
        if SMALLEST_FACE <= side <= LARGEST_FACE:
            corner = np.maximum(centre - WINDOW * random.uniform(0.3, 0.7, 2), 0).astype(int).clip(0, level[2:])
        else:
            corner = _corner_within(level, random)
        scenes.append(_scene(mosaic, placed.reshape(-1, 4), sure, corner))
    return scenes


def _corner_within(level: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return random.integers(level[:2], np.maximum(level[2:] - WINDOW, level[:2]) + 1)


def _scene(mosaic: np.ndarray, boxes: np.ndarray, sure: np.ndarray, corner: np.ndarray) -> Scene:
    boxes = boxes - np.tile(corner, 2)
    shared = overlap(np.array([[0, 0, WINDOW, WINDOW]]), boxes)[0]
    nearest = np.resize(np.argsort(-shared), FACES_PER_SCENE)
    present = (shared[nearest] > 0) & (np.arange(FACES_PER_SCENE) < len(boxes))
    image = mosaic[corner[1] : corner[1] + WINDOW, corner[0] : corner[0] + WINDOW].copy()
    return Scene(image, boxes[nearest].astype(np.float32), present.astype(np.float32), sure[nearest].astype(np.float32))
