"""A CSV table of faces: path, then optionally yaw, pitch, roll in degrees, and optionally x0, y0, x1, y1."""

import re
from pathlib import Path

import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.errors import HpeError
from hpe_tf.geometry.euler import euler_to_matrix
from hpe_tf.tables import BOX_COLUMNS, Table, read_table

ANGLE_COLUMNS = ("yaw", "pitch", "roll")
OTHER_BOX_COLUMN = re.compile(r"[xy]([_ ]?(min|max))?|left|top|b?box.*")


def read_manifest(path: Path) -> Faces:
    """Read a manifest. Relative paths start at its folder, and a row without a box is a tight chip of one face."""
    table = read_table(path, required=["path"])
    files = table.paths()
    if not files:
        raise HpeError(f"{path} has a header but lists no images")
    boxes = _boxes(table)
    angles = _angles(table) if table.has(*ANGLE_COLUMNS) else None
    if missing := [row for row, file in enumerate(files) if not (path.parent / file).is_file()]:
        raise table.error(missing[0], f"{path.parent / files[missing[0]]} is missing ({len(missing)} of {len(files)})")
    rotations = None if angles is None else euler_to_matrix(angles).astype(np.float32)
    return Faces("manifest", path.parent, np.array(files), boxes, rotations, angles)


def _boxes(table: Table) -> np.ndarray:
    if table.has(*BOX_COLUMNS):
        return table.boxes(blank=True)
    # Passing over such columns would silently treat whole photos as face chips.
    if other := [name for name in table.columns if OTHER_BOX_COLUMN.fullmatch(name)]:
        raise HpeError(f"{table.file}: give boxes as the corners {', '.join(BOX_COLUMNS)}; found {', '.join(other)}")
    return np.full((len(table.rows), 4), np.nan, np.float32)


def _angles(table: Table) -> np.ndarray:
    angles = table.numbers(*ANGLE_COLUMNS)
    for row in np.flatnonzero(np.abs(angles).max(axis=1) > 360):
        raise table.error(row, f"the angles {angles[row].tolist()} go beyond 360°")
    if 0 < np.abs(angles).max() <= np.pi + 0.01 and not table.says_degrees("yaw"):
        raise HpeError(
            f"{table.file}: every angle is within ±π, which looks like radians; "
            'convert them to degrees, or name the column "yaw (deg)" if they are degrees'
        )
    return angles
