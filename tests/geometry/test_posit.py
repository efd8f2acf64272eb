import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hpe_tf.data.renders import bundled_renders
from hpe_tf.geometry.boxes import overlap
from hpe_tf.geometry.posit import DISTANCE, MEAN_FACE, MODELS, posit
from hpe_tf.geometry.rotations import geodesic
from hpe_tf.synth.pack import pack
from hpe_tf.synth.view import FLIP, ZERO_POSE


def test_the_mean_face_is_the_renderers():
    points = 100 * pack().mean[pack().landmarks] @ (ZERO_POSE @ FLIP).T
    np.testing.assert_allclose(MEAN_FACE, points - points.mean(axis=0), atol=0.06)


@pytest.mark.parametrize("count", MODELS)
def test_points_projected_by_opencv_give_their_pose_back(count):
    random = np.random.default_rng(0)
    poses = Rotation.from_euler("YXZ", random.uniform(-1, 1, (30, 3)) * [100, 50, 180], degrees=True)
    camera, place = np.array([[2000.0, 0, 300], [0, 2000, 900], [0, 0, 1]]), np.array([0.0, 0, DISTANCE])
    points = np.array([cv2.projectPoints(MODELS[count], r, place, camera, None)[0][:, 0] for r in poses.as_rotvec()])
    points[random.random(points.shape[:2]) < 0.2] = np.nan
    fit = posit(points)
    assert geodesic(fit.rotations, poses.as_matrix()).max() < 1.5
    assert fit.misfit.max() < 0.005


def test_many_faces_are_fitted_in_chunks_with_the_same_answers(monkeypatch):
    points = bundled_renders().landmarks[:20]
    whole = posit(points)
    monkeypatch.setattr("hpe_tf.geometry.posit.CHUNK", 7)
    np.testing.assert_equal(tuple(posit(points)), tuple(whole))


def test_other_faces_come_out_within_a_few_degrees():
    faces = bundled_renders().subset(slice(500))
    fit = posit(faces.landmarks)
    assert geodesic(fit.rotations, faces.rotations).mean() < 7
    assert np.median(overlap(fit.boxes, faces.boxes).diagonal()) > 0.85


def test_too_few_or_identical_points_give_no_pose():
    points = np.tile(MODELS[21][:, :2], (4, 1, 1))
    points[0, 5:], points[1], points[2] = np.nan, np.nan, 7
    assert np.isnan(posit(points).rotations).all(axis=(1, 2)).tolist() == [True, True, True, False]
