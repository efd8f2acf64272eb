"""AFW (Zhu and Ramanan): testimages/anno.mat beside the photos. Only its yaw, in steps of 15°, is a usable label."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.data.label_files import check_boxes, present
from hpe_tf.data.locating import locate, with_mapped_boxes
from hpe_tf.data.signs import MAX_ERROR, MIN_FACES, clearly_positive
from hpe_tf.errors import HpeError
from hpe_tf.geometry.euler import compose, decompose, wrap

LABELS = ("anno.mat", "testimages/anno.mat")
ORDER = "zxy"  # yaw about the head's own upright axis, as a person judges it; it stays distinct in profile


def holds_afw(folder: Path) -> bool:
    return any((folder / name).is_file() for name in LABELS)


def read_afw(folder: Path) -> Faces:
    """Read every face. So that it can be trained on, pitch and roll are the default model's, or zero if it missed."""
    path = next(folder / name for name in LABELS if (folder / name).is_file())
    files, boxes, yaw = _read_cells(path)
    check_boxes(path, boxes, files)
    there = present(path.parent, "AFW", files.tolist())
    faces = Faces("AFW", path.parent, files, boxes, order=ORDER).subset(there)
    found, rotations, _ = locate(faces)
    faces, angles = with_mapped_boxes(faces, np.arange(len(faces)), found), decompose(rotations, ORDER)
    angles[:, 0] = yaw[there] * _sign(path, yaw[there], angles[:, 0])
    angles = np.nan_to_num(angles)
    return replace(faces, angles=angles, rotations=compose(angles, ORDER).astype(np.float32))


def _sign(path: Path, labels: np.ndarray, estimates: np.ndarray) -> int:
    known = np.isfinite(estimates)
    errors = {sign: np.abs(wrap(sign * labels - estimates))[known] for sign in (1, -1)}
    for sign, own in errors.items():
        if len(own) >= MIN_FACES and clearly_positive(errors[-sign] - own) and np.quantile(own, 0.75) <= MAX_ERROR:
            return sign
    raise HpeError(
        f"{path}: AFW does not state the sign of yaw, and the default model cannot settle it: over {known.sum()} faces "
        f"it is {errors[1].mean():.0f}° from the labels, and {errors[-1].mean():.0f}° from their negatives"
    )


def _read_cells(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (N,) files, (N, 4) boxes and (N,) yaw. HDF5 holds MATLAB's cells as references, and arrays transposed."""
    import h5py

    faces = []
    try:
        with h5py.File(path, "r") as file:
            for name, boxes, poses in zip(*file["anno"][:3], strict=True):
                text = "".join(map(chr, file[name][()].ravel()))
                for box, pose in zip(file[boxes][()].ravel(), file[poses][()].ravel(), strict=True):
                    faces.append((text, file[box][()].T.reshape(4), file[pose][()].reshape(3)[0]))
        files, corners, yaw = zip(*faces, strict=True)
        corners, yaw = np.array(corners, np.float32) - 0.5, np.array(yaw, float)  # MATLAB counts pixels from one
    except Exception as error:  # h5py passes on HDF5's errors as many kinds
        raise HpeError(f"{path} cannot be read as AFW's HDF5 cells of names, boxes and poses: {error!s:.200}") from None
    if not (np.abs(yaw) <= 180).all():
        raise HpeError(f"{path}: expected yaw in degrees; found up to {np.abs(yaw).max():g}")
    return np.array(files), corners, yaw
