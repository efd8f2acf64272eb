"""Tables, functions, intervals, warnings, the box study and the report."""

import base64
import json
import re
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

from hpe_tf.cli.main import app
from hpe_tf.data.faces import Faces
from hpe_tf.errors import HpeError
from hpe_tf.evaluation.box_study import study_boxes
from hpe_tf.evaluation.metrics import intervals
from hpe_tf.evaluation.overlaps import overlap_warnings
from hpe_tf.evaluation.scoring import evaluate
from hpe_tf.runtime.model_file import resolve_model

ANSWERS = "image00002.jpg,13,5,-5\nimage00004,-45,6,20\nC:\\x\\image00007.jpg,70,-10,0\n"


def written(path, text):
    path.write_text(text)
    return path


def test_a_table_is_scored_and_its_gaps_are_counted(aflw2000):
    table = written(aflw2000 / "answers.csv", f"file,yaw,pitch,roll\n{ANSWERS}other.jpg,0,0,0\n")
    result = json.loads(CliRunner().invoke(app, ["eval", str(aflw2000), "--model", str(table), "--json"]).stdout)
    assert (result["count"], result["missed"], result["excluded"], result["skipped"]) == (3, 1, 1, 2)
    assert [result[key] for key in ("yaw", "pitch", "roll")] == pytest.approx([1, 2, 0], abs=1e-3)
    assert result["warnings"] == ["check the model's training data: AFLW2000 is made of AFLW's photos"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("other.jpg,10,0,0\n", "expected images of AFLW2000, such as image00002.jpg; found 'other.jpg'"),
        (ANSWERS + "image00002.jpg,1,2,3\n", "line 5: image00002.jpg has 1 labelled and 2 listed faces"),
        (ANSWERS + "old/image00002.jpg,1,2,3\n", "could both be image00002.jpg"),
        ("image00002.jpg,0.17,0.09,-0.09\n", "expected angles in degrees"),
    ],
)
def test_a_doubtful_table_is_refused(aflw2000, rows, message):
    with pytest.raises(HpeError, match=message):
        evaluate(aflw2000, written(aflw2000 / "answers.csv", f"path,yaw,pitch,roll\n{rows}"))


def test_boxes_tell_a_photos_faces_apart(tmp_path):
    (tmp_path / "a.jpg").touch()
    header = "path,yaw,pitch,roll,x0,y0,x1,y1\n"
    labels = written(tmp_path / "labels.csv", f"{header}a.jpg,10,0,0,0,0,20,20\na.jpg,-40,0,0,50,0,70,20\n")
    rows = "a.jpg,-44,0,0,40,-15,80,25\n", "a.jpg,80,0,0,100,0,120,20\n", "a.jpg,12,0,0,1,1,20,20\n"
    whole = evaluate(labels, written(tmp_path / "answers.csv", header + "".join(rows)))
    assert (whole.protocol, whole.count, whole.yaw) == ("manifest", 2, pytest.approx(3, abs=1e-3))
    part = evaluate(labels, written(tmp_path / "answers.csv", header + "".join(rows[:2])))
    assert (part.protocol, part.count, part.missed) == ("manifest-partial", 1, 1)


def test_a_function_from_a_file(aflw2000, monkeypatch):
    monkeypatch.syspath_prepend(".")  # so that the path is put back afterwards
    written(aflw2000 / "beside_it.py", "MIDDLE = 128\n")
    code = "from beside_it import MIDDLE\ndef pose(rgb, boxes):\n    return [rgb[36, 32].astype(int) - MIDDLE]\n"
    score = evaluate(aflw2000, f"{written(aflw2000 / 'mine.py', code)}:pose")
    assert (score.yaw, score.pitch, score.roll) == pytest.approx((2, 1.5, 3), abs=1e-3)
    for name, message in (":other", "no function named 'other'"), ("", "name the function"):
        with pytest.raises(HpeError, match=message):
            evaluate(aflw2000, f"{aflw2000 / 'mine.py'}{name}")


@pytest.mark.parametrize(
    ("answer", "message"),
    [([1, 2, 3], r"found the shape \(3,\)"), ([np.ones((3, 3))], "not rotations"), ({}, "found a dict")],
)
def test_a_functions_wrong_answer_is_named(aflw2000, answer, message):
    with pytest.raises(HpeError, match=message):
        evaluate(aflw2000, lambda rgb, boxes: answer)


def test_a_wrong_sign_is_noticed(tmp_path):
    angles = np.random.default_rng(0).uniform(-40, 40, (30, 3))
    for name, signs in ("labels", [1, 1, 1]), ("answers", [1, -1, 1]):
        rows = "".join(f"{row}.jpg,{y},{p},{r}\n" for row, (y, p, r) in enumerate(angles * signs))
        written(tmp_path / f"{name}.csv", f"path,yaw,pitch,roll\n{rows}")
    for row in range(30):
        (tmp_path / f"{row}.jpg").touch()
    assert not evaluate(tmp_path / "labels.csv", tmp_path / "labels.csv").warnings
    (warning,) = evaluate(tmp_path / "labels.csv", tmp_path / "answers.csv").warnings
    assert warning.startswith("pitch would score better with the other sign")


