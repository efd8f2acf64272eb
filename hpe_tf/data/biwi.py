"""Biwi (Fanelli et al.), and the variants of it that Kuhnke and Ostermann publish as .npz files."""

import logging
import zipfile
from pathlib import Path

import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.data.label_files import MAX_VALUE, check_boxes, names_in, number_rows, paired_stems, present, read_lines
from hpe_tf.data.locating import SAMPLE, locate, with_mapped_boxes
from hpe_tf.errors import HpeError
from hpe_tf.geometry.box_pairs import from_corner_and_size
from hpe_tf.geometry.euler import REPORTED_ORDER, compose, decompose, euler_to_matrix, matrix_to_euler
from hpe_tf.geometry.rotations import nearest_rotation

SEQUENCE, STEM, CALIBRATION = r"\d\d", r"frame_\d{5}", "rgb.cal"
SUBFOLDERS = ("", "hpdb", "faces_0")
HEAD_REACH = np.array([[-100, -100, 0], [100, 100, 0]])  # mm from the labelled centre; it tells the sitter from others
UNCALIBRATED = np.array([[517.679, 0, 320], [0, 517.679, 240.5], [0, 0, 1]]), np.eye(3), np.zeros(3)
PLUS_ORDER = "zyx"
VARIANTS = {
    "plus": ("Biwi+", "Biwi_plus.npz", PLUS_ORDER),
    "plus-uncalibrated": ("Biwi+uncalibrated", "Biwi_plus_non_cal.npz", PLUS_ORDER),
    "fsanet": ("Biwi-FSA-Net", "Biwi_FSA-Net.npz", REPORTED_ORDER),
    "dockerface": ("Biwi-Dockerface", "Biwi_Dockerface.npz", REPORTED_ORDER),
    "whenet": ("Biwi-WHENet", "Biwi_WHENet.npz", REPORTED_ORDER),
}
"""Each variant's kind, its file, and the Euler order in which its scores are published."""
MAX_UNPACKED_BYTES = 1 << 28

log = logging.getLogger(__name__)


def holds_biwi(folder: Path) -> bool:
    return _frames_folder(folder) is not None or any((folder / file).is_file() for _, file, _ in VARIANTS.values())


def read_biwi(folder: Path, calibrated: bool = True) -> Faces:
    """Read every frame, with a rough box around the head. `calibrated` turns poses into the colour camera's frame."""
    root = _require_frames(folder)
    sequences = [name for name in names_in(root, SEQUENCE) if (root / name).is_dir()]
    if calibrated and not any((root / name / CALIBRATION).exists() for name in sequences):
        log.warning("%s has no %s files, so its poses stay in the depth camera's frame", root, CALIBRATION)
        calibrated = False
    files, poses, corners = [], [], []
    for name in sequences:
        intrinsics, turn, shift = _read_calibration(root / name / CALIBRATION) if calibrated else UNCALIBRATED
        for stem in paired_stems(root / name, "Biwi", STEM, ("_rgb.png", "_pose.txt")):
            path = root / name / f"{stem}_pose.txt"
            rotation, centre = _rigid(path, number_rows(path, read_lines(path), 3, count=4))
            files.append(f"{name}/{stem}_rgb.png")
            poses.append(turn @ rotation)
            corners.append((turn @ centre + shift + HEAD_REACH) @ intrinsics.T)
    rays, rotations = np.array(corners), nearest_rotation(np.array(poses))
    boxes = (rays[..., :2] / np.maximum(rays[..., 2:], 1)).reshape(-1, 4).astype(np.float32)
    kind = "Biwi" if calibrated else "Biwi-uncalibrated"
    return _faces(kind, root, np.array(files), boxes, matrix_to_euler(rotations), REPORTED_ORDER)


def read_variant(folder: Path, variant: str) -> Faces:
    """Read the frames, labels and boxes that a variant's file lists."""
    root, (kind, name, _) = _require_frames(folder), VARIANTS[variant]
    if not (paths := [path for path in (folder / name, root / name, root.parent / name) if path.is_file()]):
        raise HpeError(f"{folder}: expected {name} from github.com/kuhnkeF/headposeplus here; found no such file")
    listed = read_variant_labels(paths[0], variant, root)
    faces = listed.subset(present(root, kind, listed.files.tolist()))
    rows = faces.spread(SAMPLE)
    return with_mapped_boxes(faces, rows, locate(faces.subset(rows)).boxes)


def read_variant_labels(path: Path, variant: str, root: Path) -> Faces:
    """Read a variant's file alone, with its boxes as they are. Arrays of pickled objects are refused."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB")
        with np.load(path, allow_pickle=False) as arrays:
            files, boxes, angles = arrays["images"], arrays["bbox"].astype(float), arrays["ypr"].astype(float)
    except Exception as error:  # NumPy and zipfile pass on a dozen kinds
        raise HpeError(f"{path} cannot be read as arrays named images, bbox and ypr: {error!s:.200}") from None
    count = files.size
    if files.dtype.kind != "U" or (files.shape, boxes.shape, angles.shape) != ((count,), (count, 4), (count, 3)):
        raise HpeError(
            f"{path}: expected N names, N boxes and N poses; found {files.shape}, {boxes.shape}, {angles.shape}"
        )
    if not (np.abs(np.hstack([boxes, angles])) <= MAX_VALUE).all():
        raise HpeError(f"{path} holds NaN or an impossibly large number")
    boxes = from_corner_and_size(boxes).astype(np.float32)
    check_boxes(path, boxes, files)
    kind, _, order = VARIANTS[variant]
    return _faces(kind, root, files, boxes, decompose(euler_to_matrix(angles), order), order)


def _faces(kind: str, root: Path, files: np.ndarray, boxes: np.ndarray, angles: np.ndarray, order: str) -> Faces:
    rotations = compose(angles, order).astype(np.float32)
    return Faces(kind, root, files, boxes, rotations, angles, order=order, groups=files.astype("U2"))


def _frames_folder(folder: Path) -> Path | None:
    for root in (folder / name for name in SUBFOLDERS):
        if any(names_in(root / name, rf"{STEM}_(pose\.txt|rgb\.png)") for name in names_in(root, SEQUENCE)):
            return root
    return None


def _require_frames(folder: Path) -> Path:
    if (root := _frames_folder(folder)) is None:
        raise HpeError(
            f"{folder}: expected Biwi's NN/frame_NNNNN_rgb.png and _pose.txt, here or in hpdb/ or faces_0/; "
            f"found {', '.join(names_in(folder)[:5])}"
        )
    return root


def _read_calibration(path: Path) -> tuple[np.ndarray, ...]:
    """Return the camera matrix, and the rotation and translation from the depth camera to this one."""
    if not path.is_file():
        raise HpeError(f"{path} is missing, though other sequences have one; add @uncalibrated to do without")
    lines = read_lines(path)
    rows = number_rows(path, lines[:3] + lines[4:8], 3, count=7)
    return rows[:3], *_rigid(path, rows[3:])


def _rigid(path: Path, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split (4, 3) rows into a rotation and a translation."""
    if np.abs(rows[:3] @ rows[:3].T - np.eye(3)).max() > 0.05 or np.linalg.det(rows[:3]) < 0:
        raise HpeError(f"{path}: expected a rotation matrix, found {rows[:3].tolist()}")
    return rows[:3], rows[3]
