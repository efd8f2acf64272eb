"""Users' own face boxes, from a CSV table."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hpe_tf.errors import HpeError
from hpe_tf.runtime.batch.paths import Source, is_video
from hpe_tf.tables import BOX_COLUMNS, Table, find_file, read_table


def read_boxes(path: Path, sources: Sequence[Source]) -> dict[Source, dict[int, np.ndarray]]:
    """Return the (N, 4) boxes of each frame, in the table's order, for the sources that have any. A photo is frame 0.

    The columns are x0, y0, x1, y1, with `path` when there are several sources and `frame` when there is a video.
    """
    table = read_table(path, BOX_COLUMNS)
    if not table.has("path") and len(sources) > 1:
        raise HpeError(f"{path}: with several inputs, the table needs a path column")
    boxes = table.boxes()
    owners = _owners(table, sources) if table.has("path") else [sources[0]] * len(table)
    named = set(owners)
    rows: dict[Source, dict[int, list[int]]] = {source: defaultdict(list) for source in sources if source in named}
    if not rows:
        raise HpeError(f"{path}: no row names any of the inputs")
    videos = set(filter(is_video, rows))
    frames = _frames(table) if videos else [0] * len(table)
    for row, (owner, frame) in enumerate(zip(owners, frames, strict=True)):
        if owner is not None:
            rows[owner][frame if owner in videos else 0].append(row)
    return {source: {frame: boxes[chosen] for frame, chosen in found.items()} for source, found in rows.items()}


def _frames(table: Table) -> list[int]:
    if not table.has("frame"):
        raise HpeError(f"{table.file}: boxes for a video need a frame column")
    frames = table.numbers("frame")[:, 0]
    for row in np.flatnonzero((frames < 0) | (frames % 1 != 0)).tolist():
        raise table.error(row, f"frames are whole numbers from 0, not {frames[row]:g}")
    return [int(frame) for frame in frames]


def _owners(table: Table, sources: Sequence[Source]) -> Sequence[Source | None]:
    """Return the source that each row names, or None for a file that is not among them.

    A path is read from the table's folder, then from the current one. If neither exists, as when the table comes from
    another computer, it means the source whose path ends most like it.
    """
    files = {source.resolve(): source for source in sources if isinstance(source, Path)}
    by_name = defaultdict(list)
    for source in files.values():
        by_name[_parts(source)[-1]].append(source)
    names = table.paths()
    owners: dict[str, Path | None] = {}
    guessed: dict[Path, str] = {}
    for row, name in enumerate(names):
        if name in owners:
            continue
        folders = table.file.parent, Path()
        existing = [(folder / found).resolve() for folder in folders if (found := find_file(folder, name))]
        owners[name] = next((files[path] for path in existing if path in files), None)
        if not existing and (alike := by_name.get(_parts(name)[-1])):
            lengths = [_shared_tail(_parts(name), _parts(source.absolute())) for source in alike]
            owners[name] = best = alike[int(np.argmax(lengths))]
            if lengths.count(max(lengths)) > 1 or guessed.setdefault(best, name) != name:
                raise table.error(row, f"cannot tell which input {name} is; give its path from the table's folder")
    return [owners[name] for name in names]


def _parts(path: str | Path) -> list[str]:
    return unicodedata.normalize("NFC", Path(path).as_posix()).split("/")


def _shared_tail(a: list[str], b: list[str]) -> int:
    same = [x == y for x, y in zip(reversed(a), reversed(b), strict=False)]
    return [*same, False].index(False)
