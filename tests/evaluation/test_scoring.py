import json
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from hpe_tf.cli.main import app
from hpe_tf.data.faces import Faces
from hpe_tf.data.readers import read_faces
from hpe_tf.errors import HpeError
from hpe_tf.evaluation.metrics import mean_errors
from hpe_tf.evaluation.predictors import predict_faces, with_detector
from hpe_tf.evaluation.protocols import choose_protocol
from hpe_tf.evaluation.scoring import evaluate, score
from hpe_tf.runtime.estimator import Estimator


def reported(angles):
    yaw, pitch, roll = np.transpose(angles)
    return Rotation.from_euler("XYZ", np.stack([-pitch, yaw, roll], -1), degrees=True)


class FixedDetector:
    def __init__(self, *boxes):
        self.boxes = np.array(boxes, np.float32).reshape(-1, 4)

    def detect(self, rgb, min_face=None):
        return self.boxes, np.ones(len(self.boxes), np.float32)


def test_errors_wrap_around_and_match_scipy():
    predicted, true = reported([[10, 178, -179], [-20, 0, 5]]), reported([[13, -178, 179], [-21, 2, 5]])
    errors = mean_errors(predicted.as_matrix(), true.as_matrix())
    assert (errors.yaw, errors.pitch, errors.roll, errors.mae) == pytest.approx((2, 3, 1, 2))
    assert errors.geodesic == pytest.approx(np.degrees((predicted * true.inv()).magnitude()).mean())


def test_the_command_scores_known_errors(aflw2000, colour_model):
    arguments = ["eval", str(aflw2000), "--model", str(colour_model)]
    result = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)
    assert (result["protocol"], result["count"], result["skipped"]) == ("aflw2000-partial", 4, 1)
    assert [result[key] for key in ("yaw", "pitch", "roll", "mae")] == pytest.approx([2, 1.5, 3, 6.5 / 3], abs=1e-3)
    assert {band: errors["count"] for band, errors in result["by_yaw"].items()} == {"0-30": 2, "30-60": 1, "60-90": 1}
    assert result["by_yaw"]["60-90"]["geodesic"] == pytest.approx(12, abs=1e-3)
    assert "scored 4, skipped 1 (1 outside the protocol)" in CliRunner().invoke(app, arguments).stdout


def test_halves(aflw2000, colour_model):
    even, odd = (evaluate(aflw2000, colour_model, f"aflw2000-{half}") for half in ("even", "odd"))
    assert (even.count, even.skipped, odd.count, odd.skipped) == (2, 1, 2, 0)
    assert (even.pitch, even.roll, odd.pitch, odd.roll) == pytest.approx((3, 0, 0, 6), abs=1e-3)


def test_only_a_complete_data_set_gets_the_plain_protocol_name(aflw2000):
    faces = read_faces(aflw2000)
    assert choose_protocol(faces.subset(np.zeros(2000, int))).name == "aflw2000"
    with pytest.raises(HpeError, match="no protocol 'aflw200'; use aflw2000, "):
        evaluate(aflw2000, protocol="aflw200")
    with pytest.raises(HpeError, match="no faces for manifest; use aflw2000, aflw2000-even, aflw2000-odd"):
        choose_protocol(faces, "manifest")
    with pytest.raises(HpeError, match="5 images without pose labels"):
        choose_protocol(replace(faces, rotations=None))


def test_an_unreadable_image_is_counted_and_fails_the_command(aflw2000, colour_model):
    (aflw2000 / "image00007.jpg").write_text("not an image")
    result = CliRunner().invoke(app, ["eval", str(aflw2000), "--model", str(colour_model), "--json"])
    counts = json.loads(result.stdout)
    assert (result.exit_code, counts["count"], counts["skipped"], counts["unreadable"]) == (1, 3, 2, 1)


