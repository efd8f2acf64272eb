"""Poses from 2D landmarks and a mean 3D face, by POSIT (DeMenthon and Davis, 1995)."""

from typing import NamedTuple

import numpy as np

from hpe_tf.geometry.boxes import box_around, centre_and_side
from hpe_tf.geometry.rotations import nearest_rotation

# fmt: off
MEAN_FACE = np.array([
    (-69.7, -26.2, 67.3), (-68.9, -8.8, 64.7), (-64.1, 9.6, 62.9), (-58.6, 23.2, 61.3), (-49.9, 44.5, 50.5),
    (-43.2, 52.5, 31.3), (-32.7, 60.5, 19.3), (-20.4, 66.0, 2.9), (0.0, 68.4, -7.4), (20.4, 66.0, 2.9),
    (32.7, 60.5, 19.3), (43.2, 52.5, 31.3), (49.9, 44.5, 50.5), (58.6, 23.2, 61.3), (64.1, 9.6, 62.9),
    (68.9, -8.8, 64.7), (69.7, -26.2, 67.3), (-55.6, -49.4, 12.0), (-46.7, -56.0, -2.0), (-40.0, -58.9, -7.3),
    (-24.0, -56.3, -14.5), (-15.2, -55.3, -15.7), (15.2, -55.3, -15.7), (24.0, -56.3, -14.5), (40.0, -58.9, -7.3),
    (46.7, -56.0, -2.0), (55.6, -49.4, 12.0), (0.0, -36.8, -14.5), (0.0, -26.7, -19.0), (0.0, -14.6, -27.8),
    (0.0, -4.4, -33.6), (-12.0, 5.4, -18.0), (-6.5, 4.8, -21.9), (0.0, 6.4, -24.4), (6.5, 4.8, -21.9),
    (12.0, 5.4, -18.0), (-41.5, -37.4, 0.3), (-35.9, -41.2, -5.2), (-25.6, -41.2, -6.4), (-16.5, -35.3, -4.2),
    (-26.0, -34.2, -6.0), (-36.4, -34.4, -4.3), (16.5, -35.3, -4.2), (25.6, -41.2, -6.4), (35.9, -41.2, -5.2),
    (41.5, -37.4, 0.3), (36.4, -34.4, -4.3), (26.0, -34.2, -6.0), (-23.4, 28.7, -13.8), (-16.4, 20.8, -21.4),
    (-7.8, 17.4, -26.3), (0.0, 17.9, -28.2), (7.8, 17.4, -26.3), (16.4, 20.8, -21.4), (23.4, 28.7, -13.8),
    (17.1, 33.0, -18.6), (12.5, 34.5, -21.5), (0.0, 39.2, -23.6), (-12.5, 34.5, -21.5), (-17.1, 33.0, -18.6),
    (-21.5, 28.0, -13.9), (-10.3, 26.1, -20.2), (0.0, 26.4, -21.9), (10.3, 26.1, -20.2), (21.5, 28.0, -13.9),
    (10.7, 27.9, -19.6), (0.0, 28.1, -22.8), (-10.7, 27.9, -19.6),
])
"""The (68, 3) landmarks of the renderer's mean head at zero pose, in millimetres from their centre."""
AFLW_POINTS = (
    [17], [19], [21], [22], [24], [26],                          # brows
    [36], [37, 38, 40, 41], [39], [42], [43, 44, 46, 47], [45],  # eyes
    [2], [31], [30], [35], [14],                                 # earlobe, nose, earlobe
    [48], [62, 66], [54], [8],                                   # mouth, chin
)
"""Each of AFLW's 21 landmarks is the mean of these of the 68."""
# fmt: on
MODELS = {68: MEAN_FACE, 21: np.array([MEAN_FACE[points].mean(axis=0) for points in AFLW_POINTS])}
OUTLINE = {68: [*range(8), *range(9, 17)], 21: []}
"""Points that are left out. People mark the jaw along the face's outline, which slides over it as the head turns."""
DISTANCE = 1500  # mm. Photos seldom give a focal length, and beyond a metre the answer hardly depends on it.
ITERATIONS = 5
MIN_POINTS = 6
CHUNK = 1000  # faces fitted at once, which take 15 kB each


class Fit(NamedTuple):
    rotations: np.ndarray
    """(N, 3, 3) head to camera, relative to the line of sight."""
    boxes: np.ndarray
    """(N, 4) around the fitted face's 68 landmarks."""
    misfit: np.ndarray
    """(N,) the mean distance between given and fitted points, in longer sides of the box."""


def posit(landmarks: np.ndarray) -> Fit:
    """Fit the mean face to (N, 68, 2) or (N, 21, 2) pixels, with NaN for missing ones. Too few points give NaN."""
    fits = map(_fit, np.array_split(landmarks, len(landmarks) // CHUNK + 1))
    return Fit(*map(np.concatenate, zip(*fits, strict=True)))


def _fit(landmarks: np.ndarray) -> Fit:
    model = MODELS[landmarks.shape[1]]
    used = np.isfinite(landmarks).all(axis=-1, keepdims=True)
    used[:, OUTLINE[len(model)]] = False
    count = np.maximum(used.sum(axis=1, keepdims=True), 1)
    centre = np.where(used, landmarks, 0).sum(axis=1, keepdims=True, dtype=np.float64) / count
    points, middle = (
        np.where(used, landmarks - centre, 0),
        (model * used).sum(axis=1, keepdims=True) / count,
    )
    inverse = np.linalg.pinv((model - middle) * used)
    depths = np.ones(used.shape)  # as a share of the middle's
    for _ in range(ITERATIONS):
        rows = (inverse @ (points * depths)).mT  # the rotation's first two, times the scale
        rotations = nearest_rotation(np.pad(rows, ((0, 0), (0, 1), (0, 0))))
        turned = (model - middle) @ rotations.mT
        depths = 1 + turned[..., 2:] / DISTANCE
    with np.errstate(invalid="ignore", divide="ignore"):
        projected = turned[..., :2] / depths * used
        scale = (projected * points).sum(axis=(1, 2), keepdims=True) / (projected**2).sum(axis=(1, 2), keepdims=True)
        boxes = box_around(centre + scale * ((MEAN_FACE - middle) @ rotations.mT)[..., :2])
        misfit = np.linalg.norm(scale * projected - points, axis=-1).sum(axis=1) / count.ravel()
        misfit /= centre_and_side(boxes)[1]
    failed = (count.ravel() < MIN_POINTS) | ~np.isfinite(misfit)
    rotations[failed] = boxes[failed] = misfit[failed] = np.nan
    return Fit(rotations, boxes, misfit)
