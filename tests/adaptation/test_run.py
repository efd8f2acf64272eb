import json
import logging
import re
import socket

import cv2
import numpy as np
import pytest

from hpe_tf.adaptation import run
from hpe_tf.adaptation.evidence import reads_negatives
from hpe_tf.adaptation.run import adapt
from hpe_tf.adaptation.stages import negated
from hpe_tf.deploy.samples import Samples
from hpe_tf.errors import HpeError
from hpe_tf.geometry.rotations import geodesic
from hpe_tf.runtime.estimator import Estimator
from hpe_tf.runtime.model_file import SHIPPED
from hpe_tf.runtime.video import video_writer


def striped(rgb, seed):
    phase = np.random.default_rng(seed).uniform(0, 7)
    return np.uint8(70 + 0.35 * rgb + 45 * np.sin(np.arange(len(rgb)) * 0.9 + phase)[:, None, None])


@pytest.fixture
def still(tmp_path, heads):
    with video_writer(tmp_path / "<b>still.avi", 30) as write:
        for turn in 3 * np.sin(np.arange(90) / 9):
            write(cv2.warpAffine(heads[0][0], cv2.getRotationMatrix2D((88, 88), turn, 1), (176, 176)))
    return tmp_path / "<b>still.avi"


def test_a_hostile_camera_is_learned_offline_across_a_stop(tmp_path, heads, save, monkeypatch, caplog):
    photos, boxes, rotations = heads
    photos = [striped(rgb, seed) for seed, rgb in enumerate(photos)]
    footage, folder = save(tmp_path / "footage", photos[:200]), tmp_path / "run"
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("used the network"))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(run, "pose_job", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        adapt(footage, folder, steps=100)
    assert not (folder / "model.tflite").exists()
    monkeypatch.setattr(run, "scout_job", lambda *_: pytest.fail("a finished stage ran again"))
    outcome = adapt(footage, folder, steps=100)
    assert outcome.pose_adapted and outcome.detector_adapted and not (folder / "work").exists()

    def error_and_recall(estimator):
        given = [estimator.predict(photos[row], boxes[row]).rotation[0] for row in range(200, 240)]
        found = [len(estimator.predict(rgb)) > 0 for rgb in photos[200:]]
        return geodesic(np.array(given), rotations[200:]).mean(), np.mean(found)

    (before, found_before), (after, found) = map(error_and_recall, (Estimator(), Estimator(folder / "model.tflite")))
    assert after < before / 2 and found > found_before + 0.4
    page = (folder / "report.html").read_text("utf-8")
    assert (
        outcome.verdict in page
        and page.count("data:image/jpeg") >= 8
        and not re.search(r"(src|href)=\"(?!data:)", page)
    )
    with caplog.at_level(logging.INFO, "hpe_tf"):
        assert adapt(footage, folder, steps=100) == outcome and "already finished" in caplog.text
    with pytest.raises(HpeError, match="differs in its steps"):
        adapt(footage, folder, steps=5)
    # Starting from this run, and keeping it, gives back its very answers.
    few = [rgb for rgb in photos[:20] if len(Estimator(folder).predict(rgb))]
    assert not adapt(save(tmp_path / "few", few), tmp_path / "again", folder).pose_adapted
    kept, original = (Estimator(path).predict(few[0]) for path in (tmp_path / "again", folder))
    assert np.array_equal(kept.rotation, original.rotation) and (tmp_path / "again/calibration.npz").exists()


def test_one_still_person_keeps_the_starting_model(tmp_path, still, heads, save):
    outcome = adapt(still, tmp_path / "run")
    assert "too few poses" in outcome.verdict and "record two minutes" in outcome.verdict and not outcome.pose_adapted
    assert (tmp_path / "run/model.tflite").read_bytes() == (SHIPPED / "default.tflite").read_bytes()
    page = (tmp_path / "run/report.html").read_text("utf-8")
    assert "&lt;b&gt;still.avi" in page and "<b>still" not in page
    # The folder is free for the footage that was asked for.
    assert adapt(save(tmp_path / "more", heads[0][:12]), tmp_path / "run").faces == 10


def test_footage_without_faces_says_what_to_record_and_frees_the_folder(tmp_path, save, still):
    with pytest.raises(HpeError, match=r"no faces.*record two minutes"):
        adapt(save(tmp_path / "specks", np.zeros((4, 20, 20, 3), np.uint8)), tmp_path / "run")
    assert adapt(still, tmp_path / "run").faces


def test_a_folder_in_use_is_left_alone(tmp_path, still):
    with pytest.raises(HpeError, match="not empty"):
        adapt(still, tmp_path)
    adapt(still, tmp_path / "run")
    with pytest.raises(HpeError, match="differs in its model"):
        adapt(still, tmp_path / "run", "large")
    with pytest.raises(HpeError, match="holds the starting model"):
        adapt(still, tmp_path / "run", tmp_path / "run")
    record = tmp_path / "run/adapt.json"
    record.write_text(json.dumps({"format_version": 99}))
    with pytest.raises(HpeError, match="upgrade"):
        adapt(still, tmp_path / "run")


@pytest.mark.parametrize(("model", "words"), [("detector", "face detector"), (SHIPPED / "default.tflite", "exported")])
def test_a_start_that_cannot_train_is_refused(tmp_path, still, model, words):
    with pytest.raises(HpeError, match=words):
        adapt(still, tmp_path / "run", model)
    assert not (tmp_path / "run").exists()


def test_a_negated_network_reads_negatives(tmp_path, heads):
    photos, boxes, rotations = heads
    network = negated(SHIPPED / "default.keras", Samples(), tmp_path)
    estimator = Estimator(network.tflite)
    answers = [estimator.predict(255 - photos[row], boxes[row]).rotation[0] for row in range(20)]
    assert geodesic(np.array(answers), rotations[:20]).mean() < 4
    assert reads_negatives(estimator) and not reads_negatives(Estimator())
