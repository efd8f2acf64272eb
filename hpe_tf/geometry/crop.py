"""The one crop that training, calibration and inference share.

Crop coordinates run from -1 to 1 across a crop, whatever its size in pixels.
"""

import cv2
import numpy as np

from hpe_tf.geometry.boxes import centre_and_side

SUPERSAMPLE_ABOVE = 1.5, 4.5
"""Source pixels per crop pixel beyond which 2×2, then 4×4, bilinear samples are averaged against aliasing."""
STRIDE_STEPS, CORNER_STEPS = 256, 16
"""Per pixel. On this grid bilinear sampling is exact in float32, so every processor and client cuts the same bytes.
That matters because an int8 network can answer half a degree differently when a few bytes are off by one."""


def crop(image: np.ndarray, box: np.ndarray, size: int, margin: float) -> np.ndarray:
    """Cut a (size, size, C) square, `margin` times the box's longer side, about its centre from (H, W, C) uint8.

    The position is not rounded to pixels, so that a slowly moving box gives a slowly changing crop. What lies outside
    the image is zero.
    """
    x0, y0, x1, y1 = map(float, box)
    side = margin * max(x1 - x0, y1 - y0)
    factor = 2 ** sum(side > size * limit for limit in SUPERSAMPLE_ABOVE)
    stride = (STRIDE_STEPS * side / (size * factor) + 0.5) // 1 / STRIDE_STEPS
    reach = stride * (size * factor - 1) + 1  # OpenCV puts pixel centres at whole numbers
    left, top = ((CORNER_STEPS * (ends - reach) / 2 + 0.5) // 1 / CORNER_STEPS for ends in (x0 + x1, y0 + y1))
    to_image = np.array([[stride, 0, left], [0, stride, top]])
    square = cv2.warpAffine(image, to_image, (size * factor,) * 2, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    while len(square) > size:  # OpenCV averages quickly only by halves
        square = cv2.resize(square, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return square


def to_crop(points: np.ndarray, boxes: np.ndarray, margin: float) -> np.ndarray:
    """Map (..., K, 2) image pixels to the coordinates of the crops of (..., 4) boxes."""
    centre, side = centre_and_side(boxes)
    return (points - centre[..., None, :]) / (side[..., None, None] * (margin / 2))


def from_crop(points: np.ndarray, boxes: np.ndarray, margin: float) -> np.ndarray:
    """Map (..., K, 2) coordinates in the crops of (..., 4) boxes to image pixels."""
    centre, side = centre_and_side(boxes)
    return points * (side[..., None, None] * (margin / 2)) + centre[..., None, :]
