"""A chart of angles over time, drawn with OpenCV so that the base install can make it."""

import math
from array import array
from collections import defaultdict

import cv2
import numpy as np

from hpe_tf.geometry.euler import ANGLE_NAMES
from hpe_tf.runtime.drawing import SHADE, SUBPIXEL_BITS, subpixels, write_text
from hpe_tf.runtime.poses import Poses

WIDTH, PANEL_HEIGHT, LEFT, RIGHT, GAP, TEXT_SIZE = 1200, 220, 60, 30, 50, 14
GRID = (225, 225, 225)
COLOURS = ((0, 114, 178), (213, 94, 0), (0, 158, 115), (204, 121, 167), (230, 159, 0), (86, 180, 233))  # Okabe and Ito


class AnglePlot:
    """Collects one video's poses, at 20 bytes a face and frame."""

    def __init__(self) -> None:
        self._rows: defaultdict[int, array[float]] = defaultdict(lambda: array("f"))
        self._end = 0.0

    def add(self, frame: int, seconds: float, poses: Poses) -> None:
        self._end = seconds
        for id, angles in zip(poses.ids.tolist(), poses.angles.tolist(), strict=True):
            self._rows[id].extend((frame, seconds, *angles))

    def render(self) -> np.ndarray:
        """Return an RGB image with a panel for each angle and a line for each id, broken where its face was hidden."""
        canvas = np.full((3 * (PANEL_HEIGHT + GAP) + GAP, WIDTH, 3), 255, np.uint8)
        tracks = {id: np.asarray(rows).reshape(-1, 5) for id, rows in self._rows.items()}
        for panel, name in enumerate(ANGLE_NAMES):
            limit = 10 * math.ceil(max([1, *(np.abs(rows[:, 2 + panel]).max() for rows in tracks.values())]) / 10)
            top = GAP + panel * (PANEL_HEIGHT + GAP)
            origin = np.array([LEFT, top + PANEL_HEIGHT / 2])
            scale = np.array([(WIDTH - LEFT - RIGHT) / (self._end or 1), -PANEL_HEIGHT / 2 / limit])
            write_text(canvas, name, LEFT / 2, top - GAP / 2, TEXT_SIZE + 2, SHADE)
            self._draw_grid(canvas, origin, scale, limit)
            for id, rows in tracks.items():
                points, colour = origin + rows[:, [1, 2 + panel]] * scale, COLOURS[id % len(COLOURS)]
                lines = np.split(subpixels(points), np.flatnonzero(np.diff(rows[:, 0]) > 1) + 1)
                cv2.polylines(canvas, lines, False, colour, 1, cv2.LINE_AA, SUBPIXEL_BITS)
                write_text(canvas, f"#{id}", points[0, 0] + TEXT_SIZE, points[0, 1] - TEXT_SIZE, TEXT_SIZE, colour)
        return canvas

    def _draw_grid(self, canvas: np.ndarray, origin: np.ndarray, scale: np.ndarray, limit: int) -> None:
        top, bottom = round(origin[1] - PANEL_HEIGHT / 2), round(origin[1] + PANEL_HEIGHT / 2)
        for degrees in np.linspace(-limit, limit, 5):
            y = round(origin[1] + degrees * scale[1])
            cv2.line(canvas, (LEFT, y), (WIDTH - RIGHT, y), GRID)
            write_text(canvas, f"{degrees:g}°", LEFT / 2, y, TEXT_SIZE, SHADE)
        end = self._end or 1
        step = next(
            step for digit in (1, 2, 5, 10) if end / (step := digit * 10 ** math.floor(math.log10(end) - 1)) <= 12
        )
        for seconds in np.arange(0, end + step / 1000, step):
            x = round(origin[0] + seconds * scale[0])
            cv2.line(canvas, (x, top), (x, bottom), GRID)
            write_text(canvas, f"{seconds:g} s", x, bottom + TEXT_SIZE, TEXT_SIZE, SHADE)
