"""300W-LP (Zhu et al.): faces of 300W, each warped into a series of poses, and all of those mirrored."""

import re
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from hpe_tf.data.aflw2000 import POSE_SHAPE, fitted_faces
from hpe_tf.data.faces import Faces
from hpe_tf.data.label_files import names_in, paired_stems
from hpe_tf.data.locating import SAMPLE
from hpe_tf.data.matlab import read_arrays
from hpe_tf.data.signs import MAX_ERROR
from hpe_tf.errors import HpeError
from hpe_tf.geometry.landmarks import LANDMARK_COUNT, MIRRORED
from hpe_tf.geometry.posit import posit
from hpe_tf.geometry.rotations import geodesic

SOURCE, FLIP = "(AFW|HELEN|IBUG|LFPW)", "_Flip"
STEM = rf"{SOURCE}_\D*\d.*"
PHOTO = re.compile(r"\D*\d+")  # what follows numbers the photo's faces, then each face's poses
IMAGE_WIDTH = 450
VALIDATION_ONE_IN = 20


def holds_large_pose(folder: Path) -> bool:
    return any(names_in(folder / name, rf"{STEM}\.mat") for name in names_in(folder, f"{SOURCE}({FLIP})?"))


def read_large_pose(folder: Path) -> Faces:
    """Read the folders that are there. All faces made from one photo are in the same part."""
    stems = [
        f"{name}/{stem}"
        for name in names_in(folder, f"{SOURCE}({FLIP})?")
        for stem in paired_stems(folder / name, "300W-LP", STEM, (".jpg", ".mat"))
    ]
    labels = [_read_labels(folder, stem) for stem in tqdm(stems, unit="face", delay=2, leave=False, disable=None)]
    faces = fitted_faces("300W-LP", folder, stems, *map(np.array, zip(*labels, strict=True)))
    _check_landmarks(faces.subset(faces.spread(SAMPLE)))
    photos = [PHOTO.findall(stem.partition("/")[2])[0] for stem in stems]
    parts = ["train" if zlib.crc32(photo.encode()) % VALIDATION_ONE_IN else "validation" for photo in photos]
    return replace(faces, parts=np.array(parts), groups=np.array(photos))


def _read_labels(folder: Path, stem: str) -> tuple[np.ndarray, np.ndarray]:
    """Return `Pose_Para` and (68, 2) landmarks. The `pt2d` beside the pose can be those of the face before warping."""
    (pose,) = read_arrays(folder / f"{stem}.mat", Pose_Para=POSE_SHAPE)
    own, twin = (folder / f"landmarks/{name}_pts.mat" for name in (stem, stem.replace(f"{FLIP}/", "/")))
    path = own if own.exists() else twin
    if not path.exists():
        raise HpeError(f"{folder}: expected the landmarks of {stem}.jpg in {twin}; found no such file")
    (points,) = read_arrays(path, pts_2d=(LANDMARK_COUNT, 2))
    return pose, (points if path == own else points[MIRRORED] * [-1, 1] + [IMAGE_WIDTH, 0]).astype(np.float32)


def _check_landmarks(faces: Faces) -> None:
    assert faces.landmarks is not None and faces.rotations is not None
    error = np.quantile(geodesic(posit(faces.landmarks).rotations, faces.rotations), 0.75)
    if not error <= MAX_ERROR:
        raise HpeError(f"{faces.root}: a quarter of 300W-LP's poses are over {error:.0f}° from those of its landmarks")
