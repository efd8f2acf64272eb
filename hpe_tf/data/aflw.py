"""AFLW (Köstinger et al.): aflw.sqlite beside a folder flickr/."""

import hashlib
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.data.label_files import MAX_VALUE, check_boxes, present
from hpe_tf.data.locating import with_mapped_boxes
from hpe_tf.data.signs import CHECKED_FACES, settle_convention
from hpe_tf.errors import HpeError
from hpe_tf.geometry.box_pairs import from_corner_and_size
from hpe_tf.geometry.posit import AFLW_POINTS, posit

DATABASES = ("aflw.sqlite", "data/aflw.sqlite")
SPLIT = {"test": 1000, "validation": 2068, "train": 21074}
"""Amador et al.'s sizes. They removed faces with wrong labels; here the faces left over are in no part."""
FACES_QUERY = """
    SELECT face_id, filepath, yaw, pitch, roll, x, y, w, h, MIN(FaceRect.rowid)
    FROM Faces JOIN FaceImages USING (file_id) JOIN FacePose USING (face_id) JOIN FaceRect USING (face_id)
    WHERE w > 0 AND h > 0 GROUP BY face_id ORDER BY face_id"""
POINTS_QUERY = (
    f"SELECT face_id, feature_id - 1, x, y FROM FeatureCoords WHERE feature_id BETWEEN 1 AND {len(AFLW_POINTS)}"
)


def holds_aflw(folder: Path) -> bool:
    return any((folder / name).is_file() for name in DATABASES)


def read_aflw(folder: Path) -> Faces:
    """Read the faces that have a pose and a box. The labels' convention is settled by POSIT on their landmarks."""
    database = next(folder / name for name in DATABASES if (folder / name).is_file())
    ids, files, numbers, landmarks = _query(database)
    boxes, angles = from_corner_and_size(numbers[:, 3:]).astype(np.float32), np.degrees(numbers[:, :3])
    check_boxes(database, boxes, files)
    faces = Faces("AFLW", database.parent / "flickr", files, boxes, None, angles, parts=split(files.tolist()), ids=ids)
    rows = faces.spread(CHECKED_FACES)
    fit = posit(landmarks[rows])
    faces = with_mapped_boxes(settle_convention(faces, rows, fit.rotations, "its landmarks"), rows, fit.boxes)
    return faces.subset(present(faces.root, "AFLW", files.tolist()))


def split(files: list[str]) -> np.ndarray:
    """Return each face's part. Photos are dealt out whole, in the order of their names' hashes."""
    share = min(len(files) / sum(SPLIT.values()), 1)
    room, parts = {part: round(size * share) for part, size in SPLIT.items()}, {}
    for file, count in sorted(Counter(files).items(), key=lambda item: hashlib.sha256(item[0].encode()).digest()):
        if part := next((part for part in room if room[part] >= count), None):
            parts[file] = part
            room[part] -= count
    return np.array([parts.get(file, "") for file in files])


def _query(database: Path) -> tuple[np.ndarray, ...]:
    """Return (N,) ids, (N,) files, (N, 7) yaw, pitch, roll, x, y, w, h, and (N, 21, 2) landmarks with NaN."""
    try:
        with closing(sqlite3.connect(f"{database.resolve().as_uri()}?mode=ro&immutable=1", uri=True)) as connection:
            faces, points = (connection.execute(query).fetchall() for query in (FACES_QUERY, POINTS_QUERY))
        numbers = np.array([face[2:-1] for face in faces], float).reshape(-1, 7)
        rows = {face[0]: row for row, face in enumerate(faces)}
        landmarks = np.full((len(faces), len(AFLW_POINTS), 2), np.nan)
        for face, point, x, y in points:
            if face in rows and abs(x) + abs(y) <= MAX_VALUE:
                landmarks[rows[face], point] = x, y
    except (sqlite3.Error, IndexError, TypeError, ValueError) as error:
        raise HpeError(f"{database} cannot be read as AFLW's labels: {error!s:.200}") from None
    if not faces:
        raise HpeError(f"{database}: expected faces with a pose and a box; found none")
    for row in np.flatnonzero(~(np.abs(numbers) <= MAX_VALUE).all(axis=1)):
        raise HpeError(f"{database}: the pose or box of face {faces[row][0]} is not a number")
    return *(np.array([str(face[column]) for face in faces]) for column in (0, 1)), numbers, landmarks
