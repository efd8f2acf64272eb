import numpy as np
import pytest
from matplotlib.cbook import get_sample_data

from hpe_tf import Estimator, HpeError
from hpe_tf.deploy import samples
from hpe_tf.runtime.images import read_image
from hpe_tf.runtime.model_file import load_model
from hpe_tf.runtime.video import video_writer


def test_a_video_calibrates_on_faces_from_all_over_it(tmp_path, monkeypatch):
    monkeypatch.setattr(samples, "COUNT", 20)
    photo = read_image(get_sample_data("grace_hopper.jpg", asfileobj=False))[::4, ::4]
    grey, info = np.repeat(photo[..., 1:2], 3, axis=2), Estimator().info
    for name, frames in {"cabin": [0 * grey] * 20 + [grey] * 10, "empty": [0 * grey]}.items():
        with video_writer(tmp_path / f"{name}.avi", 30) as write:
            for frame in frames:
                write(frame)
    own = [image for image in samples.sample_inputs(info, tmp_path / "cabin.avi") if np.ptp(image, axis=2).max() < 4]
    assert len(own) == 5 and Estimator().predict(own[0], [11, 11, 85, 85]).scores[0] > 0.9
    with pytest.raises(HpeError, match="found no face"):
        samples.sample_inputs(info, tmp_path / "empty.avi")
    monkeypatch.setattr(samples, "MAX_FRAMES", 3)
    inputs = samples.sample_inputs(load_model("detector").info, tmp_path / "cabin.avi")
    assert sum(image.shape[0] >= len(grey) and np.ptp(image, axis=2).max() < 4 for image in inputs) == 3
