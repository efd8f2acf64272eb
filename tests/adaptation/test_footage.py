import numpy as np
import pytest

from hpe_tf.adaptation import footage
from hpe_tf.adaptation.footage import Footage
from hpe_tf.adaptation.scout import Scout, Sighting, is_negative
from hpe_tf.adaptation.survey import take_survey
from hpe_tf.adaptation.windows import WINDOW, cut_scenes
from hpe_tf.errors import HpeError
from hpe_tf.geometry.boxes import overlap
from hpe_tf.runtime.detector import Detector
from hpe_tf.runtime.estimator import Estimator
from hpe_tf.runtime.info import ModelInfo
from hpe_tf.runtime.video import video_writer

INFO = ModelInfo(input_size=32, crop_margin=1.3, output="face")


def test_a_video_is_sampled_evenly_and_kept_aside_in_stretches(tmp_path, monkeypatch):
    monkeypatch.setattr(footage, "MAX_FRAMES", 120)
    with video_writer(tmp_path / "ramp.avi", 30) as write:
        for level in range(240):
            write(np.full((32, 32, 3), level, np.uint8))
    video = Footage([tmp_path])
    frames = list(video.frames(""))
    assert [frame.rgb.mean() for frame in frames] == pytest.approx(range(0, 240, 2), abs=1.5)
    assert np.mean([frame.following.mean() - frame.rgb.mean() for frame in frames]) == pytest.approx(1, abs=0.3)
    aside = np.array([frame.aside for frame in frames])
    assert aside.sum() == video.count_aside() == 20 and np.diff(aside).sum() == 10
    assert [frame.name for frame in video.frames("", aside_only=True)] == [
        frame.name for frame in frames if frame.aside
    ]


def test_an_unreadable_file_is_named_once_and_the_rest_are_used(tmp_path, save, caplog):
    save(tmp_path, np.zeros((3, 8, 8, 3), np.uint8))
    (tmp_path / "bad.jpg").write_text("no")
    (tmp_path / "bad.mp4").write_text("no")
    photos = Footage([tmp_path])
    assert len(list(photos.frames(""))) == len(list(photos.frames(""))) == 3
    assert caplog.text.count("bad.jpg") == caplog.text.count("bad.mp4") == 1 and len(photos.problems) == 2


def test_a_live_camera_is_refused():
    with pytest.raises(HpeError, match="record a video"):
        Footage(["0"])


def test_a_survey_drops_near_duplicates_and_what_is_kept_aside(tmp_path, save, heads):
    random = np.random.default_rng(0)
    # Each of 30 heads fills one stretch, with three noisy copies.
    copies = [(rgb * 0.9 + random.normal(12, 3, rgb.shape)).astype(np.uint8) for rgb in heads[0][:30] for _ in range(3)]
    survey = take_survey(Footage([save(tmp_path, copies)]), lambda rgb: Sighting(np.array([[50, 50, 126, 126]])), INFO)
    assert len(survey.crops) == 25 and survey.share_with_faces == 1
    assert survey.inputs.shape == (25, 32, 32, 3)


@pytest.mark.parametrize("seed", range(8))
def test_a_scenes_boxes_lie_on_its_faces(seed):
    image = np.full((300, 400, 3), 50, np.uint8)
    image[40:200, 30:190] = 255, 0, 0
    image[100:180, 280:360] = 0, 255, 0
    faces = Sighting(np.array([[30, 40, 190, 200]]), np.array([[280, 100, 360, 180]]))
    whole = []
    for scene in cut_scenes(image, faces, np.random.default_rng(seed)):
        assert scene.image.shape == (WINDOW, WINDOW, 3)
        for box, sure in zip(scene.boxes[scene.present > 0], scene.sure[scene.present > 0], strict=True):
            x0, y0, x1, y1 = np.rint(box.clip(0, WINDOW) + np.array([2, 2, -2, -2])).astype(int)
            assert (scene.image[y0 : max(y1, 0), x0 : max(x1, 0), 0 if sure else 1] > 200).all()
            whole.append(sure and box.min() >= -4 and box.max() <= WINDOW + 4 and 16 <= x1 - x0 + 4 <= 66)
    assert any(whole)


def test_the_scout_looks_only_for_the_sizes_that_its_frames_showed(heads):
    photos, boxes, _ = heads
    scout = Scout(Estimator(), Detector(), photos[:20])
    assert (
        sum(overlap(scout(photos[row]).sure, boxes[row : row + 1]).max(initial=0) > 0.6 for row in range(20, 30)) >= 8
    )
    distant = np.pad(photos[20], [(0, 900), (0, 900), (0, 0)])
    assert len(Estimator().predict(distant)) == 1 and not len(scout(distant).sure)


def test_a_negative_camera_is_recognised(heads):
    photos = heads[0][:40]
    assert is_negative(Estimator(), [255 - rgb for rgb in photos]) and not is_negative(Estimator(), photos)