def test_the_interval_is_scipys_and_does_not_shrink_for_repeated_frames():
    errors = np.random.default_rng(0).exponential(4, (300, 6))
    expected = stats.bootstrap([errors[:, 0]], np.mean, n_resamples=4000, method="percentile", rng=1)
    own = intervals(errors, np.arange(300))["mae"]
    assert own == pytest.approx(expected.confidence_interval, abs=0.05)
    assert intervals(np.tile(errors, (9, 1)), np.tile(np.arange(300), 9))["mae"] == pytest.approx(own)
    assert np.isnan(intervals(errors, np.zeros(300))["mae"]).all()


@pytest.mark.parametrize(
    ("kind", "part", "trained_on", "warns"),
    [
        ("AFLW", "test", "labelled faces from AFLW@train", False),
        ("AFLW", "test", "labelled faces from AFLW", True),
        ("AFLW2000", "odd", "labelled faces from AFLW@train", True),
        ("AFLW2000", "odd", "unlabelled faces from AFLW2000@even", False),
        ("AFLW2000", "odd", "labelled faces from 300W-LP", False),
        ("300W", "test", "labelled faces from 300W-LP@train", True),
        ("300W", "private", "labelled faces from 300W-LP", False),
        ("Biwi-FSA-Net", "", "unlabelled faces from Biwi+@mine.txt", True),
        ("Biwi+", "", "labelled faces from SynHead", True),
        ("Biwi+", "", "labelled faces from SynHead@kinect", False),
        ("AFW", "", "labelled faces rendered by hpe_tf", False),
    ],
)
def test_overlaps(kind, part, trained_on, warns):
    faces = Faces(kind, Path("data"), np.array(["a.jpg"]), np.zeros((1, 4)))
    assert len(overlap_warnings(replace(faces, parts=np.array([part])), [f"1,000 {trained_on}"])) == warns


def test_the_box_study_undoes_a_scale_and_a_shift(aflw2000, colour_model):
    rows = "".join(f"image0000{number}.jpg,8,0,56,48\n" for number in (2, 4, 9))
    study = study_boxes(aflw2000, str(written(aflw2000 / "boxes.csv", f"path,x0,y0,x1,y1\n{rows}")), colour_model)
    assert (*study.fit.scale, *study.fit.shift) == pytest.approx((0.5, 0.5, 0, 0.25))
    everything, missed, common, unchanged, transformed = study.rows.values()
    assert (everything.count, missed.count, common.count, missed.roll) == (4, 1, 3, pytest.approx(12, abs=1e-3))
    assert transformed.mae == pytest.approx(common.mae) == pytest.approx(14 / 9, abs=1e-3)
    assert unchanged.mae > 20


def test_the_report_draws_the_faces_that_are_far_off(aflw2000):
    page = aflw2000 / "out/report.html"
    rows = ANSWERS.replace("-45,6,20", "45,0,20")
    evaluate(aflw2000, written(aflw2000 / "answers.csv", f"path,yaw,pitch,roll\n{rows}"), report=page)
    text = page.read_text("utf-8")
    assert "1 of 3 faces have a geodesic error above 15°" in text
    assert "image00004.jpg\nerror 90°\nlabel -45 +0 +20\nmodel +45 +0 +20" in text
    assert text.count("<svg") == 3 and "http" not in text
    (jpeg,) = re.findall('base64,([^"]+)', text)
    pixels = cv2.imdecode(np.frombuffer(base64.b64decode(jpeg), np.uint8), cv2.IMREAD_COLOR_RGB).astype(int)
    assert pixels[75, 115].argmax() == 2 and pixels[75, 35].argmax() == 1  # blue to the right, green to the left
    with pytest.raises(HpeError, match=r"ends in \.html"):
        evaluate(aflw2000, aflw2000 / "answers.csv", report=aflw2000 / "answers.csv")


def test_a_run_folders_report_has_learning_curves(aflw2000):
    run = aflw2000 / "run"
    run.mkdir()
    (run / "model.tflite").write_bytes(resolve_model("default").read_bytes())
    written(run / "history.csv", "step,loss,skipped,mae\n10,5.0,0,nan\n20,2.5,0,7\n")
    evaluate(aflw2000, run, report=run / "page.html")
    curves = (run / "page.html").read_text("utf-8").partition("Learning curves")[2]
    assert curves.count("<svg") == 2 and "validation MAE" in curves
