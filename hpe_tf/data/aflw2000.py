"""AFLW2000-3D (Zhu et al.): imageNNNNN.jpg, each beside a .mat file of its pose and landmarks."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.data.label_files import check_boxes, names_in, paired_stems
from hpe_tf.data.matlab import read_arrays
from hpe_tf.geometry.boxes import box_around
from hpe_tf.geometry.euler import euler_to_matrix
from hpe_tf.geometry.landmarks import LANDMARK_COUNT

STEM = r"image\d{5}"
POSE_SHAPE = (1, 7)


def holds_aflw2000(folder: Path) -> bool:
    return bool(names_in(folder, rf"{STEM}\.mat"))


def read_aflw2000(folder: Path) -> Faces:
    """Read every face, including the 31 whose labels go beyond ±99°, which protocols leave out."""
    stems = paired_stems(folder, "AFLW2000", STEM, (".jpg", ".mat"))
    # `pt2d` is of no use: it has -1 for hidden points.
    labels = [read_arrays(folder / f"{stem}.mat", Pose_Para=POSE_SHAPE, pt3d_68=(3, LANDMARK_COUNT)) for stem in stems]
    poses, points = map(np.array, zip(*labels, strict=True))
    parts = np.array(["odd" if int(stem[-1]) % 2 else "even" for stem in stems])
    return replace(fitted_faces("AFLW2000", folder, stems, poses, points[:, :2].mT), parts=parts)


def fitted_faces(kind: str, folder: Path, stems: list[str], poses: np.ndarray, landmarks: np.ndarray) -> Faces:
    """Make faces from (N, 1, 7) `Pose_Para`, which starts with pitch, yaw, roll in radians, and (N, 68, 2) pixels."""
    files, landmarks = np.array([f"{stem}.jpg" for stem in stems]), landmarks.astype(np.float32)
    angles, boxes = np.degrees(poses[:, 0, [1, 0, 2]]), box_around(landmarks)
    check_boxes(folder, boxes, files)
    return Faces(kind, folder, files, boxes, euler_to_matrix(angles).astype(np.float32), angles, landmarks)
