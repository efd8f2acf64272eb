"""Faces that come with landmarks, in .pts files or a table, and get their poses from POSIT. 300W is one such set."""

import logging
import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.data.label_files import number_rows, present, read_lines
from hpe_tf.errors import HpeError
from hpe_tf.geometry.boxes import box_around
from hpe_tf.geometry.euler import matrix_to_euler
from hpe_tf.geometry.landmarks import LANDMARK_COUNT
from hpe_tf.geometry.posit import MIN_POINTS, MODELS, posit
from hpe_tf.runtime.images import IMAGE_SUFFIXES, find_images
from hpe_tf.tables import Table, find_file, read_table

PARTS_OF_300W = {
    "test": r".*/(helen/testset|lfpw/testset|ibug)/[^/]+",
    "private": r".*/(in|out)door_\d{3}\.\w+",
    "train": r".*/(helen/trainset|lfpw/trainset|afw)/[^/]+",
}
MAX_MISFIT = 0.15  # a scream reaches 0.11, and shuffled points 0.3 or more
MAX_TURN = 115  # degrees from facing the camera. Landmarks with left and right swapped fit a head that faces away.
MIN_FITTING = 0.5
SCHEMES = "68 landmarks in 300W's order or 21 in AFLW's"

log = logging.getLogger(__name__)


def holds_points(folder: Path) -> bool:
    return any(name.lower().endswith(".pts") and name[0] != "." for _, _, names in os.walk(folder) for name in names)


def read_points(folder: Path) -> Faces:
    """Read the .pts files in `folder` and below. NAME.pts or NAME_2.pts describes a face in the image NAME."""
    found = find_images(folder, IMAGE_SUFFIXES | {".pts"})
    images = {path.with_suffix(""): path for path in found if path.suffix.lower() != ".pts"}
    labels = [path for path in found if path.suffix.lower() == ".pts"]
    owners = [
        images.get(path.with_suffix("")) or images.get(Path(re.sub(r"_\d+\.\w+$", "", f"{path}"))) for path in labels
    ]
    files = [
        (image or path.with_suffix(".png")).relative_to(folder).as_posix()
        for image, path in zip(owners, labels, strict=True)
    ]
    there = np.flatnonzero(present(folder, ".pts", files))
    points = [_read_pts(labels[row]) for row in there]
    for row, each in zip(there, points, strict=True):
        if len(each) != len(points[0]):
            raise HpeError(f"{labels[row]} has {len(each)} points, but {labels[there[0]]} has {len(points[0])}")
    faces = _posed(folder, folder, np.array(files)[there], np.array(points))
    place = folder.resolve().as_posix()
    parts = [_part(f"{place}/{file}") for file in faces.files]
    return replace(faces, kind="300W", parts=np.array(parts)) if all(parts) else faces


def read_landmark_table(path: Path) -> Faces:
    """Read a table of path, x0, y0, x1, y1 and so on. A point that is not seen has two empty cells."""
    table = read_table(path, ["path"])
    pairs = _point_columns(table)
    if not (files := [find_file(path.parent, file) or file for file in table.paths()]):
        raise HpeError(f"{path} has a header but lists no images")
    points = np.stack([table.numbers(*pair, blank=True) for pair in pairs], axis=1)
    there = present(path.parent, "landmark", files)
    if np.abs(np.nan_to_num(points)).max() <= 2:
        raise HpeError(f"{path}: expected landmarks in pixels; found none beyond ±2")
    return _posed(path, path.parent, np.array(files)[there], _without_missing(points[there]))


def _point_columns(table: Table) -> list[tuple[str, str]]:
    """Return the names of each point's two columns: x0 or x_0, numbered from zero or from one."""
    names = {
        (found[1], int(found[2])): name
        for name in table.columns
        if (found := re.fullmatch(r"([xy])[_ ]?(\d{1,4})", name))
    }
    first, count = 0 if ("x", 0) in names else 1, (len(names) + 1) // 2
    wanted = [(axis, first + point) for point in range(count) for axis in "xy"]
    if count not in MODELS or set(wanted) != set(names):
        raise HpeError(
            f"{table.file}: expected columns x0, y0, x1, y1 ... for {SCHEMES}; found {len(names)} such columns"
        )
    return [(names["x", first + point], names["y", first + point]) for point in range(count)]


def _read_pts(path: Path) -> np.ndarray:
    """Return (K, 2) pixels, with NaN for missing points."""
    lines = read_lines(path)
    texts = [text for _, text in lines]
    if "{" not in texts or texts[-1] != "}":
        raise HpeError(f"{path}: expected a point on each line between a line {{ and a last line }}")
    points = number_rows(path, lines[texts.index("{") + 1 : -1], 2)
    if len(points) not in MODELS:
        raise HpeError(f"{path}: expected {SCHEMES}; found {len(points)}")
    return _without_missing(points) - 0.5  # the format puts the first pixel's centre at 1


def _without_missing(points: np.ndarray) -> np.ndarray:
    """Many tools write -1 -1 for a point that is not seen."""
    return np.where((points == -1).all(axis=-1, keepdims=True), np.nan, points)


def _part(path: str) -> str:
    return next((part for part, pattern in PARTS_OF_300W.items() if re.fullmatch(pattern, path, re.IGNORECASE)), "")


def _posed(source: Path, root: Path, files: np.ndarray, points: np.ndarray) -> Faces:
    """Label (N, K, 2) landmarks. Those that fit no face are named and left out."""
    fit = posit(points)
    fits = (fit.misfit <= MAX_MISFIT) & (fit.rotations[:, 2, 2] >= np.cos(np.radians(MAX_TURN)))
    if fits.mean() < MIN_FITTING:
        raise HpeError(
            f"{source}: only {fits.sum()} of {len(fits)} sets of points fit a face; expected at least {MIN_POINTS} of "
            f"{SCHEMES}, which start on the image's left, with y down"
        )
    for file in files[~fits]:
        log.warning("left out: the landmarks of %s are too few, or fit no face", root / file)
    whole = np.isfinite(points).all(axis=(1, 2)) & (points.shape[1] == LANDMARK_COUNT)
    boxes = np.where(whole[:, None], box_around(points), fit.boxes).astype(np.float32)
    landmarks = points.astype(np.float32) if whole[fits].all() else None
    rotations = fit.rotations.astype(np.float32)
    return Faces("landmarks", root, files, boxes, rotations, matrix_to_euler(fit.rotations), landmarks).subset(fits)
