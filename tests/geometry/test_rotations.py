import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hpe_tf.errors import HpeError
from hpe_tf.geometry.euler import euler_to_matrix, matrix_to_euler, wrap
from hpe_tf.geometry.rotations import (
    MIRROR_SIGNS,
    geodesic,
    matrix_to_quaternion,
    nearest_rotation,
    quaternion_to_matrix,
    six_d_to_matrix,
)

RANDOM = Rotation.random(500, rng=0)
HALF_TURNS = Rotation.from_rotvec(np.pi * np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0.6, -0.8, 0]]))
ANGLES = np.random.default_rng(0).uniform(-1, 1, (500, 3)) * [89, 179, 179]


def scipy_matrix(angles, convention):
    yaw, pitch, roll = angles.T
    axes, values = ("XYZ", [-pitch, yaw, roll]) if convention == "aflw2000" else ("ZYX", [-roll, -yaw, pitch])
    return Rotation.from_euler(axes, np.transpose(values), degrees=True).as_matrix()


@pytest.mark.parametrize("convention", ["aflw2000", "biwi+"])
def test_euler_angles_match_scipy(convention):
    expected = scipy_matrix(ANGLES, convention)
    np.testing.assert_allclose(euler_to_matrix(ANGLES, convention), expected, atol=1e-12)
    np.testing.assert_allclose(matrix_to_euler(expected, convention), ANGLES, atol=1e-9)


@pytest.mark.parametrize("convention", ["aflw2000", "biwi+"])
def test_angles_at_gimbal_lock_give_back_the_rotation(convention):
    locked = scipy_matrix(np.array([[90, 20, 35], [-90, -70, 10]]), convention).round(12)
    np.testing.assert_allclose(scipy_matrix(matrix_to_euler(locked, convention), convention), locked, atol=1e-9)


def test_signs_on_projected_points():
    def seen(point, **angle):
        x, y, z = euler_to_matrix(np.array([angle.get(name, 0) for name in ("yaw", "pitch", "roll")])) @ point
        return np.array([x, y]) / (z + 10)

    nose, crown = [0, 0, -1], [0, -1, 0]
    assert seen(nose, yaw=30)[0] < 0  # image left
    assert seen(nose, pitch=30)[1] < 0  # up
    assert seen(crown, roll=30)[0] > 0  # clockwise


def test_turning_the_image_changes_only_roll_in_the_biwi_order():
    turned = Rotation.from_euler("z", 15, degrees=True).as_matrix() @ scipy_matrix(ANGLES, "biwi+")
    np.testing.assert_allclose(wrap(matrix_to_euler(turned, "biwi+") - ANGLES), [[0, 0, -15]] * 500, atol=1e-8)


def test_an_unknown_convention_is_named():
    with pytest.raises(HpeError, match="'xyz'"):
        euler_to_matrix(np.zeros(3), "xyz")


@pytest.mark.parametrize("rotations", [RANDOM, HALF_TURNS])
def test_quaternions_match_scipy(rotations):
    quaternions = matrix_to_quaternion(rotations.as_matrix())
    np.testing.assert_allclose(np.abs((quaternions * rotations.as_quat()).sum(1)), 1)
    assert (quaternions[:, 3] >= 0).all()
    np.testing.assert_allclose(quaternion_to_matrix(3 * rotations.as_quat()), rotations.as_matrix(), atol=1e-12)


def test_geodesic_matches_scipy_down_to_tiny_angles():
    other = Rotation.random(500, rng=1)
    expected = np.degrees((RANDOM.inv() * other).magnitude())
    np.testing.assert_allclose(geodesic(RANDOM.as_matrix(), other.as_matrix()), expected, atol=1e-6)
    nudged = (RANDOM * Rotation.from_rotvec([0.001, 0, 0], degrees=True)).as_matrix().astype(np.float32)
    np.testing.assert_allclose(geodesic(RANDOM.as_matrix(), nudged), 0.001, atol=1e-5)


def test_six_d_ignores_length_and_skew():
    x, y, _ = np.moveaxis(RANDOM.as_matrix(), -1, 0)
    np.testing.assert_allclose(six_d_to_matrix(np.hstack([2 * x, y / 2 + x])), RANDOM.as_matrix(), atol=1e-9)


def test_the_nearest_rotation_of_a_sum_is_the_mean():
    np.testing.assert_allclose(
        nearest_rotation(RANDOM[:5].as_matrix().sum(0)), RANDOM[:5].mean().as_matrix(), atol=1e-9
    )
    assert np.linalg.det(nearest_rotation(np.diag([3.0, 2, -1]))) == pytest.approx(1)


def test_mirroring_negates_yaw_and_roll():
    mirrored = scipy_matrix(ANGLES, "aflw2000") * MIRROR_SIGNS
    np.testing.assert_allclose(mirrored, scipy_matrix(ANGLES * [-1, 1, -1], "aflw2000"), atol=1e-12)


def test_empty_batches_stay_empty():
    nothing = np.empty((0, 3, 3))
    assert (matrix_to_euler(nothing).shape, matrix_to_quaternion(nothing).shape) == ((0, 3), (0, 4))
