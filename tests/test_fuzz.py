"""Damaged files give sound values or one line of HpeError. HPE_FUZZ sets the number of tries for each file."""

import io
import os
import random

import numpy as np
import pytest
from PIL import Image

from hpe_tf import HpeError
from hpe_tf.data.manifest import read_manifest
from hpe_tf.data.renders import LABEL_TYPE, read_renders
from hpe_tf.runtime.batch.box_table import read_boxes
from hpe_tf.runtime.images import read_image

TRIES = int(os.environ.get("HPE_FUZZ", "150"))
HEADER = 400
TOKENS = [*(bytes([byte]) for byte in b",;\t\"'\n\r\0.-/\\( "), b"e99", b"9" * 400, b"a" * 5000, b"nan", b"(rad)"]
TOKENS += [b"\xff\xff\xff\x7f", b"\0\0\0\0", "°".encode(), "²".encode(), "\u2028".encode()]


def mutated(content, draw):
    content = bytearray(content)
    for _ in range(draw.choice([1, 1, 2, 4])):
        start = draw.randrange(min(len(content), HEADER) + 1)
        new = draw.choice([draw.choice(TOKENS), draw.randbytes(1), b""])
        content[start : start + draw.choice([0, len(new), len(new), draw.randrange(12)])] = new
    return content


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


def photo(kind):
    return saved(lambda file: Image.radial_gradient("L").resize((24, 16)).convert("RGB").save(file, kind))


def manifest(path):
    faces = read_manifest(path)
    assert not np.isinf(faces.boxes).any() and (faces.rotations is None or np.isfinite(faces.rotations).all())


def boxes(path):
    for frames in read_boxes(path, [path.with_name("a.jpg"), path.with_name("v.mp4")]).values():
        assert all(np.isfinite(found).all() and (found[:, 2:] > found[:, :2]).all() for found in frames.values())


def image(path):
    rgba = read_image(path, alpha=True)
    assert rgba.dtype == np.uint8 and rgba.shape[2] == 4


def renders(path):
    faces = read_renders(path.parent)
    assert str(faces.path(0)) and faces.landmarks.shape[1:] == (68, 2) and np.isfinite(faces.rotations).all()


FILES = {
    "faces.csv": (b'path,yaw,pitch,roll,x0,y0,x1,y1\na.jpg,10.5,-20,3,1,2,30,40\n"a.jpg",1,2,3,,,,\n', manifest),
    "sheet.csv": (b"Title\r\nFile;Yaw (deg);pitch;roll\r\na.jpg;1,5;2;3\r\n", manifest),
    "boxes.csv": (b"path,frame,x0,y0,x1,y1\na.jpg,0,1,2,30,40\nC:\\in\\v.mp4,3,1.5,2,30,40\n", boxes),
    "labels.npy": (saved(lambda file: np.save(file, np.ones(2, LABEL_TYPE))), renders),
    "renders.json": (b'{"format_version": 1, "count": 2, "seed": 0, "size": 176, "views": 4}', renders),
    **{f"a.{kind}": (photo(kind), image) for kind in ("jpeg", "png", "tiff", "webp", "avif", "bmp", "ppm")},
}


@pytest.mark.filterwarnings("ignore:Reading `.npy`", "ignore:.*invalid escape sequence")
@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_read_or_refused(tmp_path, name):
    for other, (content, _) in FILES.items():
        (tmp_path / other).write_bytes(content)
    (tmp_path / "a.jpg").touch()
    (content, read), draw = FILES[name], random.Random(0)
    read(tmp_path / name)
    for _ in range(TRIES):
        (tmp_path / name).write_bytes(mutated(content, draw))
        try:
            read(tmp_path / name)
        except HpeError as error:
            assert "\n" not in str(error)
