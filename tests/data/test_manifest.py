import tracemalloc

import numpy as np
import pytest

from hpe_tf import HpeError
from hpe_tf.data.manifest import read_manifest


def read(folder, text):
    (folder / "a.jpg").touch()
    (folder / "faces.csv").write_text(text, "utf-8")
    return read_manifest(folder / "faces.csv")


@pytest.mark.parametrize("angles", ["0.5,-1.2,0", "5.9,0.2,6.1"])
def test_angles_like_radians_get_a_message_and_leave_the_faces_unlabelled(tmp_path, caplog, angles):
    faces = read(tmp_path, f"path,yaw,pitch,roll\na.jpg,{angles}\n")
    assert len(faces) == 1 and faces.rotations is None and "look like radians" in caplog.text


@pytest.mark.parametrize(
    ("text", "degrees"),
    [
        ("path,yaw_rad,pitch_rad,roll_rad\na.jpg,0.5235988,-1.5707963,0", [30, -90, 0]),
        ("path,Yaw (deg),pitch,roll\na.jpg,0.5,-1.2,0", [0.5, -1.2, 0]),
        ("path,yaw,pitch,roll\na.jpg,1,2,-3", [1, 2, -3]),
    ],
)
def test_a_named_unit_or_whole_numbers_leave_no_doubt(tmp_path, text, degrees):
    np.testing.assert_allclose(read(tmp_path, text).angles, [degrees], atol=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [("path,yaw (rad),pitch (deg),roll\na.jpg,1,2,3", "same unit"), (f"path\n{'a' * 300}.jpg", "is missing")],
    ids=["units", "long name"],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(HpeError, match=message):
        read(tmp_path, text)


def test_reading_takes_a_few_hundred_bytes_a_row(tmp_path):
    text, rows = "path,yaw,pitch,roll,x0,y0,x1,y1\n", 10_000
    text += "a.jpg,10.25,-20.5,3.75,100.5,120.5,200.5,230.5\n" * rows
    tracemalloc.start()
    try:
        assert len(read(tmp_path, text)) == rows and tracemalloc.get_traced_memory()[1] < 500 * rows
    finally:
        tracemalloc.stop()


def test_an_accent_finds_its_file_in_either_spelling(tmp_path):
    (tmp_path / "e\u0301.jpg").touch()
    assert read(tmp_path, "path\n\u00e9.jpg").path(0).is_file()
