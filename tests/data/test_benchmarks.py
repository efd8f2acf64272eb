"""The public data sets' readers, on rendered heads of known pose that are written in each documented layout."""

import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import cv2
import h5py
import numpy as np
import pytest
from scipy.io import savemat
from scipy.spatial.transform import Rotation

from hpe_tf.data import aflw
from hpe_tf.data.cache import load_crops
from hpe_tf.data.photos import read_photo
from hpe_tf.data.readers import read_all_faces, read_faces
from hpe_tf.data.renders import bundled_renders
from hpe_tf.errors import HpeError
from hpe_tf.evaluation.box_study import study_boxes
from hpe_tf.evaluation.scoring import evaluate
from hpe_tf.geometry.boxes import overlap
from hpe_tf.geometry.landmarks import MIRRORED
from hpe_tf.geometry.posit import MEAN_FACE
from hpe_tf.runtime.images import write_image

COUNT = 60
MODEL_ERROR = 9  # degrees, geodesic. A wrong sign or order gives twice as much or more.
COLOUR_CAMERA = Rotation.from_euler("xyz", [-1, 1, 6], degrees=True)


@pytest.fixture(scope="module")
def heads():
    faces = bundled_renders()
    faces = faces.subset(np.flatnonzero((faces.visible > 0.7) & (faces.rotations[:, 2, 2] > 0.45))[: 2 * COUNT : 2])
    photos = [read_photo(faces, row) for row in range(COUNT)]
    poses = Rotation.from_matrix(faces.rotations)
    return SimpleNamespace(photos=photos, poses=poses, boxes=faces.boxes, landmarks=faces.landmarks, faces=faces)


def angles_between(faces, poses):
    return np.degrees((Rotation.from_matrix(faces.rotations) * poses.inv()).magnitude())


def loose_boxes(boxes):
    """Squares as x, y, w, h: 1.5 times as large, and higher up."""
    side = 1.5 * (boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True)
    return np.hstack([(boxes[:, :2] + boxes[:, 2:] - side) / 2 - side * [0, 0.1], side, side])


def assert_around_landmarks(faces, boxes):
    assert np.nanmedian(overlap(faces.boxes, boxes).diagonal()) > 0.8


def rows_of(*matrices):
    return "".join("".join(" ".join(map(str, row)) + " \n" for row in matrix) + "\n" for matrix in matrices)


def write_biwi(root, heads):
    """Each sitter has a larger bystander. The last frame shows nobody else."""
    intrinsics, shift = np.array([[517.679, 0, 320], [0, 517.679, 240.5], [0, 0, 1]]), np.array([-24, 6, -13])
    for row, photo in enumerate(heads.photos[:12]):
        folder, frame = root / f"{1 + row // 6:02}", np.full((360, 440, 3), 120, np.uint8)
        frame[:180, :180] = cv2.resize(heads.photos[-1], (180, 180))
        frame[170 : 170 + len(photo), 260 : 260 + len(photo)] = photo * (row < 11)
        write_image(folder / f"frame_{row:05}_rgb.png", frame)
        centre = np.linalg.solve(intrinsics, [260 + len(photo) / 2, 170 + len(photo) / 2, 1]) * 1100
        pose = (COLOUR_CAMERA.inv() * heads.poses[row]).as_matrix(), [COLOUR_CAMERA.inv().apply(centre - shift)]
        (folder / f"frame_{row:05}_pose.txt").write_text(rows_of(*pose))
        (folder / "rgb.cal").write_text(
            rows_of(intrinsics, [[0] * 4], COLOUR_CAMERA.as_matrix(), [shift], [[640, 480]])
        )
    return heads.boxes[:12] + np.array([260, 170, 260, 170])


def write_variant(path, heads, boxes, rows):
    pitch, yaw, roll = heads.poses[:12].as_euler("XYZ", degrees=True).T
    images = np.array([f"{1 + row // 6:02}/frame_{row:05}_rgb.png" for row in range(12)])
    np.savez(path, images=images[rows], bbox=boxes[rows], ypr=np.column_stack([yaw, -pitch, roll])[rows])


