"""Writing files so that a failure never leaves half of one and no input is replaced, and where cached files live."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hpe_tf.errors import HpeError

KEPT_NAME = 50  # characters: a name of the greatest length leaves no room for a prefix


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling of `path`, with the same suffix, that replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{os.urandom(4).hex()}-{path.name[-KEPT_NAME:]}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def check_outputs(outputs: Iterable[Path], inputs: Iterable[object]) -> None:
    """Refuse outputs that would replace an input or each other, under any name. Only `Path` inputs count."""
    taken = {_identity(path) for path in inputs if isinstance(path, Path)}
    for path in outputs:
        if path.is_dir():
            raise HpeError(f"{path} is a folder; name a file")
        if (identity := _identity(path)) in taken:
            raise HpeError(f"{path} is also an input or another output; write somewhere else")
        taken.add(identity)


def _identity(path: Path) -> tuple[int, int] | Path:
    if not path.exists():
        return path.resolve()
    status = path.stat()
    return status.st_dev, status.st_ino


def cache_folder() -> Path:
    """Return the folder for files that can be rebuilt: $HPE_CACHE, or hpe_tf in the user's cache."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hpe_tf"
    folder = Path(os.environ.get("HPE_CACHE") or default)
    folder.mkdir(parents=True, exist_ok=True)
    return folder
