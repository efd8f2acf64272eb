"""The only place that converts Euler angles. They are always in degrees, and ordered yaw, pitch, roll.

| Convention | Rotation                       | Used by                                                  |
| ---------- | ------------------------------ | -------------------------------------------------------- |
| "aflw2000" | Rx(-pitch) Ry(yaw) Rz(roll)    | Everything that hpe_tf reports; 300W-LP, Hopenet         |
| "biwi+"    | Rz(-roll) Ry(-yaw) Rx(pitch)   | Kuhnke and Ostermann: turning the image only shifts roll |

In "aflw2000", positive yaw turns the nose to image left, positive pitch looks up and positive roll is clockwise.
`xp` is NumPy, or `keras.ops` for tensors.
"""

import math
from typing import Any, Literal, get_args

import numpy as np

from hpe_tf.errors import HpeError

Convention = Literal["aflw2000", "biwi+"]
ANGLE_NAMES = "yaw", "pitch", "roll"
DEGREES = 180 / math.pi
REPORTED_ORDER = "xyz"
FACTORS = {"x": "Rx(-pitch)", "y": "Ry(yaw)", "z": "Rz(roll)"}
"""An order, such as "zyx", multiplies these from left to right. Data sets differ in it; the signs here are fixed."""


def _transposed(convention: Convention) -> bool:
    """The two conventions give each other's transpose for the same angles."""
    if convention not in get_args(Convention):
        raise HpeError(f"unknown Euler convention {convention!r}; use one of {', '.join(get_args(Convention))}")
    return convention == "biwi+"


def euler_to_matrix(angles: Any, convention: Convention = "aflw2000", xp: Any = np) -> Any:
    """Turn (..., 3) yaw, pitch, roll into (..., 3, 3) rotations."""
    radians = xp.divide(angles, DEGREES)
    sines, cosines = xp.sin(radians), xp.cos(radians)
    sy, sp, sr = (sines[..., i] for i in range(3))
    cy, cp, cr = (cosines[..., i] for i in range(3))
    rows = [
        [cy * cr, -cy * sr, sy],
        [cp * sr - sp * sy * cr, cp * cr + sp * sy * sr, sp * cy],
        [-sp * sr - cp * sy * cr, cp * sy * sr - sp * cr, cp * cy],
    ]
    return xp.stack([xp.stack(row, axis=-1) for row in rows], axis=-1 if _transposed(convention) else -2)


def matrix_to_euler(rotation: Any, convention: Convention = "aflw2000", xp: Any = np) -> Any:
    """Turn (..., 3, 3) rotations into (..., 3) yaw within ±90°, and pitch and roll within ±180°.

    At a yaw of ±90° only the sum or difference of pitch and roll is defined; the two still give back the rotation.
    """
    m = xp.swapaxes(rotation, -1, -2) if _transposed(convention) else rotation
    yaw = xp.arctan2(m[..., 0, 2], xp.sqrt(m[..., 0, 0] ** 2 + m[..., 0, 1] ** 2))
    roll = xp.arctan2(-m[..., 0, 1], m[..., 0, 0])
    sr, cr = xp.sin(roll), xp.cos(roll)
    pitch = xp.arctan2(-m[..., 2, 0] * sr - m[..., 2, 1] * cr, m[..., 1, 0] * sr + m[..., 1, 1] * cr)
    return xp.stack([yaw, pitch, roll], axis=-1) * DEGREES


def compose(angles: np.ndarray, order: str) -> np.ndarray:
    """Turn (..., 3) yaw, pitch, roll into (..., 3, 3) rotations, in any order of the `FACTORS`."""
    first, second, third = (euler_to_matrix(angles * np.eye(3)["yxz".index(axis)]) for axis in order)
    return first @ second @ third


def decompose(rotation: np.ndarray, order: str) -> np.ndarray:
    """Undo `compose`. The middle factor's angle is within ±90°."""
    # Renaming the axes gives the reported order. If that mirrors the frame, every turn changes its sense.
    axes, sense = ["xyz".index(axis) for axis in order], 1 if order in "xyzxy" else -1
    turns = matrix_to_euler(rotation[..., axes, :][..., axes])[..., [1, 0, 2]] * [-sense, sense, sense]
    return turns[..., [order.index(axis) for axis in "yxz"]] * [1, -1, 1]


def wrap(degrees: Any) -> Any:
    """Bring angles, or differences between angles, into [-180, 180)."""
    return (degrees + 180) % 360 - 180
