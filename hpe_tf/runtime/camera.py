"""Correcting poses for the viewing ray.

A network sees a crop, so it measures a head against the ray from the camera to that head. Away from the image centre,
that ray is not the camera's axis.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from hpe_tf.errors import HpeError
from hpe_tf.geometry.rotations import quaternion_to_matrix

MIN_FOV = 3.2  # above π, so that radians are noticed; so narrow a lens needs no correction


class Camera:
    """A pinhole camera, given by its horizontal field of view in degrees or by its (3, 3) matrix in pixels."""

    def __init__(self, fov: float | None = None, intrinsics: ArrayLike | None = None) -> None:
        if (fov is None) == (intrinsics is None):
            raise HpeError("give either fov or intrinsics")
        if fov is not None and not MIN_FOV <= fov < 180:
            raise HpeError(f"the field of view is in degrees, from {MIN_FOV} to under 180, not {fov}")
        self._fov, self._matrix = fov, np.asarray(intrinsics, np.float64)
        if fov is None and not _is_camera_matrix(self._matrix):
            raise HpeError("intrinsics are the matrix [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], in pixels")

    def towards(self, points: np.ndarray, width: int, height: int) -> np.ndarray:
        """Return the (N, 3, 3) shortest rotations from the camera's axis to the rays through (N, 2) pixels."""
        if self._fov is None:
            x, y = ((points - self._matrix[:2, 2]) / self._matrix.diagonal()[:2]).T
        else:
            x, y = ((points - (width / 2, height / 2)) * (2 * math.tan(math.radians(self._fov / 2)) / width)).T
        # The quaternion from a to b is (a × b, |a| |b| + a · b), here with a = (0, 0, 1) and b = (x, y, 1).
        return quaternion_to_matrix(np.array([-y, x, 0 * x, np.sqrt(x * x + y * y + 1) + 1]).T)


def _is_camera_matrix(matrix: np.ndarray) -> bool:
    if matrix.shape != (3, 3) or not np.isfinite(matrix).all():
        return False
    return bool((matrix.diagonal() > 0).all() and (matrix[2] == (0, 0, 1)).all())
