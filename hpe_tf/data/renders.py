"""Folders written by `hpe render`, and the ready renders that come with the package."""

import hashlib
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.errors import HpeError
from hpe_tf.files import cache_folder
from hpe_tf.geometry.landmarks import LANDMARK_COUNT
from hpe_tf.versions import decode_versioned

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
CHECKED_ROWS = 1024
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
        return decode_versioned(path, path.read_bytes(), RenderSettings, FORMAT_VERSION)
    except msgspec.DecodeError as error:
        raise HpeError(f"{path} is damaged: {error}") from None


def read_labels(folder: Path) -> Faces:
    """Map a folder's labels into memory, whether or not it is marked as finished."""
    damaged = HpeError(f"{folder / LABELS} is damaged; delete the folder and render it again")
    try:
        rows = np.lib.format.open_memmap(folder / LABELS, mode="r")
    except OSError:
        raise
    except Exception:  # NumPy hands the header to Python's parser, whose errors share no type
        raise damaged from None
    if rows.dtype != LABEL_TYPE or rows.ndim != 1 or not len(rows) or not _sound(folder / LABELS, rows.offset):
        raise damaged
    fields: dict[str, Any] = {name: np.asarray(rows[name]) for name in LABEL_TYPE.names or ()}
    return Faces("renders", folder, **fields)


def _sound(path: Path, offset: int) -> bool:
    """Say whether every name is text and every number finite. Reading, unlike mapping, keeps the memory small."""
    with path.open("rb") as file:
        file.seek(offset)
        while len(rows := np.fromfile(file, LABEL_TYPE, CHECKED_ROWS)):
            text = rows["files"].copy().view("<u4").max() <= sys.maxunicode
            if not (text and all(np.isfinite(rows[name]).all() for name in (LABEL_TYPE.names or ())[1:])):
                return False
    return True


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
