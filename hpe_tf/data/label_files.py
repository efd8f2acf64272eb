"""What the readers share: listing files, pairing images with labels, and reading rows of plain numbers."""

import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from hpe_tf.errors import HpeError

MAX_TEXT_BYTES = 1 << 26
MAX_VALUE = 1e9

log = logging.getLogger(__name__)


def names_in(folder: Path, pattern: str = r"[^.].*") -> list[str]:
    """Return the sorted names in `folder` that match a regular expression, or none if it is not a folder."""
    return sorted(filter(re.compile(pattern).fullmatch, os.listdir(folder))) if folder.is_dir() else []  # noqa: PTH208


def paired_stems(folder: Path, kind: str, stem: str, endings: tuple[str, str]) -> list[str]:
    """Return the stems that match the expression `stem`. Each must be there with both endings."""
    names = set(names_in(folder, f"({stem})({'|'.join(map(re.escape, endings))})"))
    stems = sorted({name.removesuffix(endings[0]).removesuffix(endings[1]) for name in names})
    if missing := sorted({stem + ending for stem in stems for ending in endings} - names):
        raise HpeError(
            f"{folder}: {kind} has a *{endings[1]} file beside each *{endings[0]}, but {len(missing)} of the "
            f"{len(stems)} pairs are incomplete; the first lacks {missing[0]}"
        )
    return stems


def present(root: Path, kind: str, files: Iterable[str]) -> np.ndarray:
    """Return the mask of the labelled images that exist. Warn of the others, and refuse if there are only others."""
    files = list(files)
    there = np.array([os.path.isfile(f"{root}/{file}") for file in files], bool)  # noqa: PTH113
    if not there.any():
        example = f", such as {root / files[0][:200]}" if files else ""
        raise HpeError(f"{root}: expected the images of {len(files)} labelled {kind} faces{example}; found none")
    if not there.all():
        first = files[int(there.argmin())]
        log.warning("%s: %d of the %d labelled faces have no image, such as %s", root, sum(~there), len(files), first)
    return there


def read_lines(path: Path) -> list[tuple[int, str]]:
    """Return the number and stripped text of each line that is not blank."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise HpeError(f"{path}: text files of labels are limited to {MAX_TEXT_BYTES >> 20} MB")
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise HpeError(f"{path} is not UTF-8 text") from None
    return [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]


def number_rows(path: Path, lines: list[tuple[int, str]], width: int, count: int | None = None) -> np.ndarray:
    """Turn lines of `width` numbers, between spaces or commas, into (N, width). `count` is the N that is expected."""
    if count not in (None, len(lines)):
        raise HpeError(f"{path}: expected {count} rows of {width} numbers, found {len(lines)}")
    rows = []
    for number, line in lines:
        try:
            row = [float(cell) for cell in line.replace(",", " ").split()]
        except ValueError:
            row = []
        if len(row) != width or not all(abs(value) <= MAX_VALUE for value in row):
            raise HpeError(f"{path}, line {number}: expected {width} numbers with decimal points, found {line[:80]!r}")
        rows.append(row)
    return np.array(rows).reshape(-1, width)


def check_boxes(source: Path, boxes: np.ndarray, files: np.ndarray) -> None:
    """Refuse (N, 4) boxes of which one has no area."""
    for row in np.flatnonzero(~((boxes[:, 2:] > boxes[:, :2]) & (np.abs(boxes[:, 2:]) < MAX_VALUE)).all(axis=1)):
        raise HpeError(f"{source}: the face in {files[row]} has an empty box, {boxes[row].tolist()}")
