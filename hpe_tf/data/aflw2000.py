"""AFLW2000-3D (Zhu et al.): imageNNNNN.jpg, each beside a .mat file of its pose and landmarks."""

import re
import zlib
from pathlib import Path

import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.errors import HpeError
from hpe_tf.geometry.boxes import box_around
from hpe_tf.geometry.euler import euler_to_matrix
from hpe_tf.geometry.landmarks import LANDMARK_COUNT

NAME = re.compile(r"image(\d{5})\.(jpg|mat)")


def holds_aflw2000(folder: Path) -> bool:
    return any(NAME.fullmatch(path.name) for path in folder.glob("*.mat"))


def file_numbers(faces: Faces) -> np.ndarray:
    """Return the (N,) NNNNN of each face's file name."""
    return np.array([int(re.sub(r"\D", "", file)) for file in faces.files])


def read_aflw2000(folder: Path) -> Faces:
    """Read every face, including the 31 whose labels go beyond ±99°, which protocols leave out."""
    names = {path.name for path in folder.iterdir() if NAME.fullmatch(path.name)}
    stems = sorted({Path(name).stem for name in names})
    if missing := sorted({stem + suffix for stem in stems for suffix in (".jpg", ".mat")} - names):
        raise HpeError(
            f"{folder}: AFLW2000 has a .mat file beside each .jpg, but {len(missing)} of the {len(stems)} pairs "
            f"are incomplete; the first lacks {missing[0]}"
        )
    angles, landmarks = map(np.array, zip(*(_read_labels(folder / f"{stem}.mat") for stem in stems), strict=True))
    files = np.array([f"{stem}.jpg" for stem in stems])
    rotations = euler_to_matrix(angles).astype(np.float32)
    return Faces("AFLW2000", folder, files, box_around(landmarks), rotations, angles, landmarks)


def _read_labels(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return yaw, pitch, roll in degrees, and (68, 2) landmarks. `pt2d` is of no use: it has -1 for hidden points."""
    from scipy.io.matlab import MatReadError, loadmat

    try:
        fields = loadmat(path, variable_names=("Pose_Para", "pt3d_68"))
        pitch, yaw, roll = np.degrees(fields["Pose_Para"][0, :3].astype(np.float64))
        landmarks = fields["pt3d_68"].reshape(3, LANDMARK_COUNT)[:2].T.astype(np.float32)
    except KeyError as error:
        raise HpeError(f"{path}: expected AFLW2000's fields Pose_Para and pt3d_68, found no {error}") from None
    except (MatReadError, IndexError, NotImplementedError, OSError, TypeError, ValueError, zlib.error) as error:
        raise HpeError(f"{path} cannot be read as AFLW2000 labels: {error}") from None
    if not np.isfinite(yaw + pitch + roll + landmarks).all():
        raise HpeError(f"{path} holds NaN or infinity")
    return np.array([yaw, pitch, roll]), landmarks
