"""Errors between predicted and true rotations, in degrees."""

from dataclasses import dataclass, fields

import numpy as np

from hpe_tf.geometry.euler import REPORTED_ORDER, decompose, wrap
from hpe_tf.geometry.rotations import geodesic

YAW_BANDS = ((0, 30), (30, 60), (60, 90), (90, 180))
TOLERANCE = 15
ROUNDING = 1e-3  # an error of exactly 15° must not fail for having been a matrix
RESAMPLES, CONFIDENCE = 2000, 0.95


@dataclass(frozen=True)
class Errors:
    """Mean errors over `count` faces. Those that the labels cannot tell are NaN."""

    count: int
    mae: float
    """The mean of the three angles' absolute errors."""
    yaw: float
    pitch: float
    roll: float
    geodesic: float
    success: float
    """The share of faces whose yaw is within `TOLERANCE`."""

    @classmethod
    def of(cls, errors: np.ndarray) -> "Errors":
        """Average the (N, 6) result of `face_errors`, N > 0."""
        return cls(len(errors), *errors.mean(axis=0).tolist())


MEASURES = tuple(field.name for field in fields(Errors))[1:]


def face_errors(predicted: np.ndarray, true: np.ndarray, order: str = REPORTED_ORDER) -> np.ndarray:
    """Return the (N, 6) `MEASURES` between (N, 3, 3) rotations. Angles wrap around: 179° is 2° from -179°."""
    angles = np.abs(wrap(decompose(predicted, order) - decompose(true, order)))
    success = angles[:, 0] <= TOLERANCE + ROUNDING
    return np.column_stack([angles.mean(axis=1), angles, geodesic(predicted, true), success])


def mean_errors(predicted: np.ndarray, true: np.ndarray) -> Errors:
    """Compare (N, 3, 3) rotations, N > 0, in the reported convention."""
    return Errors.of(face_errors(predicted, true))


def errors_by_yaw(errors: np.ndarray, yaw: np.ndarray) -> dict[str, Errors]:
    """Average (N, 6) errors in each band of the (N,) true yaw's size that holds a face, named as in "30-60"."""
    bands = np.digitize(np.abs(wrap(yaw)), [high for _, high in YAW_BANDS[:-1]], right=True)
    return {"{}-{}".format(*YAW_BANDS[band]): Errors.of(errors[bands == band]) for band in np.unique(bands)}


def intervals(errors: np.ndarray, groups: np.ndarray) -> dict[str, tuple[float, float]]:
    """Return a percentile bootstrap interval for the mean of each of (N, 6) errors, or NaN from a single group.

    The (N,) groups are drawn whole. Drawing a video's frames one by one would give far too narrow an interval.
    """
    names, members = np.unique(groups, return_inverse=True)
    totals = np.column_stack([np.bincount(members, column) for column in (*errors.T, np.ones(len(errors)))])
    random, count = np.random.default_rng(0), len(names)
    sums = np.array([np.bincount(random.integers(count, size=count), None, count) @ totals for _ in range(RESAMPLES)])
    ends = np.quantile(sums[:, :-1] / sums[:, -1:], [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], axis=0)
    return dict(zip(MEASURES, map(tuple, np.where(count > 1, ends, np.nan).T.tolist()), strict=True))
