import numpy as np
import pytest

from hpe_tf.geometry.boxes import box_around, overlap
from hpe_tf.geometry.crop import crop, from_crop, to_crop


@pytest.mark.parametrize("seed", range(20))
def test_a_spot_lands_where_its_coordinates_do(seed):
    random = np.random.default_rng(seed)
    side = np.exp(random.uniform(np.log(20), np.log(400)))
    corner = random.uniform(0, 100, 2)
    box = np.concatenate([corner, corner + side * random.permutation([1, 0.7])])
    spot = box[:2] + (box[2:] - box[:2]) * random.uniform(0.3, 0.7, 2)
    y, x = np.mgrid[:500, :500] + 0.5
    image = 255 * np.exp(-((x - spot[0]) ** 2 + (y - spot[1]) ** 2) / (side / 12) ** 2)
    cut = crop(np.dstack([image] * 3).round().astype(np.uint8), box, 48, 1.3)[..., 0]
    places = (np.arange(48) + 0.5) / 24 - 1
    found = np.array([[cut.sum(0) @ places, cut.sum(1) @ places]]) / cut.sum()
    np.testing.assert_allclose(found, to_crop(spot[None], box, 1.3), atol=0.1 / 24)
    np.testing.assert_allclose(from_crop(found, box, 1.3), spot[None], atol=side / 200)


def test_a_whole_pixel_box_copies_pixels_and_pads_with_black():
    image = np.random.default_rng(0).integers(1, 256, (20, 20, 3), np.uint8)
    cut = crop(image, np.array([-4, 6, 12, 22]), 16, 1.0)
    np.testing.assert_array_equal(cut, np.pad(image[6:, :12], [(0, 2), (4, 0), (0, 0)]))


@pytest.mark.parametrize("side", [100, 150, 330])
def test_fine_detail_is_averaged_and_does_not_alias(side):
    noise = np.random.default_rng(0).integers(0, 256, (400, 400, 3), np.uint8)
    assert crop(noise, np.array([10, 10, 10 + side, 10 + side]), 48, 1.0).std() < noise.std() * 1.5 * 48 / side


def test_boxes():
    np.testing.assert_array_equal(box_around(np.array([[3, 9], [1, 4], [7, 5]])), [1, 4, 7, 9])
    others = np.array([[0, 0, 2, 2], [1, 0, 3, 2], [5, 5, 6, 6]])
    np.testing.assert_allclose(overlap(others[:1], others), [[1, 1 / 3, 0]])
