import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from hpe_tf.cli.main import app
from hpe_tf.data.listing import write_labels
from hpe_tf.data.readers import read_faces
from hpe_tf.errors import HpeError
from hpe_tf.evaluation.protocols import choose_protocol
from hpe_tf.geometry.landmarks import MIRRORED
from hpe_tf.geometry.posit import MODELS

POSE = 30, 10, -20


def points(count=68, pose=POSE):
    yaw, pitch, roll = pose
    turned = Rotation.from_euler("XYZ", [-pitch, yaw, roll], degrees=True).apply(MODELS[count])
    return 200 + 1500 * turned[:, :2] / (1500 + turned[:, 2:])


def write_pts(path, values, image=".png"):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = "".join(f"{x + 0.5:.3f} {y + 0.5:.3f}\r\n" for x, y in values)
    path.write_text(f"version: 1\r\nn_points:  {len(values)}\r\n{{\r\n{rows}}}")
    if image:
        path.with_suffix(image).touch()


def write_table(path, values, name="x{},y{}", first=0):
    header = ",".join(name.format(first + k, first + k) for k in range(len(values)))
    path.write_text(f"file,{header}\n=a.jpg,{','.join(map(str, values.ravel())).replace('nan', '')}\n")
    path.with_name("=a.jpg").touch()
    return path


def test_300w_parts_and_missing_images(tmp_path, caplog):
    for name in "helen/testset/1_1", "ibug/image_003", "lfpw/trainset/image_0001", "300W/01_Indoor/indoor_001":
        write_pts(tmp_path / f"{name}.pts", points())
    write_pts(tmp_path / "300W/01_Indoor/indoor_002.pts", points(), image="")
    faces = read_faces(tmp_path)
    assert "1 of the 5 labelled faces have no image, such as 300W/01_Indoor/indoor_002" in caplog.text
    assert (faces.kind, faces.parts.tolist()) == ("300W", ["private", "test", "test", "train"])
    np.testing.assert_allclose(faces.angles, [POSE] * 4, atol=0.5)
    np.testing.assert_allclose(faces.landmarks[0], points(), atol=0.01)
    assert choose_protocol(faces).name == "300w-partial"
    assert choose_protocol(read_faces(tmp_path / "300W")).name == "300w-private-partial"


def test_the_command_writes_a_manifest_that_reads_back(tmp_path, caplog):
    write_pts(tmp_path / "photos/a, b.pts", points(), ".JPG")
    write_pts(tmp_path / "photos/a, b_2.pts", points(pose=(-50, 0, 5)) + 300, image="")
    write_pts(tmp_path / "photos/c.pts", np.random.default_rng(0).permutation(points()))
    result = CliRunner().invoke(app, ["label", str(tmp_path / "photos"), "-o", str(tmp_path / "out/labels.csv")])
    assert result.exit_code == 0
    assert "c.png are too few, or fit no face" in caplog.text
    faces = read_faces(tmp_path / "out/labels.csv")
    assert faces.files.tolist() == ["../photos/a, b.JPG"] * 2
    np.testing.assert_allclose(faces.angles, [POSE, (-50, 0, 5)], atol=0.5)
    np.testing.assert_allclose(faces.boxes[0], [*points().min(axis=0), *points().max(axis=0)], atol=0.01)


@pytest.mark.parametrize(("count", "name", "first"), [(68, "x{},y{}", 0), (68, "X_{},Y_{}", 1), (21, "x{},y{}", 1)])
def test_a_table_of_landmarks_with_gaps(tmp_path, count, name, first):
    values = points(count)
    values[3], values[18] = np.nan, -1
    write_labels(write_table(tmp_path / "points.csv", values, name, first), tmp_path / "labels.csv")
    assert "\n'=a.jpg," in (tmp_path / "labels.csv").read_text()
    faces = read_faces(tmp_path / "labels.csv")
    np.testing.assert_allclose(faces.angles, [POSE], atol=1)
    np.testing.assert_allclose(faces.boxes[0], [*points().min(axis=0), *points().max(axis=0)], atol=4)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (points()[MIRRORED], "only 0 of 1 sets of points fit a face"),
        (points() * [1, -1], "only 0 of 1"),
        (points() / 400, "in pixels"),
        (points()[:5], "found 10 such columns"),
    ],
)
def test_landmarks_in_another_form_are_refused(tmp_path, values, message):
    with pytest.raises(HpeError, match=message):
        write_labels(write_table(tmp_path / "points.csv", values), None)


def test_the_input_is_never_replaced(tmp_path):
    table = write_table(tmp_path / "points.csv", points())
    with pytest.raises(HpeError, match="also an input"):
        write_labels(table, table)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-40], "a last line }"),
        (lambda text: text.replace(".", ","), "line 4: expected 2 numbers with decimal points"),
        (lambda text: text.replace("{\n", "{\n1 1\n"), "found 69"),
    ],
)
def test_a_damaged_pts_file_is_named(tmp_path, spoil, message):
    write_pts(tmp_path / "a.pts", points())
    (tmp_path / "a.pts").write_text(spoil((tmp_path / "a.pts").read_text()))
    with pytest.raises(HpeError, match=f"a.pts.*{message}"):
        read_faces(tmp_path)