@pytest.fixture(scope="module")
def biwi(tmp_path_factory, heads):
    top = tmp_path_factory.mktemp("biwi")
    boxes = write_biwi(top / "hpdb", heads)
    write_variant(top / "Biwi_plus.npz", heads, loose_boxes(boxes), slice(None))
    write_variant(top / "Biwi_FSA-Net.npz", heads, loose_boxes(boxes) + np.array([4, 0, 0, 0]), slice(8))
    return top, boxes


def test_biwi_finds_the_sitter_and_counts_a_miss(biwi, heads, caplog):
    top, boxes = biwi
    faces = read_all_faces(top)
    assert angles_between(faces, heads.poses[:12]).max() < 0.01
    assert not faces.detected[11] and faces.detected.sum() >= 9
    assert_around_landmarks(faces.subset(faces.detected), boxes[faces.detected])
    assert len(read_faces(top)) == faces.detected.sum()
    assert "which the detector missed" in caplog.text
    score = evaluate(top)
    assert (score.protocol, score.count + score.missed, score.skipped) == ("biwi-partial", 12, score.missed)
    assert score.missed and score.geodesic < MODEL_ERROR


def test_biwi_without_calibration(biwi, heads, tmp_path):
    shutil.copytree(biwi[0] / "hpdb", tmp_path / "faces_0")
    (tmp_path / "faces_0/01/rgb.cal").unlink()
    with pytest.raises(HpeError, match=r"01/rgb.cal is missing"):
        read_faces(tmp_path)
    asked = read_all_faces(f"{tmp_path}@uncalibrated")
    (tmp_path / "faces_0/02/rgb.cal").unlink()
    for faces in asked, read_all_faces(tmp_path):
        assert faces.kind == "Biwi-uncalibrated"
        assert angles_between(faces, COLOUR_CAMERA.inv() * heads.poses[:12]).max() < 0.01
    (tmp_path / "faces_0/01/frame_00001_rgb.png").write_bytes(b"")
    assert evaluate(tmp_path).unreadable == evaluate(tmp_path).unreadable == 1  # the second time from the cache
    with pytest.raises(HpeError, match="no faces for biwi; use biwi-uncalibrated"):
        evaluate(tmp_path, protocol="biwi")
    with pytest.raises(HpeError, match=r"expected Biwi_plus.npz"):
        evaluate(tmp_path, protocol="biwi+")
    (tmp_path / "faces_0/02/frame_00007_pose.txt").write_text(rows_of(np.ones((4, 3))))
    with pytest.raises(HpeError, match="expected a rotation matrix"):
        read_faces(tmp_path)
    (tmp_path / "faces_0/01/frame_00002_rgb.png").unlink()
    with pytest.raises(HpeError, match=r"the first lacks frame_00002_rgb.png"):
        read_faces(tmp_path)
    for path in tmp_path.rglob("*.txt"):
        path.unlink()
    with pytest.raises(HpeError, match="5 of the 5 pairs are incomplete"):  # not a folder of unlabelled chips
        read_faces(tmp_path)


def test_biwi_plus_is_scored_in_its_own_euler_order(biwi, heads):
    top, boxes = biwi
    faces = read_faces(top / "Biwi_plus.npz")
    assert_around_landmarks(faces, boxes)
    by_file, given = {read_photo(faces, row).tobytes(): heads.poses[row] for row in range(12)}, []

    def rolled(rgb, boxes):
        given.append(boxes[0, 2] - boxes[0, 0])
        return [(Rotation.from_euler("z", 9, degrees=True) * by_file[rgb.tobytes()]).as_matrix()]

    plus = evaluate(top, rolled, "biwi+", source_boxes=True)
    assert sorted(given) == pytest.approx(sorted(loose_boxes(boxes)[:, 2]), abs=0.01)
    assert (plus.protocol, plus.count) == ("biwi+-partial+source-boxes", 12)
    assert (plus.yaw, plus.pitch, plus.roll) == pytest.approx((0, 0, 9), abs=0.01)
    other = evaluate(top, rolled, "biwi-fsanet")
    assert other.count == 8 and other.yaw > 1


