from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hpe_tf.data.faces import Faces


@pytest.fixture(autouse=True)
def tools_on_path(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "tools")


@pytest.fixture
def faces(tmp_path):
    """One upright "face": a smooth bright spot to the right of its box's centre."""
    y, x = np.mgrid[:201, :201]
    cv2.imwrite(tmp_path / "a.png", (255 * np.exp(-((x - 170) ** 2 + (y - 100) ** 2) / 150)).astype(np.uint8))
    landmarks = np.linspace([60, 60], [80, 70], 68)[None]
    boxes = np.array([[50.0, 50, 150, 150]])
    return Faces("manifest", tmp_path, np.array(["a.png"]), boxes, np.eye(3)[None], landmarks=landmarks)


def turned(axis, degrees):
    return Rotation.from_euler(axis, np.reshape(degrees, (-1, 1)), degrees=True).as_matrix()


def spot_angle(rgb):
    moments = cv2.moments(rgb[..., 0])
    return np.degrees(np.arctan2(moments["m01"] / moments["m00"] - 100, moments["m10"] / moments["m00"] - 100))


def test_resolution_tells_a_staircase_from_a_smooth_output(faces):
    from robustness import resolution

    smooth, stairs = resolution(
        faces, [lambda rgb, _: turned("z", spot_angle(rgb)), lambda rgb, _: turned("z", np.round(spot_angle(rgb)))]
    )
    assert smooth == pytest.approx([0, 0.2, 0], abs=0.02)
    assert stairs == pytest.approx([0.95, 0.2, 12**-0.5], abs=0.06)


def test_stress_measures_error_and_drift(faces):
    from robustness import STRESS_COLUMNS, stress

    # A predictor that turns by a tenth of a degree for each pixel from its box's left edge to x = 50.
    (row,) = stress(faces, [lambda _, boxes: turned("y", (boxes[:, 0] - 50) / 10)])
    assert dict(zip(STRESS_COLUMNS, row, strict=True)) == pytest.approx(
        {"Low light": 0, "32 px face": 3.4, "Grey": 0, "Masked": 0}
        | {"Drift, box moved 10%": 0.5, "Drift, box grown 10%": 0.5},
        abs=1e-6,
    )


def test_a_predictor_that_is_right_has_no_flip_error():
    from group_check import mirrored

    def yaw_from_box(rgb, boxes):
        return turned("y", boxes[:, [0, 2]].mean(axis=1) - rgb.shape[1] / 2)

    answer = mirrored(yaw_from_box)(np.zeros((50, 100, 3), np.uint8), np.array([[60, 0, 80, 20]]))
    np.testing.assert_allclose(answer, turned("y", 20), atol=1e-6)


def test_ages_that_a_spreadsheet_made_into_dates_are_restored(tmp_path):
    from group_check import groups

    ages = "Oct-19", "03-Sep", "more than 70", "0-2", "3-9", "20-29"
    (tmp_path / "labels.csv").write_text("race,gender,age\n" + "".join(f"a,b,{age}\n" for age in ages))
    counts = [(name[5:], mask.sum()) for name, mask in groups(tmp_path / "labels.csv").items() if "Age" in name]
    assert counts == [("0-2", 1), ("3-9", 2), ("10-19", 1), ("20-29", 1), ("more than 70", 1)]
