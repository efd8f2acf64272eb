"""A CSV table of faces: path, then optionally yaw, pitch, roll in degrees, and optionally x0, y0, x1, y1."""

import logging
import re
from pathlib import Path

import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.errors import HpeError
from hpe_tf.geometry.euler import ANGLE_NAMES, euler_to_matrix
from hpe_tf.tables import BOX_COLUMNS, Table, find_file, read_table

OTHER_BOX_COLUMN = re.compile(r"[xy]([_ ]?(min|max))?|left|top|b?box.*")
ROUNDING = 0.01
CHUNK = 2000

log = logging.getLogger(__name__)


def read_manifest(path: Path) -> Faces:
    """Read a manifest. Relative paths start at its folder, and a row without a box is a tight chip of one face."""
    table = read_table(path, required=["path"])
    if not len(table):
        raise HpeError(f"{path} has a header but lists no images")
    boxes = _boxes(table)
    angles = table_angles(table) if table.has(*ANGLE_NAMES) else None
    return Faces("manifest", path.parent, _files(table), boxes, None if angles is None else _rotations(angles), angles)


def _files(table: Table) -> np.ndarray:
    files, root, missing = table.paths(), str(table.file.parent), []
    for row, file in enumerate(files):
        if found := find_file(root, file):
            files[row] = found
        else:
            missing.append(row)
    if missing:
        raise table.error(missing[0], f"{Path(root, files[missing[0]])} is missing ({len(missing)} of {len(files)})")
    return np.array(files, np.dtypes.StringDType())  # a fixed width would make every path as long as the longest


def _rotations(angles: np.ndarray) -> np.ndarray:
    rotations = np.empty((len(angles), 3, 3), np.float32)
    for start in range(0, len(angles), CHUNK):
        rotations[start : start + CHUNK] = euler_to_matrix(angles[start : start + CHUNK])
    return rotations


def _boxes(table: Table) -> np.ndarray:
    if table.has(*BOX_COLUMNS):
        return table.boxes(blank=True)
    # Passing over such columns would silently treat whole photos as face chips.
    if other := [name for name in table.columns if OTHER_BOX_COLUMN.fullmatch(name)]:
        raise HpeError(f"{table.file}: give boxes as the corners {', '.join(BOX_COLUMNS)}; found {', '.join(other)}")
    return np.full((len(table), 4), np.nan, np.float32)


def table_angles(table: Table) -> np.ndarray | None:
    """Return degrees. Angles in doubt are left out: the faces can still serve as an unlabelled target."""
    angles, units = table.numbers(*ANGLE_NAMES), {table.unit(name) for name in ANGLE_NAMES} - {None}
    if len(units) > 1:
        raise HpeError(f"{table.file}: yaw, pitch and roll must have the same unit")
    if "rad" in units:
        angles = np.degrees(angles)
    for row in np.flatnonzero(np.abs(angles).max(axis=1) > 360 + np.degrees(ROUNDING)):
        raise table.error(row, f"the angles {angles[row].tolist()} go beyond 360°")
    if not units and _look_like_radians(angles):
        advice = 'name the column "yaw (rad)", or "yaw (deg)" if they are degrees'
        log.warning("%s: the angles look like radians, so they are not used as labels; %s", table.file, advice)
        return None
    return angles


def _look_like_radians(angles: np.ndarray) -> bool:
    limit = 2 * np.pi if angles.min() >= 0 else np.pi
    return bool(np.abs(angles).max() <= limit + ROUNDING and (angles % 1).any())