def test_two_biwi_variants_are_compared_on_their_common_frames(biwi):
    study = study_boxes(biwi[0], "biwi-fsanet", protocol="biwi+")
    assert [errors.count for errors in study.rows.values()] == [12, 4, 8, 8, 8]
    assert study.fit.shift[1] == pytest.approx(0.1, abs=0.03)


def test_a_variant_is_never_unpickled(biwi, tmp_path):
    class Planted:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.savez(tmp_path / "Biwi_plus.npz", images=np.array([Planted()]), bbox=np.ones((1, 4)), ypr=np.ones((1, 3)))
    with pytest.raises(HpeError, match=r"expected Biwi's NN/frame_NNNNN_rgb.png .* found Biwi_plus.npz"):
        read_faces(tmp_path)
    shutil.copytree(biwi[0] / "hpdb/01", tmp_path / "01")
    with pytest.raises(HpeError, match="cannot be read as arrays"):
        read_faces(f"{tmp_path}@plus")
    assert not (tmp_path / "ran").exists()


def test_large_pose_mirrors_landmarks_and_splits_by_photo(tmp_path, heads):
    names = [f"HELEN_{row // 2}_{row % 2 + 1}_0" for row in range(COUNT)]
    (tmp_path / "landmarks/HELEN").mkdir(parents=True)
    for row, name in enumerate(names):
        photo = np.pad(heads.photos[row], ((0, 0), (0, 450 - len(heads.photos[row])), (0, 0)))
        pitch, yaw, roll = heads.poses[row].as_euler("XYZ")
        for folder, side in ("HELEN", 1), ("HELEN_Flip", -1):
            write_image(tmp_path / f"{folder}/{name}.jpg", photo[:, ::side])
            fields = {"Pose_Para": [[-pitch, side * yaw, side * roll, 0, 0, 0, 1]], "pt2d": np.zeros((2, 68))}
            savemat(tmp_path / f"{folder}/{name}.mat", fields, do_compression=True)
        savemat(tmp_path / f"landmarks/HELEN/{name}_pts.mat", {"pts_2d": heads.landmarks[row]})
    faces = read_faces(tmp_path)
    own, twin = (faces.files.tolist().index(f"{folder}/{names[7]}.jpg") for folder in ("HELEN", "HELEN_Flip"))
    assert angles_between(faces.subset([own]), heads.poses[7]).max() < 0.01
    np.testing.assert_allclose(faces.landmarks[twin, MIRRORED, 0], 450 - heads.landmarks[7, :, 0])
    assert evaluate(tmp_path).geodesic < MODEL_ERROR
    train, validation = (read_faces(f"{tmp_path}@{part}").files for part in ("train", "validation"))
    photos = [{file.split("/")[1].split("_")[1] for file in part} for part in (train, validation)]
    assert (len(train), len(validation)) == (4 * len(photos[0]), 4 * len(photos[1]))
    assert len(photos[0]) + len(photos[1]) == COUNT // 2
    for name in names:
        shutil.copy(tmp_path / f"HELEN/{name}.mat", tmp_path / "HELEN_Flip")
    with pytest.raises(HpeError, match="from those of its landmarks"):
        read_faces(tmp_path)
    shutil.rmtree(tmp_path / "landmarks")
    with pytest.raises(HpeError, match="expected the landmarks of HELEN/"):
        read_faces(tmp_path)


def write_synhead(root, heads, labels):
    (root / "kinect/f01/00").mkdir(parents=True, exist_ok=True)
    for row in range(COUNT):
        shutil.copy(heads.faces.path(row), root / f"kinect/f01/00/{row}.png")  # 10.png sorts before 2.png as text
    np.savetxt(root / "kinect/00.csv", labels, delimiter=",")


