"""The one result type."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hpe_tf.geometry.euler import Convention, matrix_to_euler
from hpe_tf.geometry.rotations import matrix_to_quaternion
from hpe_tf.runtime.arrays import as_rotation


@dataclass(frozen=True, eq=False)
class Poses:
    """The N faces of one image. N may be zero. Angles and quaternions are computed on first use."""

    rotation: np.ndarray
    """(N, 3, 3) head to camera. The identity faces the camera, upright."""
    boxes: np.ndarray
    """(N, 4) x0, y0, x1, y1 in pixels, around the landmarks."""
    scores: np.ndarray
    """(N,) from 0 to 1: how sure the model is that it sees a face whose pose it can tell."""
    ids: np.ndarray
    """(N,) integers. A `Tracker` keeps them from frame to frame; otherwise they count from zero."""
    landmarks: np.ndarray = field(repr=False)
    """(N, 68, 2) in pixels, or (N, 0, 2) from a model that predicts none."""

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, rows: int | slice | np.ndarray | list[int]) -> "Poses":
        """Select faces by index, slice or mask. One index gives a `Poses` of length one."""
        rows = [rows] if isinstance(rows, int | np.integer) else rows
        return Poses(self.rotation[rows], self.boxes[rows], self.scores[rows], self.ids[rows], self.landmarks[rows])

    def __add__(self, other: "Poses") -> "Poses":
        return Poses(*(np.concatenate([getattr(self, name), getattr(other, name)]) for name in self.__match_args__))

    @cached_property
    def angles(self) -> np.ndarray:
        """(N, 3) yaw, pitch, roll in degrees, with rotation = Rx(-pitch) Ry(yaw) Rz(roll)."""
        return self.euler("aflw2000")

    @property
    def yaw(self) -> np.ndarray:
        """(N,) degrees. Positive turns the nose to image left."""
        return self.angles[:, 0]

    @property
    def pitch(self) -> np.ndarray:
        """(N,) degrees. Positive looks up."""
        return self.angles[:, 1]

    @property
    def roll(self) -> np.ndarray:
        """(N,) degrees. Positive is clockwise in the image."""
        return self.angles[:, 2]

    @cached_property
    def quaternion(self) -> np.ndarray:
        """(N, 4) x, y, z, w with w >= 0, in SciPy's order."""
        return matrix_to_quaternion(self.rotation)

    def euler(self, convention: Convention) -> np.ndarray:
        """Return (N, 3) yaw, pitch, roll in degrees in a named convention."""
        return matrix_to_euler(self.rotation, convention)

    def relative_to(self, neutral: ArrayLike) -> "Poses":
        """Measure from a neutral pose, given as a (3, 3) rotation or as yaw, pitch, roll, instead of from the camera.

        Rotations are composed, so a head that only turns shows only yaw wherever the camera is mounted.
        """
        return replace(self, rotation=as_rotation(neutral).T @ self.rotation)
