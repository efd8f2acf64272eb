import cv2
import numpy as np
import pytest

from hpe_tf.data.backgrounds import background_tiles
from hpe_tf.data.renders import bundled_renders
from hpe_tf.errors import HpeError
from hpe_tf.geometry.boxes import centre_and_side, overlap
from hpe_tf.geometry.crop import crop
from hpe_tf.runtime.detector import DEFAULT_PIXELS, MAX_PIXELS, Detector, merge
from hpe_tf.runtime.images import read_image


@pytest.fixture(scope="module")
def detector():
    return Detector()


@pytest.fixture(scope="module")
def heads():
    """Renders within 45° of facing the camera, with their true boxes."""
    faces = bundled_renders()
    rows = np.flatnonzero((faces.rotations[:, 2, 2] > 0.7) & (faces.visible > 0.9))[:48]
    return [(read_image(faces.path(row), alpha=True), faces.boxes[row]) for row in rows]


def paste(frame, head, side, centre):
    """Draw a head with its box `side` pixels long, and return that box."""
    rgba, box = head
    middle, longer = centre_and_side(box)
    size = round(2 * side)
    cut = crop(cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA), box, size, size / side)
    left, top = np.subtract(centre, size // 2)
    under = frame[top : top + size, left : left + size]
    under[:] = (cut[..., :3] + under * (1 - cut[..., 3:] / np.float32(255))).clip(0, 255)
    return (box - np.tile(middle, 2)) * side / longer + np.tile([left, top], 2) + size / 2


def blank(width, height):
    return np.full((height, width, 3), 150, np.uint8)


def best_overlaps(truth, boxes):
    return overlap(np.array(truth), boxes).max(axis=1, initial=0)


@pytest.mark.parametrize(
    ("width", "height", "side"),
    [(320, 240, 20), (321, 243, 45), (333, 777, 105), (640, 480, 200), (1920, 1080, 60), (3000, 2000, 300)],
)
def test_boxes_fit_faces_of_any_size(detector, heads, width, height, side):
    overlaps = []
    for head in heads[:6]:
        frame = blank(width, height)
        truth = paste(frame, head, side, (width - side - 3, height - side - 1))
        overlaps += [*best_overlaps([truth], detector.detect(frame)[0])]
    assert np.median(overlaps) > 0.75


@pytest.mark.parametrize("size", [32, 49, 97, 224, 700])
def test_a_face_that_fills_the_image(detector, heads, size):
    found = 0
    for rgba, box in heads[:10]:
        boxes, _ = detector.detect(crop(cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA)[..., :3].copy(), box, size, 1.1))
        found += (best_overlaps([[0, 0, size, size]], boxes) > 0.5).sum()
    assert found >= 9


def test_a_crowd_gives_one_box_a_face_best_first(detector, heads):
    frame = blank(640, 480)
    truth = [paste(frame, head, 36, (40 + 80 * (i % 8), 40 + 80 * (i // 8))) for i, head in enumerate(heads)]
    boxes, scores = detector.detect(frame)
    assert (best_overlaps(truth, boxes) > 0.5).sum() >= len(truth) - 2
    assert len(boxes) <= len(truth) + 3
    assert (np.diff(scores) <= 0).all()


def test_min_face_sets_what_is_found(detector, heads):
    frame = blank(4000, 3000)
    truth = [paste(frame, head, 24, (500 + 700 * i, 2000)) for i, head in enumerate(heads[:4])]
    assert not len(detector.detect(frame)[0])
    assert np.median(best_overlaps(truth, detector.detect(frame, min_face=20)[0])) > 0.6


def test_backgrounds_give_few_proposals(detector):
    assert sum(len(detector.detect(tile)[0]) for tile in background_tiles(40, 192, seed=1)) <= 4


@pytest.mark.parametrize("shape", [(0, 0), (1, 1), (7, 5000), (8, 8), (5000, 9), (49, 49)])
def test_odd_shapes_give_an_empty_result(detector, shape):
    boxes, scores = detector.detect(np.zeros((*shape, 3), np.uint8))
    assert (boxes.shape, scores.shape) == ((0, 4), (0,))


@pytest.mark.parametrize(("min_face", "budget"), [(None, DEFAULT_PIXELS), (1e-3, MAX_PIXELS)])
def test_work_is_bounded_on_48_megapixels(monkeypatch, detector, min_face, budget):
    def silent(mosaics):
        assert mosaics[0, ..., 0].size < 1.6 * budget
        return np.full((1, mosaics.shape[1] // 16, mosaics.shape[2] // 16, 20), -9, np.float32)

    monkeypatch.setattr(detector, "model", silent)
    assert not len(detector.detect(np.zeros((6000, 8000, 3), np.uint8), min_face)[0])


@pytest.mark.parametrize("min_face", [0, -5, np.nan, np.inf])
def test_bad_min_face(detector, min_face):
    with pytest.raises(HpeError, match="positive number"):
        detector.detect(blank(64, 64), min_face)


def test_a_pose_model_is_refused():
    with pytest.raises(HpeError, match="not a face detector"):
        Detector(model="default")


def test_merge_averages_one_face_and_keeps_its_neighbour():
    boxes, scores = merge(np.array([[0, 0, 10, 10], [2, 0, 12, 10], [9, 0, 19, 10.0]]), np.array([0.8, 0.8, 0.5]))
    np.testing.assert_allclose(boxes, [[1, 0, 11, 10], [9, 0, 19, 10]])
    np.testing.assert_allclose(scores, [0.8, 0.5])
