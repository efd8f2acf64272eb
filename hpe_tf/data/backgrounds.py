"""Face-free tiles to put behind rendered heads."""

from pathlib import Path

import cv2
import numpy as np

from hpe_tf.errors import HpeError
from hpe_tf.runtime.images import find_images, read_image

PANORAMAS = Path(__file__).parents[1] / "synth" / "assets" / "tex"
CLUTTER_SHARE = 0.15
SMALLEST_CUT = 32  # px


def background_tiles(count: int, size: int, folder: Path | None = None, seed: int = 0) -> np.ndarray:
    """Return (count, size, size, 3) uint8 RGB: cuts from the bundled panoramas and `folder`, and random clutter."""
    paths = sorted(PANORAMAS.glob("bg_*"))
    if folder is not None:
        own = find_images(folder)
        if not own:
            raise HpeError(f"{folder}: expected background pictures, found none")
        paths += own
    random = np.random.default_rng(seed)
    tiles = np.empty((count, size, size, 3), np.uint8)
    clutter, cuts = np.split(random.permutation(count), [round(count * CLUTTER_SHARE)])
    for row in clutter:
        tiles[row] = _clutter(size, random)
    for index, rows in zip(random.permutation(len(paths)), np.array_split(cuts, len(paths)), strict=True):
        if len(rows):
            picture = read_image(paths[index])
            for row in rows:
                tiles[row] = _cut(picture, size, random)
    return tiles


def _cut(picture: np.ndarray, size: int, random: np.random.Generator) -> np.ndarray:
    """A square of any scale, in any of its eight orientations."""
    shorter = min(picture.shape[:2])
    side = int(np.exp(random.uniform(np.log(min(shorter, max(SMALLEST_CUT, shorter / 12))), np.log(shorter))))
    top, left = random.integers(np.subtract(picture.shape[:2], side - 1))
    method = cv2.INTER_AREA if side > 2 * size else cv2.INTER_LINEAR
    tile = cv2.resize(picture[top : top + side, left : left + side], (size, size), interpolation=method)
    return np.rot90(tile[:, :: random.choice([-1, 1])], random.choice([0, 0, 0, 1, 2, 3]))


def _clutter(size: int, random: np.random.Generator) -> np.ndarray:
    """A plain wall, or up to forty overlapping ellipses and strokes."""
    count = int(40 * random.random() ** 2)
    colours = random.uniform(0, 255, (count + 1, 1)) + random.normal(0, random.uniform(5, 60), (count + 1, 3))
    wall, *colours = colours.clip(0, 255).tolist()
    tile = np.full((size, size, 3), wall, np.uint8)
    for colour in colours:
        start, end = random.integers(0, size, (2, 2)).tolist()
        axes = (1 + size / 2 * random.random(2) ** 3).astype(int).tolist()
        if random.random() < 0.6:
            cv2.ellipse(tile, start, axes, random.uniform(0, 180), 0, 360, colour, cv2.FILLED, cv2.LINE_AA)
        else:
            cv2.line(tile, start, end, colour, 1 + axes[0] // 3, cv2.LINE_AA)
    return cv2.GaussianBlur(tile, (0, 0), random.uniform(0.2, size / 40))
