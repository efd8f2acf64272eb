"""The one data set type."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Faces:
    """A list of faces in image files, with whatever labels their source has. It holds no pixels."""

    kind: str
    """The format: "renders", "AFLW2000", "manifest" or "folder"."""
    root: Path
    files: np.ndarray
    """(N,) paths, relative to `root` or absolute. Several faces may share one."""
    boxes: np.ndarray
    """(N, 4) x0, y0, x1, y1 in pixels. A row of NaN means that the image is a tight chip of one face."""
    rotations: np.ndarray | None = None
    """(N, 3, 3) head to camera."""
    angles: np.ndarray | None = None
    """(N, 3) yaw, pitch, roll as the source gives them. Beyond 90° of yaw they differ from those of `rotations`."""
    landmarks: np.ndarray | None = None
    """(N, 68, 2) in pixels."""
    visible: np.ndarray | None = None
    """(N,) the share of the inner landmarks that can be seen."""

    def __len__(self) -> int:
        return len(self.files)

    def path(self, index: int) -> Path:
        return self.root / str(self.files[index])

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
