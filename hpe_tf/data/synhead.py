"""SynHead (Gu et al.): SET/NN.csv holds a motion, and SET/HEAD/NN/ its frames as performed by each of ten heads."""

import re
from pathlib import Path

import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.data.label_files import names_in, number_rows, read_lines
from hpe_tf.data.locating import locate
from hpe_tf.data.signs import CHECKED_FACES, settle_convention
from hpe_tf.errors import HpeError

HEAD, MOTION = r"[fm]\d\d", r"\d\d"


def holds_synhead(folder: Path) -> bool:
    return bool(_sets(folder))


def read_synhead(folder: Path) -> Faces:
    """Read all sets, or the one that `folder` is. Each is a part. The frames have no boxes yet."""
    files, rows, parts, heads = [], [], [], []
    for each in _sets(folder):
        for head in names_in(each, HEAD):
            for motion in names_in(each / head, MOTION):
                frames, labels = _read_sequence(each / head / motion, each / f"{motion}.csv")
                place = (each / head / motion).relative_to(folder).as_posix()
                files += [f"{place}/{frame}" for frame in frames]
                rows.append(labels)
                parts += [each.resolve().name.lower()] * len(frames)
                heads += [head] * len(frames)
    if not files:
        raise HpeError(f"{folder}: expected SynHead's frames in folders such as f01/00/; found none")
    boxes, angles = np.full((len(files), 4), np.nan, np.float32), np.concatenate(rows)[:, [1, 0, 2]]
    faces = Faces(
        "SynHead", folder, np.array(files), boxes, None, angles, parts=np.array(parts), groups=np.array(heads)
    )
    sample = faces.spread(CHECKED_FACES)
    return settle_convention(faces, sample, locate(faces.subset(sample)).rotations, "the default model")


def _sets(folder: Path) -> list[Path]:
    candidates = folder, *(folder / name for name in names_in(folder, r"[^.]+"))
    return [each for each in candidates if names_in(each, rf"{MOTION}\.csv") and names_in(each, HEAD)]


def _read_sequence(folder: Path, motion: Path) -> tuple[list[str], np.ndarray]:
    """Return the frames' names in the order of their numbers, and their (N, 3) pitch, yaw, roll."""
    if not motion.is_file():
        raise HpeError(f"{folder}: expected the poses of these frames in {motion}; found no such file")
    frames = sorted(names_in(folder, r"[^.].*\.png"), key=lambda name: [*map(int, re.findall(r"\d+", name))])
    labels = number_rows(motion, read_lines(motion), 3)
    if len(frames) != len(labels):
        raise HpeError(
            f"{folder}: expected a frame for each of the {len(labels)} rows of {motion}; found {len(frames)}"
        )
    return frames, labels
