"""Labels against independent truth: SciPy's rotations and OpenCV's PnP."""

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hpe_tf.geometry.euler import matrix_to_euler
from hpe_tf.geometry.landmarks import MIRRORED
from hpe_tf.geometry.rotations import geodesic
from hpe_tf.synth.pack import pack
from hpe_tf.synth.person import random_person
from hpe_tf.synth.subject import Subject
from hpe_tf.synth.view import ZERO_POSE, ZERO_POSE_PITCH, on_neck, random_angles, random_view

NOSE_TIP, EARS, EYE_CORNERS = 30, [0, 16], [36, 45]


@pytest.fixture(scope="module")
def mean_head():
    return Subject([], pack().mean[pack().landmarks], 0.4)


def view_at(subject, *angles):
    return random_view(subject, np.random.default_rng(0), np.array(angles, float))


def test_the_neck_turns_then_nods_then_tilts():
    expected = Rotation.from_euler("YXZ", [80, -30, 20], degrees=True).as_matrix()
    np.testing.assert_allclose(on_neck(np.array([80.0, 30, 20])), expected, atol=1e-12)


def test_signs_are_the_documented_ones(mean_head):
    turned, raised, tilted = (view_at(mean_head, *angles) for angles in 30 * np.eye(3))
    np.testing.assert_allclose(
        [matrix_to_euler(v.rotation @ ZERO_POSE) for v in (turned, raised, tilted)], 30 * np.eye(3), atol=1e-6
    )
    assert turned.landmarks[NOSE_TIP, 0] < turned.landmarks[EARS, 0].mean() - 0.1  # to image left
    assert raised.landmarks[NOSE_TIP, 1] < raised.landmarks[EARS, 1].mean() - 0.05  # up
    left, right = tilted.landmarks[EYE_CORNERS]
    assert np.degrees(np.arctan2(*(right - left)[::-1])) == pytest.approx(30, abs=0.5)  # clockwise


def test_pnp_recovers_the_rotation_and_finds_the_head_on_the_axis(mean_head):
    rng = np.random.default_rng(1)
    model = (mean_head.landmarks * [1, -1, -1]) @ Rotation.from_euler("x", -ZERO_POSE_PITCH, degrees=True).as_matrix().T
    for _ in range(30):
        view = random_view(mean_head, rng)
        rays = (view.landmarks - 0.5) * view.span + view.centre
        _, turn, shift = cv2.solvePnP(model, rays, np.eye(3), None, flags=cv2.SOLVEPNP_SQPNP)
        assert geodesic(cv2.Rodrigues(turn)[0], view.rotation) < 0.01
        np.testing.assert_allclose(shift.ravel(), [0, 0, view.distance], atol=0.01)


def test_every_face_shape_shares_the_zero_pose(mean_head):
    rng, mean = np.random.default_rng(2), mean_head.landmarks - mean_head.landmarks.mean(0)
    for _ in range(10):
        own = random_person(rng).neutral[pack().landmarks]
        turn, residual = Rotation.align_vectors(mean, own - own.mean(0))
        assert np.degrees(turn.magnitude()) < 0.01
        assert residual > 0.1  # It is another face.


def test_the_mean_landmarks_are_symmetric(mean_head):
    mirrored = mean_head.landmarks[MIRRORED] * [-1, 1, 1]
    np.testing.assert_allclose(mirrored, mean_head.landmarks, atol=0.01)


def test_poses_cover_the_stated_range():
    rng = np.random.default_rng(3)
    yaw, pitch, roll = np.abs([random_angles(rng) for _ in range(4000)]).T
    assert 0.02 < np.mean(yaw >= 120) < 0.04
    assert not np.any((yaw > 100) & (yaw < 120))
    assert np.mean((yaw > 60) & (yaw <= 100)) > 0.25
    assert 59 < pitch.max() <= 60
    assert 44 < roll.max() <= 45
