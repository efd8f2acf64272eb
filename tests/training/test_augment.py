import msgspec
import numpy as np
import pytest
from keras import ops
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

from hpe_tf.geometry.euler import matrix_to_euler, wrap
from hpe_tf.training.augment import augment
from hpe_tf.training.photometry import LUMA
from hpe_tf.training.randomness import Random
from hpe_tf.training.settings import Augmentation
from hpe_tf.training.views import View

COUNT, SIZE = 64, 48
NOTHING = Augmentation(colour=0, blur=0, scale=0, translation=0, rotation=0, flip=0)
PLACES = (np.arange(SIZE) + 0.5) / SIZE * 2 - 1
TEXTURE = np.random.default_rng(0).integers(90, 150, (COUNT, SIZE, SIZE, 3))


def run(rgb, roll=0.0, alpha=255, **settings):
    crops = np.concatenate([rgb, np.full_like(rgb[..., :1], alpha)], -1).astype(np.uint8)
    around = View.upright(ops.zeros((COUNT, 2)), ops.ones(COUNT))
    tiles, settings = (
        np.full((COUNT, SIZE, SIZE, 3), 7 * (alpha == 0), np.uint8),
        msgspec.structs.replace(NOTHING, **settings),
    )
    pixels, view, present = augment(crops, tiles, around, ops.ones(COUNT) * roll, Random.at(0), settings, SIZE)
    return np.array(pixels), view, np.array(present)


def test_augmented_pixels_and_labels_agree():
    """A head of three spots in three colours: the nose, the chin and the brow, which a flip leaves in their colours."""
    rotations = Rotation.random(COUNT, rng=0).as_matrix().astype(np.float32)
    head = np.array([[0, 0, -0.4], [0, 0.35, 0], [0, -0.3, -0.2]], np.float32)
    spots = (head @ rotations.transpose(0, 2, 1))[..., :2]
    x, y = spots[:, None, None, :, 0], spots[:, None, None, :, 1]
    picture = 255 * np.exp(-((PLACES[:, None] - x) ** 2 + (PLACES[:, None, None] - y) ** 2) / 0.01)
    pixels, view, _ = run(picture.round(), scale=0.1, translation=0.1, rotation=20, flip=0.5)
    found = np.stack([np.einsum(f"nyxc,{axis}->nc", pixels, PLACES) / pixels.sum((1, 2)) for axis in "xy"], -1)
    np.testing.assert_allclose(found, view.points_to_view(spots), atol=0.005)

    turned = np.array(view.rotation_to_view(rotations))
    projected = (head @ turned.transpose(0, 2, 1))[..., :2] / np.array(view.reach)[:, None, None]
    np.testing.assert_allclose(found - found[:, :1], projected - projected[:, :1], atol=0.01)
    np.testing.assert_allclose(np.linalg.det(turned), 1, atol=1e-5)
    np.testing.assert_allclose(view.rotation_to_crop(turned), rotations, atol=1e-5)
    angles = view.angles_to_view(matrix_to_euler(rotations, "biwi+"))
    np.testing.assert_allclose(wrap(np.array(angles) - matrix_to_euler(turned, "biwi+")), 0, atol=0.01)

    assert 20 < np.sum(view.flip) < 44
    for values, limit in (view.angle, 20), (view.reach - 1, 0.1), (view.centre, 0.2):
        assert -limit <= np.min(values) < -0.8 * limit < 0.8 * limit < np.max(values) <= limit


def test_a_flipped_frontal_face_has_its_landmarks_in_the_usual_places(batch):
    landmarks, rotations = batch["source"]["landmarks"], batch["source"]["rotation"]
    view = View(ops.zeros((8, 2)), ops.ones(8), ops.zeros(8), ops.ones(8))
    flipped = np.array(view.landmarks_to_view(landmarks))
    across = np.array(view.rotation_to_view(rotations))[:, :2, 0]
    for right, left in (0, 16), (17, 26), (31, 35), (36, 45), (41, 46), (48, 54), (59, 55), (61, 63), (67, 65):
        assert (((flipped[:, left] - flipped[:, right]) * across).sum(1) > 0).all()
    np.testing.assert_allclose(view.landmarks_to_crop(flipped), landmarks, atol=1e-6)


def test_everything_can_be_switched_off():
    np.testing.assert_array_equal(run(TEXTURE)[0], TEXTURE)


def test_the_background_shows_through():
    assert (run(0 * TEXTURE, alpha=0)[0] == 7).all()


def test_a_turn_that_would_pass_89_degrees_is_reversed():
    assert np.abs(85 - run(TEXTURE, roll=85.0, rotation=20)[1].angle).max() <= 89


def test_each_sample_has_its_own_gaussian_blur_and_no_dark_border():
    blurred = run(TEXTURE, blur=1.0)[0]
    sigmas, inner = np.arange(0.2, 2.01, 0.02), (slice(None), slice(8, -8), slice(8, -8))
    errors = np.array(
        [np.abs(gaussian_filter(TEXTURE * 1.0, (0, s, s, 0)) - blurred)[inner].mean((1, 2, 3)) for s in sigmas]
    )
    assert errors.min(0).max() < 0.5
    assert len(set(errors.argmin(0))) > 30
    assert blurred[:, 0].mean() == pytest.approx(TEXTURE.mean(), abs=1)


def test_colour_distortion_follows_table_one():
    colour = np.array([140, 110, 90])
    pixels = run(np.broadcast_to(colour, TEXTURE.shape), colour=0.8)[0][:, 0, 0]
    assert 5 < (pixels == colour).all(1).sum() < 22
    brightness = pixels @ LUMA / (colour @ LUMA)
    assert 0.59 < brightness.min() < 0.7 < 1.3 < brightness.max() < 1.41


@pytest.mark.parametrize("name", ["loose", "miss", "occluder", "border", "light", "grey", "sharpen", "dark", "noise"])
def test_further_augmentations_touch_their_share_of_the_batch(name):
    pixels, _, present = run(TEXTURE, **{name: 0.5})
    changed = (pixels != TEXTURE).any((1, 2, 3))
    assert 14 < changed.sum() < 44
    np.testing.assert_array_equal(present, ~changed if name == "miss" else np.ones(COUNT))


def test_random_numbers_are_uniform_and_independent_of_the_split():
    whole = np.array(Random.at(3, 5).uniform(400, 50))
    np.testing.assert_array_equal(Random.at(3, 5, replica=1).uniform(200, 50), whole[200:])
    assert np.abs(np.histogram(whole, 10, (0, 1))[0] - 2000).max() < 170
    others = [Random.at(3, 6), Random.at(4, 5), Random.at(3, 5).fork("a")]
    for other in np.roll(whole, 1, 0), np.roll(whole, 1, 1), *(np.array(random.uniform(400, 50)) for random in others):
        assert abs(np.corrcoef(whole.ravel(), other.ravel())[0, 1]) < 0.03
