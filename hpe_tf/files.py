"""Writing files so that a failure never leaves half of one, and where cached files live."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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


def cache_folder() -> Path:
    """Return the folder for files that can be rebuilt: $HPE_CACHE, or hpe_tf in the user's cache."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hpe_tf"
    folder = Path(os.environ.get("HPE_CACHE") or default)
    folder.mkdir(parents=True, exist_ok=True)
    return folder
