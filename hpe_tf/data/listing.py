"""Writing labelled faces as a manifest."""

import logging
import math
import os
import sys
from pathlib import Path

import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.data.landmarks import read_landmark_table
from hpe_tf.data.readers import MANIFEST_NAME, MANIFEST_SUFFIXES, read_faces
from hpe_tf.errors import HpeError
from hpe_tf.files import check_outputs, replacing
from hpe_tf.geometry.euler import matrix_to_euler
from hpe_tf.tables import BOX_COLUMNS, as_text, csv_bytes

HEADER = ("path", "yaw (deg)", "pitch (deg)", "roll (deg)", *BOX_COLUMNS)

log = logging.getLogger(__name__)


def write_labels(data: str | Path, output: Path | None) -> None:
    """Write the poses of a table of landmarks or of any labelled data set, to `output` or to stdout."""
    source = Path(data).expanduser()
    if output is not None:
        if output.suffix.lower() != ".csv":
            raise HpeError(f"{output}: the manifest's name ends in .csv")
        lists = map(Path, str(data).split("@"))
        check_outputs([output], [source, source / MANIFEST_NAME, *lists])
    is_table = source.is_file() and source.suffix.lower() in MANIFEST_SUFFIXES
    faces = read_landmark_table(source) if is_table else read_faces(data)
    if faces.rotations is None:
        raise HpeError(f"{data}: expected .pts files of landmarks beside the images; found {len(faces)} images alone")
    content = _manifest(faces, output.parent if output else Path())
    if output is None:
        sys.stdout.buffer.write(content)
        return
    with replacing(output) as partial:
        partial.write_bytes(content)
    log.info("wrote %d faces to %s", len(faces), output)


def _manifest(faces: Faces, folder: Path) -> bytes:
    """Paths start at `folder`, which is where the manifest will be."""
    root = Path(os.path.relpath(faces.root.resolve(), folder.resolve()))
    numbers = np.hstack([matrix_to_euler(faces.rotations), faces.boxes]).astype(float).round(2) + 0.0
    rows = (
        [as_text((root / file).as_posix()), *("" if math.isnan(value) else value for value in row)]
        for file, row in zip(faces.files.tolist(), numbers.tolist(), strict=True)
    )
    return csv_bytes([HEADER, *rows])
