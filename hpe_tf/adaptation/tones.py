"""Cameras whose brightness does not rise with the light. No statistic of the footage shows that, so it is tried out."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

LEVELS = np.arange(256)


class Tones(NamedTuple):
    negative: bool = False
    scrambled: bool = False
    """Only contours can be trusted, as with overflow, solarising, a rainbow palette or an edge sensor."""


def _wrap(rgb: np.ndarray, random: Generator) -> np.ndarray:
    levels = random.uniform(0.8, 1.5) * (LEVELS - rgb.mean()) + random.uniform(-30, 60)
    return cv2.LUT(rgb, (levels % 255).astype(np.uint8))


def _fold(rgb: np.ndarray, random: Generator) -> np.ndarray:
    distance = np.abs(LEVELS - rgb.mean() - random.uniform(-40, 40))
    return cv2.LUT(rgb, (255 - 2 * distance).clip(0, 255).astype(np.uint8))


def _outline(rgb: np.ndarray, random: Generator) -> np.ndarray:
    soft = cv2.GaussianBlur(rgb.astype(np.float32), (0, 0), random.uniform(0.5, 1.2))
    return cv2.convertScaleAbs(cv2.magnitude(cv2.Sobel(soft, -1, 1, 0), cv2.Sobel(soft, -1, 0, 1)))


SCRAMBLES = [_wrap, _wrap, _wrap, _fold, _fold, _outline]
"""Each maps (S, S, 3) uint8 RGB to the same."""
