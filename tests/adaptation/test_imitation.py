import statistics

import cv2
import numpy as np
import pytest

from hpe_tf.adaptation.flaws import filming, flaws_of
from hpe_tf.adaptation.imitation import imitate
from hpe_tf.adaptation.tones import Tones
from hpe_tf.training.randomness import Random

SIZE, PERIOD = 60, 6


@pytest.fixture(scope="module")
def photos(heads):
    return np.float32([cv2.resize(rgb, (SIZE, SIZE), interpolation=cv2.INTER_AREA) for rgb in heads[0][:32]])


def imitated(photos, camera):
    return np.asarray(imitate(photos[:16], np.float32(camera(photos[16:])), Random.at(0)))


def correlation(a, b):
    return np.median([np.corrcoef(x.mean(-1).ravel(), y.mean(-1).ravel())[0, 1] for x, y in zip(a, b, strict=True)])


def stripe_height(pictures, axis):
    lines = pictures.mean(axis=(axis, 3))
    return np.median(np.abs(np.fft.rfft(lines)[:, SIZE // PERIOD])) * 2 / SIZE


def test_a_clean_camera_leaves_the_picture_its_own(photos):
    result = imitated(photos, lambda x: x)
    assert correlation(result, photos[:16]) > 0.5 and abs(correlation(result, photos[16:])) < 0.3


def test_stripes_are_taken_over_in_their_direction(photos):
    stripes = 30 * np.sin(np.arange(SIZE) * 2 * np.pi / PERIOD)[:, None, None]
    result = imitated(photos, lambda x: 60 + x / 2 + stripes)
    assert stripe_height(result, axis=2) == pytest.approx(30, abs=10) and stripe_height(result, axis=1) < 3


def test_blur_is_taken_over(photos):
    def detail(pictures):
        return np.median(np.diff(pictures, 2, axis=1).std(axis=(1, 2, 3)) / pictures.std(axis=(1, 2, 3)))

    result = imitated(photos, lambda x: [cv2.GaussianBlur(rgb, (0, 0), 2) for rgb in x])
    assert detail(result) < detail(imitated(photos, lambda x: x)) * 0.65


def test_a_dim_grey_camera_gives_dim_grey_pictures(photos):
    result = imitated(photos, lambda x: np.repeat(x[..., :1] / 5, 3, axis=-1))
    assert np.ptp(result, axis=-1).max() <= 1 and result.mean() == pytest.approx(photos[16:, ..., 0].mean() / 5, abs=1)


def test_flat_pictures_stay_finite(photos):
    assert np.array_equal(imitated(np.full_like(photos, 9), lambda x: x * 0 + 200), np.full_like(photos[:16], 200))


def jpeg(rgb):
    return cv2.imdecode(cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, 4])[1], cv2.IMREAD_COLOR)


def flat_share(pictures):
    return np.mean(np.diff(pictures, axis=2) == 0)


@pytest.mark.parametrize(
    ("camera", "commonest"),
    [
        (jpeg, "_compress"),
        (lambda rgb: rgb // 128 * 128 + 64, "_posterise"),
        (lambda rgb: np.uint8(50 + rgb / 2 + np.random.default_rng(rgb[0]).uniform(-30, 30, rgb.shape)), "_flawless"),
    ],
)
def test_a_cameras_flaw_is_recognised_and_given_to_pictures(photos, camera, commonest):
    references = np.array([camera(rgb) for rgb in np.uint8(photos[16:])])
    flaws = flaws_of(references)
    assert statistics.mode(getattr(flaw, "func", flaw).__name__ for flaw in flaws) == commonest
    film = filming(references, Tones())
    filmed = np.asarray(film(photos[:16], np.float32(references), Random.at(0)))
    assert flat_share(filmed) == pytest.approx(flat_share(references), abs=0.2)
    assert np.array_equal(filmed, film(photos[:16], np.float32(references), Random.at(0)))


def test_scrambled_tones_no_longer_follow_the_light(photos):
    plain, scrambled = (
        np.asarray(filming(np.uint8(photos[16:]), Tones(scrambled=on))(photos[:16], photos[16:], Random.at(0)))
        for on in (False, True)
    )
    assert correlation(scrambled, photos[:16]) < 0.2 < 0.5 < correlation(plain, photos[:16])
