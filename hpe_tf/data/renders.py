"""Folders written by `hpe render`, and the ready renders that come with the package."""

import hashlib
import shutil
import tempfile
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.errors import HpeError, refuse_newer
from hpe_tf.files import cache_folder
from hpe_tf.geometry.landmarks import LANDMARK_COUNT

FORMAT_VERSION = 1
LABELS = "labels.npy"
LABEL_TYPE = np.dtype(
    [
        ("files", "<U28"),
        ("boxes", "<f4", (4,)),
        ("rotations", "<f4", (3, 3)),
        ("landmarks", "<f4", (LANDMARK_COUNT, 2)),
        ("visible", "<f4"),
    ]
)
"""One row of `LABELS`. The fields are those of `Faces`."""
SETTINGS = "renders.json"
UNFINISHED = "unfinished.json"
"""Holds the settings until everything else is written, and is then renamed to `SETTINGS`."""
BUNDLE = Path(__file__).with_name("renders.zip")


class RenderSettings(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    count: int
    seed: int
    size: int
    views: int

    def __str__(self) -> str:
        return f"count {self.count}, seed {self.seed}, size {self.size}, views {self.views}"


def read_settings(path: Path) -> RenderSettings:
    try:
        settings = msgspec.json.decode(path.read_bytes(), type=RenderSettings)
    except msgspec.DecodeError as error:
        raise HpeError(f"{path} is damaged: {error}") from None
    refuse_newer(path, settings.format_version, FORMAT_VERSION)
    return settings


def read_labels(folder: Path) -> Faces:
    """Map a folder's labels into memory, whether or not it is marked as finished."""
    try:
        rows = np.asarray(np.lib.format.open_memmap(folder / LABELS, mode="r"))
        fields: dict[str, Any] = {name: rows[name] for name in LABEL_TYPE.names or ()}
        return Faces("renders", folder, **fields)
    except (IndexError, ValueError):
        raise HpeError(f"{folder / LABELS} is damaged; delete the folder and render it again") from None


def read_renders(folder: str | Path) -> Faces:
    """Read a finished render. Its images are RGBA with straight alpha."""
    folder = Path(folder)
    if (folder / UNFINISHED).exists():
        raise HpeError(f"{folder} is an unfinished render; run the same `hpe render` command again")
    if not (folder / SETTINGS).exists():
        raise HpeError(f"{folder} has no {SETTINGS}, so `hpe render` did not write it")
    read_settings(folder / SETTINGS)
    return read_labels(folder)


def bundled_renders() -> Faces:
    """Return the renders in the package, which need no OpenGL. The first call unpacks them into the cache."""
    folder = cache_folder() / f"renders-{hashlib.sha256(BUNDLE.read_bytes()).hexdigest()[:12]}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            shutil.unpack_archive(BUNDLE, Path(scratch, "renders"))
            try:
                Path(scratch, "renders").rename(folder)
            except OSError:
                if not folder.exists():  # Otherwise another process has just done the same.
                    raise
    return read_renders(folder)
