import numpy as np
import pytest
from scipy.io import savemat
from scipy.spatial.transform import Rotation

from hpe_tf.data.readers import read_faces
from hpe_tf.errors import HpeError


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def reported(yaw, pitch, roll):
    return Rotation.from_euler("XYZ", [-pitch, yaw, roll], degrees=True).as_matrix()


@pytest.fixture
def aflw2000(tmp_path):
    folder = tmp_path / "AFLW2000"
    touch(folder, "image00002.jpg", "image00013.jpg", "._image00002.mat", "Code/ModelGeneration/shape.mat")
    points = np.stack([np.linspace(100, 200, 68), np.linspace(330, 150, 68), np.zeros(68)])
    for name, pitch_yaw_roll in ("image00002", (10, 20, 30)), ("image00013", (-120, 5, 0)):
        pose = np.r_[np.radians(pitch_yaw_roll), 220, 160, -80, 0.001][None]
        savemat(folder / f"{name}.mat", {"Pose_Para": pose, "pt3d_68": points, "pt2d": -np.ones((2, 21))})
    return folder


def test_aflw2000(aflw2000):
    faces = read_faces(aflw2000)
    assert (faces.kind, faces.path(1)) == ("AFLW2000", aflw2000 / "image00013.jpg")
    np.testing.assert_allclose(faces.angles, [[20, 10, 30], [5, -120, 0]])
    np.testing.assert_allclose(faces.rotations[0], reported(20, 10, 30), atol=1e-6)
    assert faces.boxes[0].tolist() == [100, 150, 200, 330]
    assert faces.landmarks[0, 0].tolist() == [100, 330]
    assert read_faces(aflw2000.parent).root == aflw2000


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "1 of the 2 pairs are incomplete; the first lacks image00002.mat"),
        (lambda path: path.with_suffix(".jpg").unlink(), "lacks image00002.jpg"),
        (lambda path: path.write_bytes(path.read_bytes()[:300]), "image00002.mat cannot be read"),
        (lambda path: path.write_bytes(b""), "image00002.mat cannot be read"),
        (lambda path: savemat(path, {"Pose_Para": np.zeros((1, 7))}), "found no pt3d_68"),
        (lambda path: savemat(path, {"Pose_Para": [[np.nan] * 7], "pt3d_68": np.ones((3, 68))}), "holds NaN"),
    ],
)
def test_a_damaged_aflw2000_is_refused(aflw2000, spoil, message):
    spoil(aflw2000 / "image00002.mat")
    with pytest.raises(HpeError, match=message):
        read_faces(aflw2000)


def test_manifest(tmp_path):
    touch(tmp_path, "in/a.jpg", "b.jpg")
    rows = f"roll,pitch,yaw,path,x0,y0,x1,y1\n30,10,20,in\\a.jpg,1,2,3,4\n0,0,0,{tmp_path / 'b.jpg'},,,,\n"
    (tmp_path / "manifest.csv").write_text(rows)
    for faces in read_faces(tmp_path), read_faces(str(tmp_path / "manifest.csv")):
        assert [faces.path(0), faces.path(1)] == [tmp_path / "in/a.jpg", tmp_path / "b.jpg"]
        np.testing.assert_allclose(faces.rotations, [reported(20, 10, 30), np.eye(3)], atol=1e-6)
        np.testing.assert_array_equal(faces.boxes, [[1, 2, 3, 4], [np.nan] * 4])


def test_angles_are_optional_and_small_ones_need_a_unit(tmp_path):
    touch(tmp_path, "a.jpg")
    (tmp_path / "bare.csv").write_text("path\na.jpg\n")
    (tmp_path / "small.csv").write_text("path,yaw (deg),pitch,roll\na.jpg,1,2,3\n")
    assert read_faces(tmp_path / "bare.csv").rotations is None
    assert read_faces(tmp_path / "small.csv").angles.tolist() == [[1, 2, 3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,yaw,pitch,roll\n", "lists no images"),
        ("path,yaw,pitch\na.jpg,10,20\n", "found no roll"),
        ("path,yaw,pitch,roll\na.jpg,12345,0,0\n", "beyond 360"),
        ("path\na.jpg\nb.jpg\n", r"line 3: .*b.jpg is missing \(1 of 2\)"),
        ("path,x,y,w,h\na.jpg,1,2,3,4\n", "x0, y0, x1, y1"),
    ],
)
def test_a_wrong_manifest_is_refused(tmp_path, text, message):
    touch(tmp_path, "a.jpg")
    (tmp_path / "faces.csv").write_text(text)
    with pytest.raises(HpeError, match=message):
        read_faces(tmp_path / "faces.csv")


def test_a_folder_of_images_is_unlabelled(tmp_path):
    touch(tmp_path, "b.JPG", "a/c.png", "._b.jpg", "notes.txt")
    faces = read_faces(tmp_path)
    assert (faces.kind, faces.files.tolist(), faces.rotations) == ("folder", ["a/c.png", "b.JPG"], None)
    assert np.isnan(faces.boxes).all()


@pytest.mark.parametrize(
    ("names", "target", "message"),
    [
        ((), "", "found no files"),
        (("a.mp4", "b.mp4", "c.txt"), "", r"expected a data set, .* found 2 \.mp4, 1 \.txt"),
        (("a.zip",), "a.zip", "found another kind of file"),
        ((), "absent", "found nothing there"),
        (("unfinished.json", "0.png"), "", "unfinished render"),
    ],
)
def test_other_things_are_named(tmp_path, names, target, message):
    touch(tmp_path, *names)
    with pytest.raises(HpeError, match=message):
        read_faces(tmp_path / target)


def test_paths_may_start_at_the_current_folder_if_all_do(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    touch(tmp_path, "sub/a.jpg", "out/b.jpg")
    (tmp_path / "out/p.csv").write_text("path\nsub/a.jpg\n")
    assert read_faces("out/p.csv").path(0).samefile("sub/a.jpg")
    (tmp_path / "out/p.csv").write_text("path\nsub/a.jpg\nb.jpg\n")
    with pytest.raises(HpeError, match="missing"):
        read_faces("out/p.csv")
