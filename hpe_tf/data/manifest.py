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
    """Read a manifest. A row without a box gets NaN."""
    table = read_table(path, required=["path"])
    if not len(table):
        raise HpeError(f"{path} has a header but lists no images")
    boxes = _boxes(table)
    angles = table_angles(table) if table.has(*ANGLE_NAMES) else None
    return Faces("manifest", *_files(table), boxes, None if angles is None else _rotations(angles), angles, table=path)


def _files(table: Table) -> tuple[Path, np.ndarray]:
    """Return the folder at which paths start, and the paths. `hpe predict` writes them from the current one."""
    files, root, missing = table.paths(), str(table.file.parent), []
    for row, file in enumerate(files):
        if found := find_file(root, file):
            files[row] = found
        else:
            missing.append(row)
    if missing:
        here = [found for file in files if (found := find_file(".", file))]
        if len(here) < len(files):
            problem = f"{Path(root, files[missing[0]])} is missing ({len(missing)} of {len(files)})"
            raise table.error(missing[0], problem)
        files, root = here, "."
    return Path(root), np.array(files, np.dtypes.StringDType())  # a fixed width would pad each path to the longest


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


def table_angles(table: Table, blank: bool = False) -> np.ndarray | None:
    """Return degrees, with NaN for a `blank` row. Angles in doubt are left out: the faces can still be a target."""
    angles, units = table.numbers(*ANGLE_NAMES, blank=blank), {table.unit(name) for name in ANGLE_NAMES} - {None}
    if len(units) > 1:
        raise HpeError(f"{table.file}: yaw, pitch and roll must have the same unit")
    if "rad" in units:
        angles = np.degrees(angles)
    for row in np.flatnonzero(np.abs(angles).max(axis=1) > 360 + np.degrees(ROUNDING)):
        raise table.error(row, f"the angles {angles[row].tolist()} go beyond 360°")
    if not units and _look_like_radians(angles[~np.isnan(angles)]):
        advice = 'name the column "yaw (rad)", or "yaw (deg)" if they are degrees'
        log.warning("%s: the angles look like radians, so they are not used as labels; %s", table.file, advice)
        return None
    return angles


def _look_like_radians(angles: np.ndarray) -> bool:
    limit = 2 * np.pi if angles.min(initial=0) >= 0 else np.pi
    return bool(np.abs(angles).max(initial=0) <= limit + ROUNDING and (angles % 1).any())
