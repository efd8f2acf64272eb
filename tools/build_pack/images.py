"""Textures, backgrounds and light maps."""

import base64
import tempfile
from pathlib import Path

import cv2
import numpy as np
import OpenEXR

from hpe_tf.synth.textures import read_rgba

from .parts import Part

WORKING_SIZE = 512
SIZES = {"hair": 512, "cloth": 512, "skin": 512, "brow": 256, "lash": 256, "hat": 256}
SIZES |= {"teeth": 128, "eye": 128, "tongue": 64}
OPAQUE, GREY = ("skin", "cloth", "hat"), ("hair", "hat")
LOGOS = {  # x0, y0, x1, y1 at the working size
    "cloth_female_casualsuit01": [(362, 78, 447, 162)],
    "cloth_female_casualsuit02": [(362, 78, 447, 162)],
    "cloth_male_casualsuit02": [(253, 52, 321, 119)],
    "cloth_male_casualsuit04": [(253, 52, 321, 119)],
    "cloth_male_casualsuit06": [(100, 55, 152, 88), (222, 60, 322, 106)],
}
GREY_CONTRAST = 0.33  # the largest standard deviation of a grey texture, over its mean
LIGHT_MAP_SIZE = (32, 16)


def _resized(image: np.ndarray, size: int) -> np.ndarray:
    return cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA)


def write_texture(folder: Path, name: str, source: Path, part: Part) -> None:
    """Write a texture with its logos painted out, and what its part does not use blanked."""
    kind = name.partition("_")[0]
    image = _resized(cv2.cvtColor(read_rgba(source), cv2.COLOR_RGBA2BGRA), WORKING_SIZE)
    opaque = kind in OPAQUE or image[..., 3].min() > 250
    for x0, y0, x1, y1 in LOGOS.get(name, ()):
        hole = np.zeros(image.shape[:2], np.uint8)
        hole[y0:y1, x0:x1] = 1
        image[..., :3] = cv2.inpaint(image[..., :3].copy(), hole, 5, cv2.INPAINT_TELEA)
    if np.abs(part["uv"] - 0.5).max() < 0.52:  # Otherwise it tiles, and all of it is used.
        _blank_unused(image, part)
    if kind in GREY:
        grey, solid = image[..., :3].mean(2) + 4, image[..., 3] > 128
        mean, spread = grey[solid].mean(), grey[solid].std()
        grey = 128 * (grey / mean) ** min(1, GREY_CONTRAST * mean / spread)
        image[..., :3] = np.where(solid, grey.clip(0, 255), 128)[..., None]
    image = _resized(image, SIZES[kind])
    if opaque:
        cv2.imwrite(folder / f"{name}.jpg", image[..., :3], [cv2.IMWRITE_JPEG_QUALITY, 93])
    else:
        cv2.imwrite(folder / f"{name}.png", image)


def _blank_unused(image: np.ndarray, part: Part) -> None:
    used = np.zeros(image.shape[:2], np.uint8)
    for triangle in ((part["uv"] * [1, -1] + [0, 1]) * WORKING_SIZE).astype(np.int32)[part["tri"]]:
        cv2.fillConvexPoly(used, triangle, (1,))
    image[cv2.dilate(used, np.ones((7, 7), np.uint8)) == 0] = *np.median(image[used > 0, :3], 0), 0


def write_lips(folder: Path, source: Path) -> None:
    cv2.imwrite(folder / "lips.jpg", _resized(cv2.cvtColor(read_rgba(source), cv2.COLOR_RGBA2GRAY), WORKING_SIZE))


def write_environment(folder: Path, source: Path) -> np.ndarray:
    """Write an HDRI, which comes as a data URL in a script, as a background. Return its small light map."""
    with tempfile.TemporaryDirectory() as scratch:
        exr = Path(scratch, "environment.exr")
        exr.write_bytes(base64.b64decode(source.read_text().partition("base64,")[2].partition("'")[0]))
        pixels = next(iter(OpenEXR.File(str(exr)).channels().values())).pixels
    radiance = np.nan_to_num(pixels[..., :3].astype(np.float32)).clip(0, 6e4)
    filled = np.where(radiance.min(2, keepdims=True) <= 1e-4, cv2.blur(radiance, (5, 5)), radiance)
    exposed = filled / np.median(filled) * 0.3
    background = (255 * (exposed / (1 + exposed)) ** 0.4545)[..., ::-1].astype(np.uint8)
    cv2.imwrite(folder / f"bg_{source.name.partition('.')[0]}.jpg", background, [cv2.IMWRITE_JPEG_QUALITY, 88])
    return cv2.resize(radiance, LIGHT_MAP_SIZE, interpolation=cv2.INTER_AREA)
