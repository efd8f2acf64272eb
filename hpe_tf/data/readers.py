"""Recognising a data set from its layout."""

from collections.abc import Callable
from pathlib import Path

from hpe_tf.data.aflw2000 import holds_aflw2000, read_aflw2000
from hpe_tf.data.faces import Faces
from hpe_tf.data.folder import read_folder
from hpe_tf.data.manifest import read_manifest
from hpe_tf.data.renders import SETTINGS, UNFINISHED, bundled_renders, read_renders
from hpe_tf.errors import HpeError

BUNDLED = "bundled"
MANIFEST_NAME = "manifest.csv"
MANIFEST_SUFFIXES = {".csv", ".tsv", ".txt"}

LAYOUTS: list[tuple[Callable[[Path], bool], Callable[[Path], Faces]]] = [
    (lambda folder: (folder / SETTINGS).is_file() or (folder / UNFINISHED).is_file(), read_renders),
    (lambda folder: (folder / MANIFEST_NAME).is_file(), lambda folder: read_manifest(folder / MANIFEST_NAME)),
    (holds_aflw2000, read_aflw2000),
]
"""How to recognise each labelled layout, and its reader."""


def read_faces(data: str | Path) -> Faces:
    """Read "bundled", a CSV manifest, or a folder of renders, of AFLW2000, or of unlabelled faces."""
    if data == BUNDLED:
        return bundled_renders()
    path = Path(data).expanduser()
    if path.is_dir():
        return _read_directory(path)
    if path.is_file() and path.suffix.lower() in MANIFEST_SUFFIXES:
        return read_manifest(path)
    found = "another kind of file" if path.exists() else "nothing there"
    raise HpeError(f"{path}: expected a folder, a .csv manifest or the word {BUNDLED}; found {found}")


def _read_directory(folder: Path) -> Faces:
    # Unpacking an archive often leaves the data set alone in a folder of the same name.
    inside = [path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))]
    for candidate in [folder, *inside] if len(inside) == 1 else [folder]:
        for recognises, read in LAYOUTS:
            if recognises(candidate):
                return read(candidate)
    return read_folder(folder)
