"""The table of predictions, as CSV or JSON Lines: a row for each face."""

import csv
import io
import json
import sys
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from hpe_tf.errors import HpeError
from hpe_tf.runtime.poses import Poses

DECIMALS = dict(x0=1, y0=1, x1=1, y1=1, score=3, yaw=2, pitch=2, roll=2, qx=5, qy=5, qz=5, qw=5)  # noqa: C408
COLUMNS = ("source", "frame", "time", "id", *DECIMALS)
FORMULA_SIGNS = ("=", "+", "-", "@")
_SCALES = 10.0 ** np.array(list(DECIMALS.values()))


class RowWriter:
    """Writes each frame's rows at once, so that a run that is stopped in any way keeps whole rows.

    A file is opened only with the first result: a run that fails before then leaves an older file as it was.
    """

    def __init__(self, path: Path | None, jsonl: bool = False) -> None:
        if path and path.suffix.lower() not in (".csv", ".jsonl"):
            raise HpeError(f"{path}: the table's name ends in .csv or .jsonl")
        if path and jsonl and path.suffix.lower() == ".csv":
            raise HpeError(f"{path}: JSON Lines go in a .jsonl file")
        self._path, self._jsonl = path, path.suffix.lower() == ".jsonl" if path else jsonl
        self._file: BinaryIO | None = None
        self.on_terminal = path is None and sys.stdout.isatty()

    def write(self, source: str, frame: int, seconds: float, poses: Poses) -> None:
        rows: list[Any] = []
        if self._file is None:
            self._file = self._open()
            rows += [] if self._jsonl else [COLUMNS]
        if source.startswith(FORMULA_SIGNS) and not self._jsonl:
            source = f"'{source}"  # or a spreadsheet would run it
        if len(poses):
            numbers = np.column_stack([poses.boxes, poses.scores, poses.angles, poses.quaternion])
            rounded = (np.rint(numbers * _SCALES) / _SCALES + 0.0).tolist()  # adding zero turns -0.0 into 0.0
            faces = zip(poses.ids.tolist(), rounded, strict=True)
            rows += [(source, frame, round(seconds, 4), id, *values) for id, values in faces]
        self._file.write(self._format(rows).encode(errors="surrogateescape"))
        self._file.flush()

    def close(self) -> None:
        if self._path and self._file:
            self._file.close()

    def _open(self) -> BinaryIO:
        if self._path is None:
            return sys.stdout.buffer
        self._path.parent.mkdir(parents=True, exist_ok=True)
        return self._path.open("wb")

    def _format(self, rows: list[Any]) -> str:
        if self._jsonl:
            return "".join(json.dumps(dict(zip(COLUMNS, row, strict=True))) + "\n" for row in rows)
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(rows)
        return text.getvalue()
