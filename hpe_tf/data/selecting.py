"""Choosing faces by a named part or by a user's list, and telling which image a user's path means."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.data.label_files import read_lines
from hpe_tf.errors import HpeError
from hpe_tf.runtime.images import IMAGE_SUFFIXES
from hpe_tf.tables import PATH_SYNONYMS, read_table

TABLE_SUFFIXES = {".csv", ".tsv"}
HEADERS = {"path", "id", "face_id", *PATH_SYNONYMS}


class FileIndex:
    """Finds the image that a path means, though it may come from another folder or computer, or lack its suffix.

    A path means an image if either ends in the whole of the other.
    """

    def __init__(self, faces: Faces) -> None:
        self._endings, self._whole = defaultdict(list), defaultdict(list)
        for file in dict.fromkeys(faces.files.tolist()):
            steps = _steps(file)
            self._whole[steps].append(file)
            for start in range(len(steps)):
                self._endings[steps[start:]].append(file)

    def __call__(self, path: str) -> list[str]:
        """Return the files that `path` could mean."""
        steps = _steps(path)
        whole = next((self._whole[steps[i:]] for i in range(len(steps)) if steps[i:] in self._whole), None)
        files = whole or self._endings.get(steps, [])
        return [file for file in files if Path(file).suffix == Path(path).suffix] or files


def choose(faces: Faces, selector: str) -> Faces:
    """Keep the faces of the part, or those in the list, that `selector` names."""
    parts = [] if faces.parts is None else [part for part in np.unique(faces.parts).tolist() if part]
    path = Path(selector).expanduser()
    if selector in parts:
        chosen = faces.in_part(selector)
    elif path.is_file():
        chosen = _listed(faces, path)
    else:
        known = f"one of the parts found ({', '.join(parts)}) or " if parts else ""
        raise HpeError(f"{faces.name}: expected {known}a list file after the @; found {selector!r}")
    return replace(faces.subset(chosen), selection=f"{faces.selection}@{path.name}")


def _listed(faces: Faces, path: Path) -> np.ndarray:
    """Each entry is an image, a face's id, or a group such as a sequence."""
    index, rows, named = FileIndex(faces), faces.rows_by_file(), defaultdict(list)
    for names in (faces.ids, faces.groups):
        for row, name in enumerate([] if names is None else names.tolist()):
            named[name.lstrip("0")].append(row)  # spreadsheets drop leading zeros
    chosen = np.zeros(len(faces), bool)
    for entry in _entries(path):
        if entry.lstrip("0") in named:
            chosen[named[entry.lstrip("0")]] = True
        elif len(files := index(entry)) == 1:
            chosen[rows[files[0]]] = True
        else:
            problem = f"could be {' or '.join(files[:2])}" if files else f"is not in {faces.name}"
            raise HpeError(f"{path}: {entry[:200]!r} {problem}; list images such as {faces.files[0]}")
    if not chosen.any():
        raise HpeError(f"{path} lists no faces")
    return chosen


def _entries(path: Path) -> list[str]:
    if path.suffix.lower() in TABLE_SUFFIXES:
        return read_table(path, ["path"]).paths()
    lines = [text.strip('"') for _, text in read_lines(path)]
    return [line for line in lines if not line.startswith("#") and line.lower() not in HEADERS]


def _steps(path: str) -> tuple[str, ...]:
    """Split a path into its folders and its name without an image's suffix."""
    stem, dot, suffix = path.rpartition(".")
    bare = stem if (dot + suffix).lower() in IMAGE_SUFFIXES else path
    return tuple(step for step in re.split(r"[/\\]", unicodedata.normalize("NFC", bare)) if step not in ("", ".", ".."))
