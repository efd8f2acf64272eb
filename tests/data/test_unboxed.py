"""Rows without a box, on a portrait whose face was boxed by hand."""

import cv2
import numpy as np
import pytest
from matplotlib.cbook import get_sample_data

from hpe_tf.data import unboxed
from hpe_tf.data.readers import read_all_faces, read_faces
from hpe_tf.evaluation.scoring import evaluate
from hpe_tf.runtime.images import read_image, write_image

BOX = np.array([175, 160, 355, 335]) / 2


@pytest.fixture
def manifest(tmp_path):
    portrait = cv2.resize(read_image(get_sample_data("grace_hopper.jpg", asfileobj=False)), None, fx=0.5, fy=0.5)
    photo = np.pad(portrait, ((0, 0), (0, 400), (0, 0)))
    photo[:150, -128:] = portrait[::2, ::2]  # a smaller face
    for name, image in {"photo": photo, "chip": portrait[65:181, 74:190], "wall": 0 * photo}.items():
        write_image(tmp_path / f"{name}.png", image)

    def write(*names):
        (tmp_path / "faces.csv").write_text("path,yaw,pitch,roll\n" + "".join(f"{n}.png,0,-4,-3\n" for n in names))
        return tmp_path / "faces.csv"

    return write


@pytest.mark.parametrize("detect", [False, True])
def test_a_photo_is_scored_on_its_largest_face(manifest, detect):
    result = evaluate(manifest("photo", "wall"), detect=detect)
    assert (result.count, result.missed) == (1, 1) and result.mae < 4
    assert result.description.endswith("detected boxes" if detect else "largest face that hpe_tf's detector finds")


def test_chips_stay_chips_beside_a_photo(manifest):
    path = manifest("chip", "photo")
    for boxes in read_faces(path).boxes, read_faces(path.parent).boxes:
        assert np.isnan(boxes[0]).all()
        np.testing.assert_allclose(boxes[1], BOX, atol=10)
    assert evaluate(path).description.endswith("finds (1), images taken as tight chips (1)")


def test_a_sample_decides_whether_many_images_are_searched(manifest, monkeypatch):
    monkeypatch.setattr(unboxed, "SAMPLE", 2)
    assert np.isfinite(read_all_faces(manifest("photo", "chip", "photo")).boxes).all()
    chips = manifest("chip", "photo", "chip")
    assert np.isnan(read_faces(chips).boxes).all()
    assert evaluate(chips, detect=True).missed == 0


def test_a_table_answers_where_the_detector_fails_and_an_empty_row_is_a_miss(manifest, tmp_path):
    (tmp_path / "answers.csv").write_text("path,yaw,pitch,roll\nphoto.png,,,\nwall.png,9,-4,-3\n")
    result = evaluate(manifest("photo", "wall"), tmp_path / "answers.csv", "Manifest")
    assert (result.count, result.missed, result.yaw) == (1, 1, pytest.approx(9, abs=1e-3))
