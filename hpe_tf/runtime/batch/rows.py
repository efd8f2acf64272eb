"""The table of predictions, as CSV or JSON Lines: a row for each face."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from hpe_tf.errors import HpeError
from hpe_tf.files import replacing
from hpe_tf.runtime.poses import Poses
from hpe_tf.tables import as_text, csv_bytes

DECIMALS = dict(x0=1, y0=1, x1=1, y1=1, score=3, yaw=2, pitch=2, roll=2, qx=5, qy=5, qz=5, qw=5)  # noqa: C408
COLUMNS = ("source", "frame", "time", "id", *DECIMALS)
_SCALES = 10.0 ** np.array(list(DECIMALS.values()))


def wants_jsonl(path: Path | None, jsonl: bool) -> bool:
    """Choose the format from the file's name, or for stdout from the option."""
    if path and path.suffix.lower() not in (".csv", ".jsonl"):
        raise HpeError(f"{path}: the table's name ends in .csv or .jsonl")
    if path and jsonl and path.suffix.lower() == ".csv":
        raise HpeError(f"{path}: JSON Lines go in a .jsonl file")
    return path.suffix.lower() == ".jsonl" if path else jsonl


def format_rows(source: str, frame: int, seconds: float, poses: Poses, jsonl: bool) -> bytes:
    if not len(poses):
        return b""
    numbers = np.column_stack([poses.boxes, poses.scores, poses.angles, poses.quaternion])
    rounded = (np.rint(numbers * _SCALES) / _SCALES + 0.0).tolist()  # adding zero turns -0.0 into 0.0
    start = source if jsonl else as_text(source), frame, round(seconds, 4)
    rows = [(*start, id, *values) for id, values in zip(poses.ids.tolist(), rounded, strict=True)]
    if jsonl:
        return "".join(json.dumps(dict(zip(COLUMNS, row, strict=True))) + "\n" for row in rows).encode()
    return csv_bytes(rows)


@contextmanager
def row_writer(path: Path | None, jsonl: bool) -> Iterator[Callable[[bytes], None]]:
    """Yield a function that takes formatted rows, for stdout at once or for `path` at the end.

    Ctrl-C, the usual end of a camera's run, keeps the rows so far. A run with no result leaves an older file alone.
    """
    file: BinaryIO | None = None
    with ExitStack() as stack:

        def write(rows: bytes) -> None:
            nonlocal file
            if file is None:
                file = stack.enter_context(_opened(path)) if path else sys.stdout.buffer
                file.write(b"" if jsonl else csv_bytes([COLUMNS]))
            file.write(rows)
            if not path:
                file.flush()

        try:
            yield write
        except KeyboardInterrupt:
            stack.close()
            raise


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    with replacing(path) as partial, partial.open("wb") as file:
        yield file
