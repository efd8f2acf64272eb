import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from hpe_tf import HpeError
from hpe_tf.runtime.images import find_images, read_image, write_image

ROWS, COLUMNS = np.mgrid[:48, :64]
RGB = np.dstack([4 * ROWS, 3 * COLUMNS, 200 - ROWS - COLUMNS]).astype(np.uint8)


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.JPG", "RGB"), ("a.jpg", "CMYK"), ("a.tif", "CMYK"), ("é, 顔.png", "RGBA"), ("a.webp", "RGB"), ("a.png", "L")],
)
def test_formats_and_modes_read_as_rgb(tmp_path, name, mode):
    image = Image.fromarray(RGB).convert(mode)
    image.save(tmp_path / name)
    assert np.abs(read_image(tmp_path / name) - np.array(image.convert("RGB"), int)).mean() < 3


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
@pytest.mark.parametrize("name", ["a.png", "a.tiff", "a.pgm"])
def test_sixteen_bit_files_read_as_eight_however_many_bits_are_used(tmp_path, name, bits):
    Image.fromarray(RGB[..., 0].astype(np.uint16) << (bits - 8)).save(tmp_path / name)
    np.testing.assert_array_equal(read_image(tmp_path / name), RGB[..., [0, 0, 0]])


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif", "a.avif"])
def test_photos_come_upright(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(RGB).save(tmp_path / name, exif=exif, speed=10)
    upright = np.array(ImageOps.exif_transpose(Image.open(tmp_path / name)), int)
    for alpha in (False, True):
        assert np.abs(read_image(tmp_path / name, alpha)[..., :3] - upright).mean() < 3


def test_a_name_of_the_greatest_length_can_be_written(tmp_path):
    write_image(path := tmp_path / f"{'a' * 251}.png", RGB)
    assert list(tmp_path.iterdir()) == [path]


def test_alpha_is_written_and_read(tmp_path):
    rgba = np.dstack([RGB, RGB[..., 1]])
    write_image(tmp_path / "a.png", rgba)
    np.testing.assert_array_equal(Image.open(tmp_path / "a.png"), rgba)
    np.testing.assert_array_equal(read_image(tmp_path / "a.png", alpha=True), rgba)


def test_bad_files_are_named(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "cut.jpg")
    cut = (tmp_path / "cut.jpg").read_bytes()[:-200]
    for name, content, message in (
        ("cut.jpg", cut, "cut.jpg: .*damaged"),
        ("depth.tif", cv2.imencode(".tif", RGB.astype(np.float32))[1].tobytes(), "depth.tif: .*(float32|32-bit)"),
        ("huge.pgm", b"P5 20000 15000 255\n", "huge.pgm is 20000×15000, .* 256 megapixels"),
        ("empty.png", b"", "empty.png: not an image"),
        ("phone.jpg", b"\0\0\0\x18ftypheic" + bytes(40), "phone.jpg: HEIC"),
    ):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(HpeError, match=message):
            read_image(tmp_path / name)


def test_folders_are_searched_in_order_without_hidden_files(tmp_path):
    for name in ("b.JPG", "a/c.png", "._b.JPG", ".thumbnails/d.jpg", "notes.txt", "@eaDir/b.JPG/thumb.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert find_images(tmp_path) == [tmp_path / "a/c.png", tmp_path / "b.JPG"]
