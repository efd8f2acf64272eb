"""A toy world with exact answers: a face is a square of one colour, and its colour says its pose."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hpe_tf import Estimator
from hpe_tf.runtime.info import ModelInfo
from hpe_tf.runtime.model_file import Model

# Red is the pose's index, and full blue marks a face.
ANGLES = {10: (30, 10, -5), 120: (-40, -20, 15), 240: (0, 25, 0)}


def scipy_rotation(yaw, pitch, roll):
    return Rotation.from_euler("XYZ", [-pitch, yaw, roll], degrees=True).as_matrix()


def squares(rgb):
    """Yield the name, box and filled share of each toy face."""
    for name in ANGLES:
        mask = (rgb[..., 0] == name) & (rgb[..., 2] == 255)
        if mask.any():
            (rows,), (columns,) = np.nonzero(mask.any(1)), np.nonzero(mask.any(0))
            box = np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1], float)
            yield name, box, mask.sum() / max(box[2:] - box[:2]) ** 2


class ToyModel(Model):
    path = Path("toy")

    def __init__(self, output):
        self.info, self.passes = ModelInfo(input_size=96, crop_margin=1.3, output=output), 0

    def __call__(self, images):
        self.passes += len(images)
        return np.array([self.answer(image) for image in images], np.float32)

    def answer(self, image):
        def area(face):
            return (face[1][2:] - face[1][:2]).prod()

        name, box, filled = max(squares(image), key=area, default=(10, np.array([11, 11, 85, 85]), 0))
        if self.info.output == "angles":
            return ANGLES[name]
        six_d = 3 * scipy_rotation(*ANGLES[name]).T[:2].ravel()
        if self.info.output == "rotation":
            return six_d
        return [*six_d, *np.linspace(box[:2], box[2:], 68).ravel() / 48 - 1, 9 if filled > 0.55 else -5]


class ToyDetector:
    """Its boxes are loose, and it also reports the `extra` ones."""

    def __init__(self):
        self.calls, self.extra = 0, []

    def detect(self, rgb, min_face=None):
        self.calls += 1
        loose = [box + np.array([-0.1, -0.3, 0.2, 0]) * (box[3] - box[1]) for _, box, _ in squares(rgb)]
        boxes = np.array(loose + self.extra, np.float32).reshape(-1, 4)
        return boxes, np.full(len(boxes), 0.8, np.float32)


class Toy:
    angles, rotation = ANGLES, staticmethod(scipy_rotation)

    @staticmethod
    def estimator(output="face", **options):
        return Estimator(ToyModel(output), detector=ToyDetector(), **options)

    @staticmethod
    def scene(*faces, background=90):
        """Paint faces, given as name, left, top and side, back to front."""
        rgb = np.full((180, 320, 3), background, np.uint8)
        for name, left, top, side in faces:
            rgb[top : top + side, max(left, 0) : max(left + side, 0)] = name, 0, 255
        return rgb


@pytest.fixture
def toy():
    return Toy