@pytest.mark.parametrize(("order", "signs"), [("XYZ", (1, 1, 1)), ("ZYX", (-1, 1, -1)), ("YXZ", (1, -1, -1))])
def test_synhead_signs_and_order_are_settled(tmp_path, heads, order, signs):
    turns = heads.poses.as_euler(order, degrees=True)
    write_synhead(tmp_path, heads, turns[:, [order.index(axis) for axis in "XYZ"]] * signs)
    faces = read_all_faces(f"{tmp_path}@kinect")
    assert faces.order == order.lower()
    assert angles_between(faces, heads.poses).max() < 0.01
    assert_around_landmarks(faces, heads.boxes)


def test_synhead_labels_that_fit_no_reading_are_refused(tmp_path, heads):
    turns = heads.poses.as_euler("XYZ", degrees=True)
    for labels, message in [
        (np.roll(turns, 1, axis=0), "cannot settle them: in the best reading"),
        (np.radians(turns), "cannot settle them"),
        (turns[1:], "expected a frame for each of the 59 rows"),
    ]:
        write_synhead(tmp_path, heads, labels)
        with pytest.raises(HpeError, match=message):
            read_faces(tmp_path)


def write_aflw(root, heads, turns):
    """`turns` holds roll, pitch and yaw. Hidden landmarks have no row."""
    points = heads.landmarks[:, [17, 19, 21, 22, 24, 26, 36, 37, 39, 42, 44, 45, 2, 31, 30, 35, 14, 48, 66, 54, 8]]
    ids = range(39341, 39341 + COUNT)
    tables = {
        "Faces(face_id, file_id)": [(id, f"{id}.jpg") for id in ids],
        "FaceImages(file_id, filepath)": [(f"{id}.jpg", f"0/image{id}.jpg") for id in ids],
        "FacePose(face_id, roll, pitch, yaw)": [(id, *row) for id, row in zip(ids, turns.tolist(), strict=True)],
        "FaceRect(face_id, x, y, w, h)": [(id, *row) for id, row in zip(ids, loose_boxes(heads.boxes), strict=True)],
        "FeatureCoords(face_id, feature_id, x, y)": [
            (id, k + 1, *points[row, k].tolist()) for row, id in enumerate(ids) for k in range(21) if (row + k) % 7
        ],
    }
    for id, photo in zip(ids, heads.photos, strict=True):
        write_image(root / f"data/flickr/0/image{id}.jpg", photo)
    with closing(sqlite3.connect(root / "data/aflw.sqlite")) as database, database:
        for table, rows in tables.items():
            database.execute(f"CREATE TABLE {table}")
            database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)


def test_aflw(tmp_path, heads):
    write_aflw(tmp_path / "aflw", heads, heads.poses.as_euler("ZXY") * [-1, 1, -1])
    faces = read_faces(tmp_path)
    assert faces.order == "zxy"
    assert angles_between(faces, heads.poses).max() < 0.01
    assert_around_landmarks(faces, heads.boxes)
    assert len(load_crops(read_faces(f"{tmp_path}@train"), 16, 1.3)["rotation"]) == 52
    assert (evaluate(tmp_path).protocol, evaluate(tmp_path).count) == ("aflw-partial", 2)
    (tmp_path / "aflw/mine.txt").write_text("39342\n0\\image39345.jpg\n")
    listed = evaluate(f"{tmp_path}@{tmp_path / 'aflw/mine.txt'}")
    assert (listed.protocol, listed.count) == ("aflw@mine.txt", 2)
    shutil.rmtree(tmp_path / "aflw/data/flickr")
    with pytest.raises(HpeError, match=r"expected the images of 60 labelled AFLW faces, such as .*; found none"):
        read_faces(tmp_path)


