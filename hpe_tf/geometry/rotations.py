"""Rotation matrices, quaternions and the 6D form that networks predict.

Functions that take `xp` work on NumPy arrays by default, and on tensors when it is `keras.ops`.
"""

from typing import Any

import numpy as np

MIRROR_SIGNS = np.array([[1, -1, -1], [-1, 1, 1], [-1, 1, 1]], np.float32)
"""A rotation times this, element by element, is the pose seen in the image flipped left to right."""


def six_d_to_matrix(six_d: Any, xp: Any = np) -> Any:
    """Turn (..., 6) rough first and second columns into (..., 3, 3) rotations, by Gram-Schmidt."""

    def unit(vector: Any) -> Any:
        return vector / xp.sqrt(xp.sum(vector * vector, axis=-1, keepdims=True) + 1e-20)

    x, y = unit(six_d[..., :3]), six_d[..., 3:]
    y = unit(y - xp.sum(x * y, axis=-1, keepdims=True) * x)
    z = xp.stack([x[..., i] * y[..., j] - x[..., j] * y[..., i] for i, j in ((1, 2), (2, 0), (0, 1))], axis=-1)
    return xp.stack([x, y, z], axis=-1)


def quaternion_to_matrix(quaternion: np.ndarray) -> np.ndarray:
    """Turn (..., 4) quaternions x, y, z, w of any non-zero length into (..., 3, 3) rotations."""
    x, y, z, w = np.moveaxis(quaternion / np.linalg.norm(quaternion, axis=-1, keepdims=True), -1, 0)
    rows = [
        [0.5 - y * y - z * z, x * y - z * w, x * z + y * w],
        [x * y + z * w, 0.5 - x * x - z * z, y * z - x * w],
        [x * z - y * w, y * z + x * w, 0.5 - x * x - y * y],
    ]
    return 2 * np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def matrix_to_quaternion(rotation: np.ndarray) -> np.ndarray:
    """Turn (..., 3, 3) rotations into (..., 4) unit quaternions x, y, z, w with w >= 0."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(rotation, (-2, -1), (0, 1))
    # Row i is 4 q[i] q. The row with the largest q[i] is the one that is accurate for every angle.
    outer = [
        [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
        [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
        [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
        [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
    ]
    rows = np.moveaxis(np.array(outer), (0, 1), (-2, -1))
    best = rows.diagonal(axis1=-2, axis2=-1).argmax(-1)
    quaternion = np.take_along_axis(rows, best[..., None, None], -2)[..., 0, :]
    return quaternion / np.copysign(np.linalg.norm(quaternion, axis=-1, keepdims=True), quaternion[..., 3:])


def geodesic(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the angle in degrees between (..., 3, 3) rotations. Unlike the trace form, it is accurate near zero."""
    chord = np.linalg.norm(np.subtract(a, b, dtype=np.float64), axis=(-2, -1))
    return np.degrees(2 * np.arcsin(np.minimum(chord / np.sqrt(8), 1)))


def nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    """Return the rotations closest to (..., 3, 3) matrices. Applied to a sum of rotations, it gives their mean."""
    u, _, vt = np.linalg.svd(matrix)
    u[..., 2] *= np.linalg.det(u @ vt)[..., None]
    return u @ vt
