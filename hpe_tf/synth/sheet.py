"""A contact sheet, to check renders and their labels by eye."""

from pathlib import Path

import cv2
import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.runtime.drawing import NOSE_TIP, SUBPIXEL_BITS, subpixels
from hpe_tf.synth.pack import ASSETS
from hpe_tf.synth.textures import read_rgba

COLUMNS, ROWS = 10, 7
AXIS_COLOURS = ((255, 0, 0), (0, 255, 0), (0, 80, 255))


def write_sheet(faces: Faces, path: Path) -> None:
    """Show renders from all over the set on backgrounds. The last row has boxes, landmarks and axes."""
    rng = np.random.default_rng(0)
    backgrounds = [read_rgba(file) for file in sorted((ASSETS / "tex").glob("bg_*"))]
    shown = np.linspace(0, len(faces) - 1, min(len(faces), COLUMNS * ROWS)).astype(int)
    tiles = [_on_background(read_rgba(faces.path(i)), backgrounds[i % len(backgrounds)], rng) for i in shown]
    last_row = (len(shown) - 1) // COLUMNS * COLUMNS
    for tile, index in zip(tiles[last_row:], shown[last_row:], strict=True):
        _draw_labels(tile, faces, index)
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % COLUMNS)
    sheet = np.vstack([np.hstack(tiles[start : start + COLUMNS]) for start in range(0, len(tiles), COLUMNS)])
    path.write_bytes(cv2.imencode(".jpg", sheet[..., ::-1])[1].tobytes())


def _on_background(image: np.ndarray, panorama: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    side = len(panorama) // 2
    left = rng.integers(panorama.shape[1] - side)
    behind = cv2.resize(panorama[side // 2 :][:side, left : left + side, :3], image.shape[:2])
    alpha = image[..., 3:] / 255
    return (image[..., :3] * alpha + behind * (1 - alpha)).astype(np.uint8)


def _draw_labels(tile: np.ndarray, faces: Faces, index: int) -> None:
    assert faces.landmarks is not None and faces.rotations is not None

    def fixed(point: np.ndarray) -> list[int]:
        return subpixels(point).tolist()

    box, nose = faces.boxes[index], faces.landmarks[index, NOSE_TIP]
    cv2.rectangle(tile, fixed(box[:2]), fixed(box[2:]), (255, 255, 0), shift=SUBPIXEL_BITS)
    columns, rows = faces.landmarks[index].astype(int).T
    tile[rows, columns] = 0, 255, 0
    axes = faces.rotations[index, :2] * [1, 1, -1] * len(tile) / 4  # The third points where the nose does.
    for axis, colour in zip(axes.T, AXIS_COLOURS, strict=True):
        cv2.line(tile, fixed(nose), fixed(nose + axis), colour, 1, cv2.LINE_AA, SUBPIXEL_BITS)
