import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from hpe_tf import Estimator, HpeError, Tracker, draw_poses
from hpe_tf.geometry.crop import crop
from hpe_tf.runtime.arrays import as_image
from hpe_tf.runtime.drawing import AXIS_COLOURS

FACES = (10, 20, 30, 50), (120, 200, 60, 80)
BOXES = np.array([[20, 30, 70, 80], [200, 60, 280, 140]])


@pytest.mark.parametrize("output", ["face", "rotation", "angles"])
def test_given_boxes_get_one_pass_each_in_order(toy, output):
    estimator = toy.estimator(output)
    poses = estimator.predict(toy.scene(*FACES), boxes=BOXES[::-1] + 3)
    assert (estimator.model.passes, estimator.detector.calls) == (2, 0)
    np.testing.assert_array_equal(poses.boxes, BOXES[::-1] + 3)
    np.testing.assert_allclose(np.c_[poses.yaw, poses.pitch, poses.roll], [toy.angles[120], toy.angles[10]], atol=1e-4)
    np.testing.assert_allclose(
        Rotation.from_quat(poses.quaternion[0]).as_matrix(), toy.rotation(*toy.angles[120]), 1e-5
    )


def test_the_network_sees_the_crop_that_training_uses(toy, monkeypatch):
    rng, estimator, seen = np.random.default_rng(0), toy.estimator("angles"), []
    monkeypatch.setattr(estimator.model, "answer", lambda image: seen.append(image) or (0, 0, 0))
    rgb, centres = rng.integers(0, 256, (200, 300, 3), np.uint8), rng.uniform(0, (300, 200), (60, 2))
    halves = np.exp(rng.uniform(0.5, 6.5, (60, 1))) * rng.uniform(0.7, 1, (60, 2))
    boxes = np.c_[centres - halves, centres + halves]
    estimator.predict(rgb, boxes)
    np.testing.assert_allclose(np.array(seen, int), [crop(rgb, box, 96, 1.3) for box in boxes], atol=1)


def test_found_boxes_are_refined_verified_merged_and_sorted(toy):
    estimator = toy.estimator()
    estimator.detector.extra = [[100, 100, 150, 150], [210, 55, 285, 130]]
    poses = estimator.predict(toy.scene(*FACES))
    np.testing.assert_allclose(poses.boxes, BOXES[::-1], atol=1.5)
    assert poses.ids.tolist() == [0, 1] and poses.landmarks.shape == (2, 68, 2)
    np.testing.assert_allclose(poses.yaw, [-40, 30], atol=1e-4)


def test_a_face_inside_a_face_is_dropped(toy):
    poses = toy.estimator().predict(toy.scene((10, 100, 20, 140), (120, 120, 40, 40)))
    assert poses.yaw == pytest.approx([30], abs=1e-4)


def test_only_boxes_that_were_far_off_get_another_pass(toy):
    estimator = toy.estimator()
    poses = estimator.predict(toy.scene(*FACES), BOXES + np.array([[1], [9]]), refine=True)
    assert estimator.model.passes == 3
    np.testing.assert_allclose(poses.boxes, BOXES, atol=1.5)


def test_a_model_without_landmarks_keeps_the_detectors_boxes_and_scores(toy):
    estimator, rgb = toy.estimator("rotation"), toy.scene(FACES[0])
    poses = estimator.predict(rgb)
    np.testing.assert_allclose(poses.boxes, estimator.detector.detect(rgb)[0])
    assert poses.scores == pytest.approx([0.8])
    with pytest.raises(HpeError, match="cannot refine"):
        estimator.predict(rgb, BOXES, refine=True)


@pytest.mark.parametrize("output", ["face", "rotation", "angles"])
@pytest.mark.parametrize("boxes", [None, []])
def test_no_face_gives_an_empty_result(toy, output, boxes):
    poses = toy.estimator(output, fov=60).predict(toy.scene(), boxes)
    assert not poses and list(poses) == []
    assert (poses.yaw.shape, poses.quaternion.shape, poses.boxes.shape) == ((0,), (0, 4), (0, 4))
    np.testing.assert_array_equal(draw_poses(toy.scene(), poses), toy.scene())


def test_images_in_any_layout_give_the_same_pose(toy, tmp_path):
    rgb = toy.scene(*FACES)
    frozen = rgb.copy()
    frozen.flags.writeable = False
    Image.fromarray(rgb).save(tmp_path / "a.png")
    palette = Image.fromarray(rgb).quantize()
    layouts = rgb[..., ::-1].copy()[..., ::-1], np.asfortranarray(rgb), frozen, np.dstack([rgb, rgb[..., 0]])
    for image in (*layouts, tmp_path / "a.png", str(tmp_path / "a.png"), palette):
        assert toy.estimator().predict(image, BOXES[1]).yaw == pytest.approx([-40], abs=1e-4)


