"""Keeping native libraries' notices off the terminal."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_LOCK = threading.RLock()


@contextmanager
def silenced_stderr() -> Iterator[None]:
    """Discard what native libraries write to the process's stderr inside the block."""
    with _LOCK, Path(os.devnull).open("wb") as null:
        saved = os.dup(2)
        os.dup2(null.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)