def test_a_sign_that_the_data_cannot_show_is_refused(tmp_path, heads):
    turns = heads.poses.as_euler("ZXY")
    level = Rotation.from_euler("ZXY", turns * [0, 1, 1])
    points = np.array([level[row].apply(MEAN_FACE)[:, :2] / 2 + 64 for row in range(COUNT)])
    turns[:, 0] = np.radians(2) * (-1) ** (np.arange(COUNT) // 2)  # the landmarks know nothing of this roll
    write_aflw(tmp_path, SimpleNamespace(**vars(heads) | {"landmarks": points}), turns)
    with pytest.raises(HpeError, match="fit about as well"):
        read_faces(tmp_path)


def test_the_aflw_split_has_the_papers_sizes_and_keeps_photos_whole():
    files = np.array([f"0/image{number:05}.jpg" for number in np.random.default_rng(0).integers(60000, size=24384)])
    parts = aflw.split(files.tolist())
    assert [(parts == part).sum() for part in ("train", "validation", "test")] == [21074, 2068, 1000]
    assert len(set(zip(files, parts, strict=True))) == len(set(files))
    assert aflw.split(files[::-1].tolist())[::-1].tolist() == parts.tolist()
    assert files[parts == "test"][0] == "0/image38217.jpg"  # the split must never change


def write_afw(root, heads, yaw):
    """Two faces to a photo, in MATLAB's version 7.3: cells are references, and arrays are transposed."""
    boxes = loose_boxes(heads.boxes)
    root.mkdir(parents=True)
    with h5py.File(root / "anno.mat", "w", userblock_size=512) as file:

        def stored(value, dtype=None):
            return file.create_dataset(f"#refs#/{len(file.get('#refs#', []))}", data=value, dtype=dtype).ref

        cells = file.create_dataset("anno", (4, COUNT // 2), h5py.ref_dtype)
        for column, pair in enumerate(np.arange(COUNT).reshape(-1, 2)):
            write_image(root / f"{column}.jpg", np.hstack([heads.photos[row] for row in pair]))
            corners = boxes[pair, :2] + [[0, 0], [len(heads.photos[0]), 0]]
            corners = np.stack([corners, corners + boxes[pair, 2:]], axis=-1)
            cells[0, column] = stored([[ord(letter)] for letter in f"{column}.jpg"], np.uint16)
            cells[1, column] = stored([[stored(each)] for each in corners], h5py.ref_dtype)
            cells[2, column] = stored([[stored([[yaw[row]], [0], [0]])] for row in pair], h5py.ref_dtype)


@pytest.mark.parametrize("sign", [1, -1])
def test_afw_is_scored_by_yaw_alone(tmp_path, heads, sign):
    yaw = np.round(heads.poses.as_euler("ZXY", degrees=True)[:, 2] / 15) * 15
    write_afw(tmp_path / "testimages", heads, sign * yaw)
    faces = read_faces(tmp_path)
    np.testing.assert_array_equal(faces.angles[:, 0], yaw)
    assert np.median(angles_between(faces, heads.poses)) < MODEL_ERROR
    frontal = evaluate(tmp_path, lambda rgb, boxes: np.zeros((len(boxes), 3)), report=tmp_path / "page.html")
    assert (frontal.success, frontal.yaw) == pytest.approx((np.mean(np.abs(yaw) <= 15), np.abs(yaw).mean()))
    assert np.isnan([frontal.mae, frontal.pitch, frontal.roll, frontal.geodesic]).all()
    assert "300W-LP is made from AFW's photos" in frontal.warnings[0]
    assert f"{(np.abs(yaw) > 15).sum()} of 60 faces have a yaw error" in (tmp_path / "page.html").read_text("utf-8")


def test_afw_labels_that_fit_neither_sign_are_refused(tmp_path, heads):
    write_afw(tmp_path / "testimages", heads, np.abs(heads.poses.as_euler("ZXY", degrees=True)[:, 2]))
    with pytest.raises(HpeError, match="cannot settle it"):
        read_faces(tmp_path)