@pytest.mark.parametrize(
    ("image", "boxes", "message"),
    [
        (np.zeros((50, 50, 3)), None, "not float64"),
        (np.zeros((3, 50, 50), np.uint8), None, r"not \(3, 50, 50\)"),
        (np.zeros((1, 50, 50, 3), np.uint8), None, "shape"),
        (np.zeros((0, 50, 3), np.uint8), None, "shape"),
        (np.zeros((1, 40_000), np.uint8), None, "limited"),
        (None, None, "None"),
        (b"JPEG", None, "not bytes"),
        ("missing.jpg", None, "missing.jpg"),
        (..., [[1, 2, 3]], r"not \(1, 3\)"),
        (..., [[1, 2, 30, 40], [1]], "numbers"),
        (..., [[1, 2, 30, 40], [1, 2, np.nan, 40]], "box 1 .* NaN"),
        (..., np.tile([1, 2, 30, 40], (2001, 1)), "limited to 2000 faces"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000, 3)), None, "256 megapixels"),
        (..., [50, 50, 40, 40], "empty"),
        (..., [0.2, 0.2, 0.7, 0.9], "in pixels"),
        (..., [400, 10, 450, 60], "outside the 320×180"),
    ],
)
def test_bad_input_is_named(toy, image, boxes, message):
    with pytest.raises(HpeError, match=message):
        toy.estimator().predict(toy.scene() if image is ... else image, boxes)


@pytest.mark.parametrize(
    "options", [{"fov": 1.0}, {"fov": 60, "intrinsics": np.eye(3)}, {"intrinsics": [500, 160, 90]}]
)
def test_bad_cameras_are_refused(toy, options):
    with pytest.raises(HpeError):
        toy.estimator(**options)


@pytest.mark.parametrize("camera", [{"fov": 90}, {"intrinsics": [[160, 0, 160], [0, 160, 90], [0, 0, 1]]}])
def test_poses_are_turned_by_the_viewing_ray(toy, camera):
    poses = toy.estimator(**camera).predict(toy.scene(*FACES), BOXES[0])
    ray = Rotation.align_vectors([[45 - 160, 55 - 90, 160]], [[0, 0, 1]])[0]
    np.testing.assert_allclose(poses.rotation[0], ray.as_matrix() @ toy.rotation(*toy.angles[10]), atol=1e-6)


def test_a_turn_under_a_raised_camera_is_pure_yaw_from_neutral(toy):
    poses = toy.estimator().predict(toy.scene(*FACES), BOXES[0])
    camera = Rotation.from_euler("x", 30, degrees=True).as_matrix()
    poses.rotation[0] = camera @ toy.rotation(50, 0, 0)
    for neutral in (camera, (0, -30, 0)):
        np.testing.assert_allclose(poses.relative_to(neutral).angles, [[50, 0, 0]], atol=1e-6)


def test_drawn_axes_are_the_projected_columns(toy):
    poses = toy.estimator("rotation").predict(toy.scene((120, 80, 10, 160)), [80, 10, 240, 170])
    drawn = draw_poses(np.zeros((400, 400), np.uint8), poses)
    for colour, column in zip(AXIS_COLOURS, toy.rotation(*toy.angles[120]).T * [[1], [1], [-1]], strict=True):
        pixels = np.argwhere((drawn == colour).all(-1))[:, ::-1] + 0.5 - (160, 90)
        np.testing.assert_allclose(max(pixels, key=np.linalg.norm), 0.6 * 160 * column[:2], atol=2.5)


@pytest.mark.parametrize(("detector_score", "found"), [(0.02, 0), (0.8, 1), (1.0, 1)])
def test_a_face_needs_the_support_of_both_networks(toy, detector_score, found):
    estimator = toy.estimator()
    boxes = np.array([[50, 40, 110, 100], [200, 40, 260, 100.0]])
    estimator.detector.detect = lambda rgb, min_face: (boxes, np.full(2, detector_score, np.float32))
    assert len(estimator.predict(toy.scene((10, 50, 40, 60)))) == found


def test_a_name_serves_for_a_detector_and_for_a_trackers_estimator(toy):
    assert not len(Estimator(detector="detector").predict(toy.scene()))
    assert Tracker("large").estimator.model.path.name == "large.tflite"
    with pytest.raises(HpeError, match="no such model"):
        Estimator(detector="absent.tflite")


def test_a_16_bit_pillow_image_is_scaled_as_its_file_is(tmp_path):
    Image.fromarray(np.array([[0, 1600, 4095]], np.uint16)).save(tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as image:
        assert as_image(image)[0, :, 0].tolist() == as_image(tmp_path / "a.png")[0, :, 0].tolist() == [0, 100, 255]


def test_a_video_is_sent_to_the_right_class(toy):
    with pytest.raises(HpeError, match=r"hpe_tf\.Video"):
        toy.estimator().predict("cabin.mp4")
