"""The one data set type."""

import os
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hpe_tf.geometry.euler import REPORTED_ORDER

USERS_KINDS = ("renders", "manifest", "landmarks", "folder")


@dataclass(frozen=True)
class Faces:
    """A list of faces in image files, with whatever labels their source has. It holds no pixels."""

    kind: str
    """One of `USERS_KINDS`, or the name of a public data set."""
    root: Path
    files: np.ndarray
    """(N,) paths, relative to `root` or absolute. Several faces may share one."""
    boxes: np.ndarray
    """(N, 4) x0, y0, x1, y1 in pixels, around the landmarks. NaN means that the image is a tight chip of one face."""
    rotations: np.ndarray | None = None
    """(N, 3, 3) head to camera."""
    angles: np.ndarray | None = None
    """(N, 3) yaw, pitch, roll in `order`, with our signs. Beyond 90° they differ from those of `rotations`."""
    landmarks: np.ndarray | None = None
    """(N, 68, 2) in pixels."""
    visible: np.ndarray | None = None
    """(N,) the share of the inner landmarks that can be seen."""
    order: str = REPORTED_ORDER
    """The Euler order in which the source gives its labels."""
    source_boxes: np.ndarray | None = None
    """(N, 4) the source's own, if it draws them another way. `boxes` are these, scaled and shifted."""
    detected: np.ndarray | None = None
    """(N,) if `boxes` come from our detector, whether it found the face."""
    searched: np.ndarray | None = None
    """(N,) whether the image came without a box and is a whole photo, so that its largest face was taken."""
    parts: np.ndarray | None = None
    """(N,) the named part that each face is in, such as "train"."""
    groups: np.ndarray | None = None
    """(N,) a name shared by faces that are not independent: their sequence, or the photo that they were made from."""
    ids: np.ndarray | None = None
    """(N,) the source's names for its faces."""
    selection: str = ""
    """The parts and lists that chose these faces, as in "@train"."""
    table: Path | None = None
    """The manifest that lists them."""

    @property
    def origin(self) -> Path:
        """What the user named, for messages."""
        return self.table or self.root

    @property
    def name(self) -> str:
        """What to call these faces, without giving away a path."""
        return (self.root.resolve().name if self.kind in USERS_KINDS else self.kind) + self.selection

    def __len__(self) -> int:
        return len(self.files)

    def path(self, index: int) -> Path:
        return self.root / str(self.files[index])

    def in_part(self, part: str) -> np.ndarray:
        """Return the (N,) mask of the faces in a named part."""
        return np.zeros(len(self), bool) if self.parts is None else self.parts == part

    def rows_by_file(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, file in enumerate(self.files.tolist()):
            rows[file].append(row)
        return dict(rows)

    def stamps(self) -> list[tuple[int, int, int] | None]:
        """Return, for each face, something that changes when its file does."""
        return [_stamp(f"{self.root / name}") for name in self.files.tolist()]

    def spread(self, count: int) -> np.ndarray:
        """Return the sorted indices of up to `count` faces from all over the list."""
        return np.unique(np.linspace(0, len(self) - 1, count).round().astype(int))

    def subset(self, rows: np.ndarray | slice) -> "Faces":
        """Select faces by mask, indices or slice."""
        chosen: dict[str, Any] = {
            name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, **chosen)


def chip_box(width: int, height: int) -> np.ndarray:
    """Return where the landmarks are expected in an image that shows one face from forehead to chin."""
    half = 0.385 * min(width, height)
    return np.array([width / 2 - half, height / 2 - half, width / 2 + half, height / 2 + half], np.float32)


def _stamp(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
