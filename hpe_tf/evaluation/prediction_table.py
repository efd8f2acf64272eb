"""Any model's answers or any detector's boxes, from a CSV table with a row for each face."""

import logging
from collections import defaultdict
from pathlib import Path

import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.data.manifest import table_angles
from hpe_tf.data.selecting import FileIndex
from hpe_tf.errors import HpeError
from hpe_tf.geometry.box_pairs import ANY_STYLE, match, take_matched
from hpe_tf.geometry.euler import ANGLE_NAMES, euler_to_matrix
from hpe_tf.tables import BOX_COLUMNS, Table, read_table

log = logging.getLogger(__name__)


def read_predictions(path: Path, faces: Faces) -> np.ndarray:
    """Return each face's (N, 3, 3) rotation from path, yaw, pitch and roll. No row, or an empty one, gives NaN."""
    table = read_table(path, ["path", *ANGLE_NAMES])
    rows = _rows_of(faces, table, empty=np.isnan(table.numbers(*ANGLE_NAMES, blank=True)[:, 0]))
    if (angles := table_angles(table, blank=True)) is None:
        raise HpeError(f"{path}: expected angles in degrees, or a header that names their unit")
    return euler_to_matrix(take_matched(angles, rows))


def read_boxes(path: Path, faces: Faces) -> np.ndarray:
    """Return each face's (N, 4) box from path, x0, y0, x1 and y1. A face without a row gets NaN."""
    table = read_table(path, ["path", *BOX_COLUMNS])
    boxes = table.boxes(blank=True)
    return take_matched(boxes, _rows_of(faces, table, empty=np.isnan(boxes[:, 0])))


def _rows_of(faces: Faces, table: Table, empty: np.ndarray) -> np.ndarray:
    """Return the row that is about each face, or -1. Boxes tell the faces of one image apart."""
    boxes = table.boxes(blank=True) if table.has(*BOX_COLUMNS) else np.full((len(table), 4), np.nan)
    faces_by_file, matches = faces.rows_by_file(), np.full(len(faces), -1)
    for file, listed in _rows_by_file(faces, table).items():
        own, rows = faces_by_file[file], [row for row in listed if not empty[row]]
        if not rows:
            continue
        if np.isfinite(boxes[rows]).all() and np.isfinite(faces.boxes[own]).all():
            matches[own] = np.append(rows, -1)[match(faces.boxes[own], boxes[rows], ANY_STYLE)]
        elif len(rows) == len(own) == 1:
            matches[own] = rows
        else:
            counts = f"{len(own)} labelled and {len(rows)} listed faces"
            raise table.error(rows[-1], f"{file} has {counts}; give one row for each, with {', '.join(BOX_COLUMNS)}")
    if unused := int((~empty).sum() - (matches >= 0).sum()):
        log.info("%s: %d of the %d rows are about no face of %s", table.file, unused, len(table), faces.name)
    return matches


def _rows_by_file(faces: Faces, table: Table) -> dict[str, list[int]]:
    index, paths, rows = FileIndex(faces), table.paths(), defaultdict(list)
    for row, path in enumerate(paths):
        files = index(path)
        if len(files) > 1:
            raise table.error(row, f"{path} could be {files[0]} or {files[1]}; give its folder too")
        for file in files:
            rows[file].append(row)
            if (first := paths[rows[file][0]]) != path:
                raise table.error(row, f"{first} and {path} could both be {file}")
    if not rows:
        found = repr(paths[0][:200]) if paths else "no rows"
        raise HpeError(f"{table.file}: expected images of {faces.name}, such as {faces.files[0]}; found {found}")
    return rows
