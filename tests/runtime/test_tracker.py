import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hpe_tf import HpeError, Tracker
from hpe_tf.geometry.rotations import geodesic
from hpe_tf.runtime.smoothing import RotationFilter

FPS = 30


def ids_by_face(toy, tracker, frames, fps=FPS):
    """Return, for each frame, the id that each toy face was given."""
    names = {angles[0]: name for name, angles in toy.angles.items()}
    results = (tracker.update(rgb, frame / fps) for frame, rgb in enumerate(frames))
    return [{names[round(yaw)]: id for yaw, id in zip(poses.yaw, poses.ids, strict=True)} for poses in results]


def tracker_of(toy, output="face", **options):
    return Tracker(toy.estimator(output), smoothing=0, **options)


def test_a_moving_face_costs_one_pass_a_frame_and_two_detections_a_second(toy):
    tracker = tracker_of(toy)
    seen = ids_by_face(toy, tracker, (toy.scene((10, 20 + 3 * frame, 50, 60)) for frame in range(60)))
    assert seen == [{10: 0}] * 60
    assert tracker.estimator.detector.calls in (4, 5) and tracker.estimator.model.passes <= 62


@pytest.mark.parametrize("fps", [4, 12.5, 30])
def test_newcomers_are_noticed_within_half_a_second(toy, fps):
    for arrival in range(1, 1 + int(fps / 2)):
        faces = [(10, 20, 50, 60), (120, 200, 50, 60)]
        frames = (toy.scene(*faces[: 1 + (frame >= arrival)]) for frame in range(arrival + int(fps / 2) + 1))
        assert ids_by_face(toy, tracker_of(toy), frames, fps)[-1] == {10: 0, 120: 1}


@pytest.mark.parametrize("turn_back", [False, True])
@pytest.mark.parametrize("speed", [2, 5])
def test_ids_survive_a_crossing(toy, speed, turn_back):
    offsets = [abs(offset) if turn_back else offset for offset in range(-100, 101, speed)]
    seen = ids_by_face(
        toy, tracker_of(toy), (toy.scene((10, 130 + x, 50, 60), (120, 130 - x, 55, 60)) for x in offsets)
    )
    assert len(seen[0]) == 2 and seen[-1] == seen[0]
    assert all(frame.items() <= seen[0].items() for frame in seen)


@pytest.mark.parametrize(("hidden_for", "returner", "id"), [(1, 10, 0), (2.5, 10, 1), (1, 240, 1)])
def test_only_the_same_face_back_soon_gets_its_id_again(toy, hidden_for, returner, id):
    frames = [toy.scene((10, 90, 50, 60))] * 5 + [toy.scene()] * int(hidden_for * FPS)
    seen = ids_by_face(toy, tracker_of(toy), frames + [toy.scene((returner, 95, 50, 60))] * 16)
    assert seen[5] == {} and seen[-1] == {returner: id}


def test_a_cut_ends_all_tracks_and_new_faces_are_found_at_once(toy):
    frames = [toy.scene((10, 90, 50, 60))] * 3 + [toy.scene((10, 90, 50, 60), (120, 220, 50, 50), background=220)]
    assert ids_by_face(toy, tracker_of(toy), frames)[-1] == {10: 1, 120: 2}


def test_a_change_of_exposure_is_no_cut(toy):
    frames = [toy.scene((10, 90, 50, 100), background=level) for level in (90, 90, 125)]
    assert ids_by_face(toy, tracker_of(toy), frames)[-1] == {10: 0}


def test_a_doubtful_face_ends_when_the_detector_does_not_confirm_it(toy, monkeypatch):
    tracker, rgb = tracker_of(toy), toy.scene((10, 90, 50, 60))
    answer = tracker.estimator.model.answer
    tracker.update(rgb, 0)
    monkeypatch.setattr(tracker.estimator.model, "answer", lambda image: [*answer(image)[:-1], 0.5])
    monkeypatch.setattr(tracker.estimator.detector, "detect", lambda *_: (np.empty((0, 4)), np.empty(0)))
    assert [len(tracker.update(rgb, seconds)) for seconds in (0.1, 0.2, 0.5, 0.6)] == [1, 1, 0, 0]


def test_blank_frames_are_no_cut(toy):
    face, blank = toy.scene((10, 90, 50, 60)), toy.scene(background=0)
    assert ids_by_face(toy, tracker_of(toy), [face, face, blank, blank, face])[1:] == [{10: 0}, {}, {}, {10: 0}]


def test_a_model_without_landmarks_is_tracked_by_detection(toy):
    frames = (toy.scene((10, 20 + 5 * frame, 50, 60), (120, 250, 50, 50)) for frame in range(10))
    assert ids_by_face(toy, tracker_of(toy, "angles"), frames) == [{10: 0, 120: 1}] * 10


def test_calibration_zeroes_the_largest_face(toy):
    tracker, rgb = Tracker(toy.estimator()), toy.scene((10, 20, 50, 40), (120, 200, 50, 70))
    with pytest.raises(HpeError, match="no face"):
        tracker.calibrate()
    tracker.update(rgb, 0)
    tracker.calibrate()
    expected = np.eye(3), toy.rotation(*toy.angles[120]).T @ toy.rotation(*toy.angles[10])
    np.testing.assert_allclose(tracker.update(rgb, 0.1).rotation, expected, atol=1e-5)


def test_time_may_stand_but_not_go_back(toy):
    tracker, rgb = Tracker(toy.estimator()), toy.scene((10, 20, 50, 40))
    assert [tracker.update(rgb, seconds).ids.tolist() for seconds in (1, 1, 60)] == [[0]] * 3
    for seconds in (0.5, np.nan):
        with pytest.raises(HpeError, match="reset"):
            tracker.update(rgb, seconds)
    tracker.reset()
    assert tracker.update(rgb, 0).ids.tolist() == [1]


def smoothed(rotations, fps, strength=1):
    rotation_filter = RotationFilter(rotations[0], strength)
    return np.array([rotation_filter.update(rotation, 1 / fps) for rotation in rotations])


def test_smoothing_cuts_noise_at_rest_and_can_be_switched_off():
    noisy = Rotation.from_rotvec(np.random.default_rng(0).normal(0, 0.4, (300, 3)), degrees=True).as_matrix()
    assert geodesic(smoothed(noisy, FPS), np.eye(3)).mean() < 0.5 * geodesic(noisy, np.eye(3)).mean()
    np.testing.assert_array_equal(smoothed(noisy, FPS, strength=0), noisy)


@pytest.mark.parametrize("fps", [10, 30, 240])
def test_smoothing_keeps_up_with_a_turn_through_gimbal_lock_at_any_frame_rate(fps):
    turn = Rotation.from_euler("y", np.arange(4 * fps)[:, None] * 90 / fps, degrees=True).as_matrix()
    assert 0 < geodesic(smoothed(turn, fps), turn).max() < 2
