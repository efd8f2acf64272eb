"""A low-pass filter that opens up with speed: the 1€ filter (Casiez et al., 2012), applied to rotations."""

import math

import cv2
import numpy as np

REST_CUTOFF = 1.0  # Hz
CUTOFF_PER_SPEED = 8.0  # Hz for each radian a second
SPEED_CUTOFF = 2.0  # Hz


def gain(cutoff: float, elapsed: float) -> float:
    """Return the share of the way to a new value that a first-order filter of `cutoff` Hz goes in `elapsed` seconds."""
    return 1 - math.exp(-2 * math.pi * cutoff * elapsed)


class RotationFilter:
    """Smooths one head's (3, 3) rotations. A `strength` of 2 halves the cutoff frequency."""

    def __init__(self, rotation: np.ndarray, strength: float) -> None:
        self.rotation = self._measured = rotation
        self._strength = strength
        self._velocity = np.zeros((3, 1))  # radians a second. As a vector, noise cancels in it and motion does not.

    def update(self, measured: np.ndarray, elapsed: float) -> np.ndarray:
        if not self._strength:
            self.rotation = measured
        elif elapsed > 0:
            step = cv2.Rodrigues(measured @ self._measured.T)[0]
            self._velocity += gain(SPEED_CUTOFF, elapsed) * (step / elapsed - self._velocity)
            cutoff = (REST_CUTOFF + CUTOFF_PER_SPEED * cv2.norm(self._velocity)) / self._strength
            # Stepping back from the measurement, not forward from the state, keeps rounding errors from adding up.
            behind = cv2.Rodrigues(self.rotation @ measured.T)[0]
            self.rotation = cv2.Rodrigues(behind * (1 - gain(cutoff, elapsed)))[0] @ measured
            self._measured = measured
        return self.rotation
