"""Finding, reading and writing still images. Arrays are uint8 RGB throughout."""

import io
import os
import re
from pathlib import Path

import cv2
import imagesize
import numpy as np

from hpe_tf.errors import HpeError
from hpe_tf.files import replacing
from hpe_tf.limits import MAX_PHOTO_BYTES, MAX_PHOTO_PIXELS, MAX_SIDE

HEIC_SUFFIXES = {".heic", ".heif", ".hif"}  # found, so that they are refused by name and not silently left out
WRITTEN_SUFFIXES = {".avif", ".bmp", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff", ".webp"}
IMAGE_SUFFIXES = WRITTEN_SUFFIXES | HEIC_SUFFIXES | {".jfif", ".pgm", ".pnm"}
HIDDEN_PREFIXES = (".", "@eaDir", "__MACOSX", "$RECYCLE.BIN")  # what macOS, Synology and Windows leave among photos
SENSOR_BITS = (8, 10, 12, 14, 16)


def find_images(folder: str | Path, suffixes: set[str] = IMAGE_SUFFIXES) -> list[Path]:
    """List the images in `folder` and below, sorted. Hidden files and folders are passed over."""

    def refuse(error: OSError) -> None:
        raise HpeError(f"{error.filename}: {error.strerror}")

    found = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(HIDDEN_PREFIXES)]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted((path for path in found if path.suffix.lower() in suffixes), key=lambda path: path.parts)


def check_size(name: object, width: int, height: int, limit: int = MAX_PHOTO_PIXELS) -> None:
    if width * height > limit or max(width, height) > MAX_SIDE:
        limits = f"{limit // 1_000_000} megapixels and {MAX_SIDE} pixels a side"
        raise HpeError(f"{name} is {width}×{height}, and its size is limited to {limits}")


def read_image(path: str | Path, alpha: bool = False) -> np.ndarray:
    """Return (H, W, 3) uint8 RGB, turned upright by its EXIF tag.

    With `alpha`, return (H, W, 4) RGBA. Photos, which have no alpha channel or have EXIF data, come back opaque.
    """
    data = _read_bytes(Path(path))
    check_size(path, *imagesize.get(io.BytesIO(data), exif_rotation=False))  # before any memory is spent on pixels
    try:
        pixels = _decode(data, alpha)
    except MemoryError:
        raise HpeError(f"{path}: there is not enough memory to decode it") from None
    if pixels is None:
        if Path(path).suffix.lower() in HEIC_SUFFIXES or data[4:11] == b"ftyphei":
            raise HpeError(f"{path}: HEIC photos cannot be read; convert it to JPEG")
        tiff = ", or a rare kind of TIFF (32-bit, 16-bit CMYK, Zstandard)" if data.startswith((b"II", b"MM")) else ""
        raise HpeError(f"{path}: not an image, or a damaged one{tiff}")
    pixels = eight_bits(path, pixels)
    if _is_avif(data):
        pixels = _upright_avif(pixels, data)
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA) if alpha and pixels.shape[2] == 3 else pixels


def can_write(path: Path) -> bool:
    return path.suffix.lower() in WRITTEN_SUFFIXES and cv2.haveImageWriter(f"image{path.suffix}")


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


def _read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_PHOTO_BYTES:
            raise HpeError(f"{path}: image files are limited to {MAX_PHOTO_BYTES >> 20} MB")
        return path.read_bytes()
    except OSError as error:
        raise HpeError(f"{path}: {error.strerror}") from None


def _decode(data: bytes, alpha: bool) -> np.ndarray | None:
    encoded, as_stored = np.frombuffer(data, np.uint8), cv2.IMREAD_IGNORE_ORIENTATION if _is_avif(data) else 0
    try:
        if alpha:
            stored, kinds, _ = cv2.imdecodeWithMetadata(encoded, flags=cv2.IMREAD_UNCHANGED)
            # OpenCV keeps alpha only in the mode in which it ignores EXIF.
            if stored is not None and stored.shape[2:] == (4,) and cv2.IMAGE_METADATA_EXIF not in kinds:
                return cv2.cvtColor(stored, cv2.COLOR_BGRA2RGBA)
        return cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH | as_stored)
    except cv2.error as error:
        if getattr(error, "code", None) == cv2.Error.StsNoMem:
            raise MemoryError from None
        return None


def eight_bits(path: str | Path, pixels: np.ndarray) -> np.ndarray:
    """Keep the top 8 of the bits in use. Infrared and industrial cameras put 10 or 12 in a 16-bit file."""
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype != np.uint16:
        raise HpeError(f"{path}: {pixels.dtype} pixels have no agreed range; save it with 8 or 16 bits")
    used = int(pixels.max()).bit_length()
    pixels >>= next(bits for bits in SENSOR_BITS if bits >= used) - 8
    return pixels.astype(np.uint8)


def _is_avif(data: bytes) -> bool:
    return data[4:11] == b"ftypavi"


def _upright_avif(pixels: np.ndarray, data: bytes) -> np.ndarray:
    """Apply the boxes that say how to turn and mirror it, which OpenCV passes over. They overrule any EXIF tag."""
    boxes = {name: value[0] for name, value in re.findall(rb"(?s)\0\0\0\x09(irot|imir)(.)", data.partition(b"mdat")[0])}
    pixels = np.rot90(pixels, boxes.get(b"irot", 0))
    return np.ascontiguousarray(np.flip(pixels, boxes[b"imir"] & 1) if b"imir" in boxes else pixels)