def test_a_box_outside_its_image_is_counted_too(tmp_path, colour_model, caplog):
    for name in "ab":
        cv2.imwrite(tmp_path / f"{name}.png", np.full((30, 40, 3), 128, np.uint8))
    rows = "a.png,9,0,0,-5,-5,20,20\nb.png,9,0,0,0,30,20,50\n"
    (tmp_path / "faces.csv").write_text(f"path,yaw,pitch,roll,x0,y0,x1,y1\n{rows}")
    result = evaluate(tmp_path / "faces.csv", colour_model)
    assert (result.protocol, result.count, result.unreadable) == ("manifest-partial", 1, 1)
    assert "b.png: a box lies outside the 40×30 image" in caplog.text


def test_a_manifest_row_without_a_box_is_a_chip(tmp_path, colour_model):
    cv2.imwrite(tmp_path / "a.png", np.full((30, 40, 3), (128, 138, 148), np.uint8))
    (tmp_path / "faces.csv").write_text("path,yaw,pitch,roll\na.png,26,10,0\n")
    assert evaluate(tmp_path / "faces.csv", colour_model).mae == pytest.approx(2, abs=1e-3)


def test_detections_are_matched_to_faces_and_misses_are_counted(tmp_path, colour_model):
    image = np.full((40, 120, 3), 128, np.uint8)
    image[:, :40, 2], image[:, 40:80, 2] = 138, 158
    cv2.imwrite(tmp_path / "a.png", image)
    rows = ["10,5,5,35,35", "10,9,9,39,39", "34,45,5,75,35", "0,85,5,115,35"]  # the second overlaps the first
    (tmp_path / "faces.csv").write_text("path,pitch,roll,yaw,x0,y0,x1,y1\n" + "".join(f"a.png,0,0,{r}\n" for r in rows))
    faces = read_faces(tmp_path / "faces.csv")

    def scored(*boxes):
        return score(
            faces, with_detector(Estimator(colour_model, detector=FixedDetector(*boxes))), choose_protocol(faces)
        )

    result = scored([44, 4, 77, 37], [5, 5, 34, 34])
    assert (result.count, result.missed, result.skipped, result.yaw) == (2, 2, 2, pytest.approx(2, abs=1e-3))
    with pytest.raises(HpeError, match="none of the 4 faces"):
        scored()


def test_renders_get_a_background(tmp_path):
    bgra = np.full((32, 32, 4), (255, 0, 255, 0), np.uint8)
    bgra[8:24, 8:24] = 30, 20, 10, 255
    cv2.imwrite(tmp_path / "a.png", bgra)
    seen = []
    faces = Faces("renders", tmp_path, np.array(["a.png"]), np.array([[8.0, 8, 24, 24]]))
    predict_faces(faces, lambda rgb, boxes: seen.append(rgb) or np.eye(3))
    assert (seen[0][8:24, 8:24] == (10, 20, 30)).all()
    assert not (seen[0] == (255, 0, 255)).all(axis=-1).any()


def test_a_head_that_faces_away_is_not_counted_as_frontal(aflw2000):
    rotations = reported([[170, 5, 0], [-100, -10, 20], [20, 0, 0], [0, 80, 0], [-75, 0, 170]]).as_matrix()
    faces = replace(read_faces(aflw2000), kind="renders", rotations=rotations, angles=None)
    bands = score(faces, lambda rgb, boxes: np.eye(3), choose_protocol(faces)).by_yaw
    assert {band: errors.count for band, errors in bands.items()} == {"0-30": 2, "60-90": 1, "90-180": 2}


def test_scoring_and_its_report_need_no_extra(aflw2000):
    blocked = (
        "import sys; from hpe_tf.cli import main; sys.modules |= dict.fromkeys(main.TRAINING_MODULES); main.main()"
    )
    command = [sys.executable, "-c", blocked, "eval", aflw2000, "--json", "--report", aflw2000 / "page.html"]
    assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["count"] == 4


def test_a_manifest_without_usable_labels_is_named(tmp_path):
    (tmp_path / "a.png").touch()
    (tmp_path / "rad.csv").write_text("path,yaw,pitch,roll,x0,y0,x1,y1\na.png,0.1,0.2,0.3,5,5,35,35\n")
    with pytest.raises(HpeError, match=r"rad\.csv: expected a labelled"):
        evaluate(tmp_path / "rad.csv")
