"""Drawing poses on images."""

import cv2
import numpy as np

from hpe_tf.geometry.boxes import centre_and_side
from hpe_tf.runtime.arrays import Image, as_image
from hpe_tf.runtime.poses import Poses

AXIS_COLOURS = ((255, 64, 64), (64, 224, 64), (64, 144, 255))
AXIS_SIGNS = np.array([1, 1, -1])  # the head's z points backwards, and the line should come out of the nose
AXIS_LENGTH = 0.6  # of the box's side
NOSE_TIP = 30
WHITE, SHADE = (255, 255, 255), (24, 24, 24)
SUBPIXEL_BITS = 4
MIN_CAPTIONED_SIDE = 48
CAPTION_GAP = 0.12  # of the box's side, to clear the axis that points at the chin


def draw_poses(image: Image, poses: Poses, *, ids: bool = False) -> np.ndarray:
    """Return an RGB copy of `image` with each face's box, axes and yaw, pitch and roll, and with `ids` its id.

    The axes are the rotation's columns with their depth dropped: red towards the person's left, green towards the chin,
    and blue, the third column negated, out of the nose.
    """
    canvas = as_image(image).copy()
    centres, sides = centre_and_side(poses.boxes)
    origins = poses.landmarks[:, NOSE_TIP] if poses.landmarks.shape[1] else centres
    for row, side in enumerate(sides.tolist()):
        thickness = max(1, round(side / 45))
        x0, y0, x1, y1 = (round(value) for value in poses.boxes[row].tolist())
        cv2.rectangle(canvas, (x0, y0), (x1, y1), WHITE, max(1, thickness // 3))
        words = [f"#{poses.ids[row]}"] if ids else []
        if side >= MIN_CAPTIONED_SIDE:
            words += [f"{name}{round(angle):+d}" for name, angle in zip("ypr", poses.angles[row], strict=True)]
        if words:
            _caption(canvas, " ".join(words), (x0 + x1) // 2, y1 + round(CAPTION_GAP * side), max(10, round(side / 8)))
        draw_axes(canvas, poses.rotation[row], origins[row], AXIS_LENGTH * side, thickness)
    return canvas


def draw_axes(canvas: np.ndarray, rotation: np.ndarray, origin: np.ndarray, length: float, thickness: int) -> None:
    """Draw a (3, 3) rotation's axes from the (2,) pixel `origin`, in place, the farthest first."""
    axes = (rotation * AXIS_SIGNS).T
    for axis in np.argsort(-axes[:, 2]):
        start, end = (subpixels(point).tolist() for point in (origin, origin + length * axes[axis, :2]))
        cv2.line(canvas, start, end, AXIS_COLOURS[axis], thickness, cv2.LINE_AA, SUBPIXEL_BITS)


def subpixels(points: np.ndarray) -> np.ndarray:
    """Turn (..., 2) pixel coordinates into OpenCV's fixed-point ones, which put pixel centres at whole numbers."""
    return np.rint((points - 0.5) * (1 << SUBPIXEL_BITS)).astype(np.int32)


def write_text(canvas: np.ndarray, text: str, x: float, y: float, size: int, colour: tuple[int, ...]) -> None:
    """Write `text`, `size` pixels high, centred on the pixel x, y."""
    origin = round(x - _text_width(text, size) / 2), round(y + 0.35 * size)
    cv2.putText(canvas, text, origin, colour, cv2.FontFace("sans"), size)


def _text_width(text: str, size: int) -> int:
    return cv2.getTextSize((0, 0), text, (0, 0), cv2.FontFace("sans"), size)[2]


def _caption(canvas: np.ndarray, text: str, x: int, top: int, size: int) -> None:
    half, height = _text_width(text, size) // 2 + 2, round(1.3 * size)
    top = min(top, len(canvas) - height)
    cv2.rectangle(canvas, (x - half, top), (x + half, top + height), SHADE, cv2.FILLED)
    write_text(canvas, text, x, top + height / 2, size, WHITE)
