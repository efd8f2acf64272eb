import cv2
import numpy as np
import pytest

from hpe_tf.data.photos import read_photo
from hpe_tf.data.renders import bundled_renders


@pytest.fixture(scope="session")
def heads():
    """Clear renders as (176, 176, 3) photos, with their boxes and rotations."""
    faces = bundled_renders()
    faces = faces.subset(np.flatnonzero((faces.visible > 0.8) & (faces.rotations[:, 2, 2] > 0.5))[:240])
    return [read_photo(faces, row) for row in range(len(faces))], faces.boxes, faces.rotations


@pytest.fixture
def save():
    def write(folder, images):
        folder.mkdir(exist_ok=True)
        for number, rgb in enumerate(images):
            cv2.imwrite(str(folder / f"{number:03}.bmp"), rgb[..., ::-1])
        return folder

    return write
