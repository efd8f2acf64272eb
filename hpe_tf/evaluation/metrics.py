"""Errors between predicted and true rotations, in degrees."""

from dataclasses import dataclass

import numpy as np

from hpe_tf.geometry.euler import matrix_to_euler, wrap
from hpe_tf.geometry.rotations import geodesic

YAW_BANDS = ((0, 30), (30, 60), (60, 90), (90, 180))


@dataclass(frozen=True)
class Errors:
    """Mean errors over `count` faces. `mae` is the mean of the three angles' absolute errors."""

    count: int
    mae: float
    yaw: float
    pitch: float
    roll: float
    geodesic: float


def mean_errors(predicted: np.ndarray, true: np.ndarray) -> Errors:
    """Compare (N, 3, 3) rotations, N > 0. Angles wrap around: 179° is 2° from -179°."""
    yaw, pitch, roll = np.abs(wrap(matrix_to_euler(predicted) - matrix_to_euler(true))).mean(axis=0).tolist()
    return Errors(len(true), (yaw + pitch + roll) / 3, yaw, pitch, roll, float(geodesic(predicted, true).mean()))


def errors_by_yaw(predicted: np.ndarray, true: np.ndarray, yaw: np.ndarray) -> dict[str, Errors]:
    """Return the errors in each band of the (N,) true yaw's size that holds a face, under names such as "30-60"."""
    bands = np.digitize(np.abs(wrap(yaw)), [high for _, high in YAW_BANDS[:-1]], right=True)
    return {
        "{}-{}".format(*YAW_BANDS[band]): mean_errors(predicted[bands == band], true[bands == band])
        for band in np.unique(bands)
    }
