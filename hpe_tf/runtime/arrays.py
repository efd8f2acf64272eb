"""Checking the arrays that callers pass in."""

import math
from os import PathLike
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from hpe_tf.errors import HpeError
from hpe_tf.geometry.euler import euler_to_matrix
from hpe_tf.limits import MAX_BOX_SIDE, MAX_FACES, MIN_BOX_SIDE
from hpe_tf.runtime.images import check_size, eight_bits, read_image
from hpe_tf.runtime.video import VIDEO_SUFFIXES

Image = ArrayLike | str | PathLike[str]

CONVERTED_MODES = ("1", "P", "PA", "LA", "CMYK", "YCbCr", "HSV", "LAB")
DEEP_GREY_MODES = ("I;16", "I;16L", "I;16B", "I;16N", "I")  # Pillow opens a 16-bit PGM as the last
TO_RGB = {(): cv2.COLOR_GRAY2RGB, (1,): cv2.COLOR_GRAY2RGB, (4,): cv2.COLOR_RGBA2RGB}


def as_image(image: Image) -> np.ndarray:
    """Return contiguous (H, W, 3) uint8 RGB from a path, a Pillow image, or a grey, RGB or RGBA array."""
    if not isinstance(image, np.ndarray):
        image = _to_array(image)
    channels = image.shape[2:]
    if image.ndim < 2 or not image.size or not (channels == (3,) or channels in TO_RGB):
        raise HpeError(f"an image has the shape (H, W, 3), (H, W, 4) or (H, W), not {image.shape}")
    if image.dtype != np.uint8:
        raise HpeError(f"an image holds uint8 values from 0 to 255, not {image.dtype}; scale and convert it")
    check_size("the image", image.shape[1], image.shape[0])
    return np.ascontiguousarray(image) if channels == (3,) else cv2.cvtColor(image, TO_RGB[channels])


def as_boxes(boxes: ArrayLike, image: np.ndarray) -> np.ndarray:
    """Return a float64 (N, 4) copy of boxes, or of one box. Each has an area and touches the image."""
    array = _numbers(boxes, "boxes")
    if array.shape in ((4,), (0,)):
        array = array.reshape(-1, 4)
    if array.shape[1:] != (4,):
        raise HpeError(f"boxes have the shape (N, 4), as x0, y0, x1, y1, not {array.shape}")
    if len(array) > MAX_FACES:
        raise HpeError(f"images are limited to {MAX_FACES} faces, and there are {len(array)} boxes")
    height, width = image.shape[:2]
    for index, box in enumerate(array.tolist()):  # plain floats: several times faster than NumPy for a few boxes
        if problem := _box_problem(box, width, height):
            raise HpeError(f"box {index} ({', '.join(f'{value:g}' for value in box)}) {problem}")
    return array


def as_rotation(pose: ArrayLike) -> np.ndarray:
    """Return one (3, 3) rotation from itself, or from yaw, pitch and roll in degrees."""
    array = _numbers(pose, "a pose").squeeze()
    if np.isfinite(array).all():
        if array.shape == (3,):
            return euler_to_matrix(array)
        if array.shape == (3, 3) and np.abs(array @ array.T - np.eye(3)).max() < 1e-2 and np.linalg.det(array) > 0:
            return array
    raise HpeError("a pose is one (3, 3) rotation matrix, or finite yaw, pitch and roll in degrees")


def _to_array(image: Any) -> np.ndarray:
    if isinstance(image, str | PathLike):
        if Path(image).suffix.lower() in VIDEO_SUFFIXES - {".gif"}:
            raise HpeError(f"{image} is a video; read its frames with hpe_tf.Video, and give them to a Tracker")
        return read_image(Path(image))
    if image is None:
        raise HpeError("the image is None; reading it probably failed")
    if not (hasattr(image, "__array__") or hasattr(image, "__array_interface__")):
        raise HpeError(f"an image is an array, a path or a Pillow image, not {type(image).__name__}")
    mode = getattr(image, "mode", None)
    if mode in DEEP_GREY_MODES and ((deep := np.asarray(image)) == (pixels := deep.astype(np.uint16))).all():
        return eight_bits("the image", pixels)
    # As an array, a Pillow image with a palette would pass for grey, YCbCr for RGB and CMYK for RGBA.
    return np.asarray(image.convert("RGB") if mode in CONVERTED_MODES else image)


def _numbers(values: ArrayLike, name: str) -> np.ndarray:
    try:
        return np.array(values, np.float64)
    except (TypeError, ValueError):
        raise HpeError(f"{name} must be an array of numbers") from None


def _box_problem(box: list[float], width: int, height: int) -> str | None:
    x0, y0, x1, y1 = box
    if not math.isfinite(x0 + y0 + x1 + y1):
        return "holds NaN or infinity"
    if x1 <= x0 or y1 <= y0:
        return "is empty; x1 and y1 are its far corner, not its width and height"
    if not MIN_BOX_SIDE <= max(x1 - x0, y1 - y0) <= MAX_BOX_SIDE:
        return "cannot be a face's size; boxes are in pixels"
    if x1 <= 0 or y1 <= 0 or x0 >= width or y0 >= height:
        return f"lies outside the {width}×{height} image"
    return None
