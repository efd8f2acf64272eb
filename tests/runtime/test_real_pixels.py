"""The shipped models, on a public-domain portrait and on renders of known pose."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from PIL import Image
from scipy.spatial.transform import Rotation

from hpe_tf import Estimator, Tracker
from hpe_tf.data.renders import bundled_renders
from hpe_tf.geometry.boxes import overlap
from hpe_tf.geometry.rotations import geodesic
from hpe_tf.runtime.images import read_image

PATH = str(get_sample_data("grace_hopper.jpg", asfileobj=False))
PHOTO = read_image(PATH)
BOX = np.array([[175, 160, 355, 335]])  # read off the picture: ear to ear, brows to chin


@pytest.fixture(scope="module")
def estimator():
    return Estimator()


def test_the_portrait_has_one_frontal_face(estimator):
    poses = estimator.predict(PATH)
    assert len(poses) == 1 and overlap(poses.boxes, BOX) > 0.7 and np.abs(poses.angles).max() < 15


@pytest.mark.parametrize("clockwise", [-30, 30])
def test_turning_the_photo_clockwise_adds_to_roll(estimator, clockwise):
    turned = cv2.warpAffine(PHOTO, cv2.getRotationMatrix2D((265, 250), -clockwise, 1), PHOTO.shape[1::-1])
    assert estimator.predict(turned).roll - estimator.predict(PHOTO).roll == pytest.approx([clockwise], abs=4)


@pytest.mark.parametrize(("name", "axis"), [("yaw", 0), ("pitch", 1)])
def test_positive_yaw_and_pitch_move_the_nose_left_and_up(estimator, name, axis):
    faces = bundled_renders()
    faces = faces.subset(np.flatnonzero((faces.visible > 0.9) & (faces.rotations[:, 2, 2] > 0.6))[:60])
    nose_from_ears = faces.landmarks[:, 30] - faces.landmarks[:, [1, 15]].mean(1)
    angles = [getattr(estimator.predict(faces.path(row), faces.boxes[row]), name)[0] for row in range(len(faces))]
    assert np.corrcoef(angles, nose_from_ears[:, axis])[0, 1] < -0.8


@pytest.mark.parametrize(
    "variant",
    [
        lambda: cv2.cvtColor(PHOTO, cv2.COLOR_RGB2GRAY),
        lambda: cv2.resize(PHOTO, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA),
        lambda: cv2.resize(PHOTO, None, fx=6, fy=6),
        lambda: PHOTO[130:350, 160:370],
        lambda: Image.fromarray(PHOTO).convert("HSV"),
    ],
    ids=["grey", "small", "large", "chip", "HSV"],
)
def test_the_same_face_gives_the_same_pose(estimator, variant):
    poses = estimator.predict(variant())
    assert len(poses) == 1 and geodesic(poses.rotation, estimator.predict(PHOTO).rotation) < 6


def test_a_loose_box_is_fitted(estimator):
    poses, found = estimator.predict(PHOTO, [160, 90, 390, 340], refine=True), estimator.predict(PHOTO)
    assert overlap(poses.boxes, found.boxes) > 0.9 and geodesic(poses.rotation, found.rotation) < 2.5


def test_the_score_tells_a_face_from_a_uniform(estimator):
    face, uniform = estimator.predict(PHOTO, [*BOX, [300, 430, 470, 590]]).scores
    assert face > 0.8 and uniform < 0.2 and not estimator.predict(PHOTO[370:])


def test_threads_share_an_estimator(estimator):
    images = [PHOTO[20 * step :, 10 * step :] for step in range(4)] * 3
    with ThreadPoolExecutor(4) as pool:
        for image, poses in zip(images, pool.map(estimator.predict, images), strict=True):
            np.testing.assert_array_equal(poses.rotation, estimator.predict(image).rotation)


def test_a_face_is_followed_as_it_slides_and_rolls(estimator):
    tracker, start = Tracker(estimator), estimator.predict(PHOTO).rotation
    for frame in range(40):
        warp = cv2.getRotationMatrix2D((265, 250), -frame / 2, 0.6)
        warp[0, 2] += 6 * frame - 100
        poses = tracker.update(cv2.warpAffine(PHOTO, warp, (640, 480)), frame / 30)
        assert poses.ids.tolist() == [0]
        assert geodesic(poses.rotation, Rotation.from_euler("z", frame / 2, degrees=True).as_matrix() @ start) < 6


def test_a_still_picture_gives_a_still_raw_pose(estimator):
    tracker = Tracker(estimator, smoothing=0)
    assert np.ptp([tracker.update(PHOTO, frame / 30).angles for frame in range(30)][5:], axis=0).max() == 0


def test_the_command_prints_only_rows_and_needs_no_training_library():
    blocked = "import sys; sys.modules.update(tensorflow=None, keras=None, scipy=None, onnxruntime=None, PIL=None)"
    command = [sys.executable, "-c", f"{blocked}; from hpe_tf.cli.main import main; main()", "predict", PATH, "--jsonl"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(result.stdout)["source"] == PATH and len(result.stderr.splitlines()) == 1


def test_the_command_line_starts_without_numpy():
    subprocess.run([sys.executable, "-c", "import sys, hpe_tf.cli.main; assert 'numpy' not in sys.modules"], check=True)
