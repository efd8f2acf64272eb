from dataclasses import replace

import numpy as np
import pytest

from hpe_tf.data import cache
from hpe_tf.data.backgrounds import background_tiles
from hpe_tf.data.cache import load_crops
from hpe_tf.data.faces import Faces
from hpe_tf.errors import HpeError
from hpe_tf.runtime.images import write_image


@pytest.fixture
def faces(tmp_path, monkeypatch):
    """Seven flat images, whose grey level is ten times their number, as is their one landmark's x."""
    monkeypatch.setenv("HPE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "CHUNK", 3)
    for number in range(7):
        write_image(tmp_path / f"{number}.png", np.full((80, 80, 3), 10 * number, np.uint8))
    landmarks = np.array([[[10.0 * number, 40]] for number in range(7)])
    files = np.array([f"{number}.png" for number in range(7)])
    return Faces("manifest", tmp_path, files, np.tile([20.0, 20, 60, 60], (7, 1)), landmarks=landmarks)


def test_crops_are_mapped_once_with_their_labels(faces, monkeypatch):
    load_crops(faces, 12, 3.0)
    monkeypatch.setattr(cache, "read_image", None)
    crops = load_crops(faces, 12, 3.0)
    assert isinstance(crops["image"], np.memmap)
    np.testing.assert_array_equal(crops["image"][3, [0, 6], 6], [[0, 0, 0, 0], [30, 30, 30, 255]])
    np.testing.assert_allclose(crops["landmarks"][:, 0, 0], (10 * np.arange(7) - 40) / 60, atol=1e-6)


def test_a_changed_file_or_label_replaces_the_entry(faces):
    load_crops(faces, 8, 1.0)
    write_image(faces.path(2), np.full((80, 80, 3), 99, np.uint8))
    assert load_crops(faces, 8, 1.0)["image"][2, 4, 4, 0] == 99
    assert load_crops(replace(faces, landmarks=faces.landmarks + 20), 8, 1.0)["landmarks"][0, 0, 1] == 1
    assert len(list(faces.root.glob("cache/**/*.images"))) == 1


@pytest.mark.parametrize("per_process", [100, 2])
def test_unreadable_images_are_named_and_left_out(faces, caplog, monkeypatch, per_process):
    monkeypatch.setattr(cache, "FACES_WORTH_A_PROCESS", per_process)
    faces.path(1).write_bytes(b"junk")
    faces.path(6).unlink()
    crops = load_crops(faces, 8, 1.0)
    assert crops["image"][:, 4, 4, 0].tolist() == [0, 20, 30, 40, 50]
    np.testing.assert_allclose(crops["landmarks"][:, 0, 0] * 20 + 40, [0, 20, 30, 40, 50], atol=1e-4)
    assert "1.png" in caplog.text
    assert "6.png" in caplog.text


def test_nothing_readable_is_an_error(faces):
    with pytest.raises(HpeError, match="no image could be read"):
        load_crops(replace(faces, root=faces.root / "elsewhere"), 8, 1.0)


def test_transparent_pixels_lend_no_colour(faces):
    image = np.zeros((80, 80, 4), np.uint8)
    image[:, :40], image[:, 40:] = (255, 0, 0, 0), (0, 200, 0, 255)
    write_image(faces.path(0), image)
    assert load_crops(faces, 9, 1.0)["image"][0, ..., 0].max() == 0


def test_background_tiles_are_seeded_and_use_the_folder(tmp_path):
    with pytest.raises(HpeError, match="found none"):
        background_tiles(4, 16, tmp_path)
    write_image(tmp_path / "magenta.png", np.full((20, 50, 3), (255, 0, 255), np.uint8))
    tiles = background_tiles(60, 16, tmp_path)
    assert 1 <= (tiles == (255, 0, 255)).all((1, 2, 3)).sum() <= 4
    np.testing.assert_array_equal(tiles, background_tiles(60, 16, tmp_path))
    assert (tiles != background_tiles(60, 16, tmp_path, seed=1)).any()
