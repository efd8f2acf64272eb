"""Finding, reading and writing still images. Arrays are uint8 RGB throughout."""

import os
from pathlib import Path

import cv2
import numpy as np

from hpe_tf.errors import HpeError
from hpe_tf.files import replacing

HEIC_SUFFIXES = {".heic", ".heif"}  # found, so that they are refused by name and not silently left out
IMAGE_SUFFIXES = {".avif", ".bmp", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
IMAGE_SUFFIXES |= HEIC_SUFFIXES
MAX_FILE_BYTES = 1 << 30


def find_images(folder: str | Path, suffixes: set[str] = IMAGE_SUFFIXES) -> list[Path]:
    """List the images in `folder` and below, sorted. Hidden files and folders are passed over."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.suffix.lower() in suffixes)


def read_image(path: str | Path, alpha: bool = False) -> np.ndarray:
    """Return (H, W, 3) uint8 RGB, turned upright by its EXIF tag.

    With `alpha`, return (H, W, 4) RGBA. Photos, which have no alpha channel or have EXIF data, come back opaque.
    """
    data = _read_bytes(Path(path))
    try:
        if alpha:
            stored, kinds, _ = cv2.imdecodeWithMetadata(data, flags=cv2.IMREAD_UNCHANGED)
            # OpenCV keeps alpha only in the mode in which it ignores EXIF.
            if stored is not None and stored.shape[2:] == (4,) and cv2.IMAGE_METADATA_EXIF not in kinds:
                rgba = cv2.cvtColor(stored, cv2.COLOR_BGRA2RGBA)
                return (rgba // 256).astype(np.uint8) if rgba.dtype == np.uint16 else rgba
        rgb = cv2.imdecode(data, cv2.IMREAD_COLOR_RGB)
    except cv2.error:
        rgb = None
    if rgb is None:
        if Path(path).suffix.lower() in HEIC_SUFFIXES or data[4:11].tobytes() == b"ftyphei":
            raise HpeError(f"{path}: HEIC photos cannot be read; convert it to JPEG")
        raise HpeError(f"{path}: not an image, or a damaged or oversized one")
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA) if alpha else rgb


def can_write(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and cv2.haveImageWriter(f"image{path.suffix}")


def write_image(path: str | Path, rgb: np.ndarray) -> None:
    """Write (H, W, 3) RGB or (H, W, 4) RGBA in the format that the suffix names."""
    path = Path(path)
    if not can_write(path):
        raise HpeError(f"{path}: not an image format that can be written; use .jpg or .png")
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGBA2BGRA if rgb.shape[2] == 4 else cv2.COLOR_RGB2BGR)
    done, data = cv2.imencode(path.suffix, bgr)
    if not done:
        raise HpeError(f"{path}: a {rgb.shape[1]}×{rgb.shape[0]} image cannot be written in this format")
    with replacing(path) as partial:
        partial.write_bytes(data.tobytes())


def _read_bytes(path: Path) -> np.ndarray:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise HpeError(f"{path}: image files are limited to {MAX_FILE_BYTES >> 20} MB")
        return np.frombuffer(path.read_bytes(), np.uint8)
    except OSError as error:
        raise HpeError(f"{path}: {error.strerror}") from None
