"""Rendering a data set into a folder, on all cores."""

import logging
import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import msgspec
import numpy as np
from tqdm import tqdm

from hpe_tf.cores import core_count, process_pool
from hpe_tf.data.faces import Faces
from hpe_tf.data.renders import (
    LABEL_TYPE,
    LABELS,
    SETTINGS,
    UNFINISHED,
    RenderSettings,
    read_labels,
    read_renders,
    read_settings,
)
from hpe_tf.errors import HpeError
from hpe_tf.files import replacing
from hpe_tf.synth.renderer import BATCH
from hpe_tf.synth.sheet import write_sheet
from hpe_tf.synth.worker import PHASES, render_batch

SIZES = range(32, 513)
WORKER_ENVIRONMENT = {
    # There is a worker for each core, so NumPy and Mesa's software renderer get no threads of their own.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "LP_NUM_THREADS": "0",
    # glibc keeps freed memory for the next batch. Faulting it in again took a tenth of the time.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
}

log = logging.getLogger(__name__)


def render_dataset(
    folder: str | Path, count: int, seed: int = 0, size: int = 176, views: int = 4, workers: int | None = None
) -> Faces:
    """Render `count` labelled heads, `views` of each person, as RGBA images of `size` pixels.

    The result does not depend on `workers`, which defaults to one for each core. A folder that already holds this
    render is left as it is. Workers are spawned, so a script must call this under `if __name__ == "__main__"`.
    """
    folder, settings = Path(folder), RenderSettings(count=count, seed=seed, size=size, views=views)
    workers = core_count() if workers is None else workers
    for name, value, least in (("count", count, 1), ("seed", seed, 0), ("views", views, 1), ("workers", workers, 1)):
        if value < least:
            raise HpeError(f"{name} must be at least {least}, not {value}")
    if size not in SIZES:
        raise HpeError(f"size must be from {SIZES[0]} to {SIZES[-1]} pixels, not {size}")

    _claim(folder, settings)
    if not (folder / SETTINGS).exists():
        with (folder / LABELS).open("wb") as file:
            header = {"descr": LABEL_TYPE.descr, "fortran_order": False, "shape": (count,)}
            np.lib.format.write_array_header_1_0(file, header)
            for labels in _render(folder, settings, workers):
                file.write(labels.tobytes())
        write_sheet(read_labels(folder), folder / "sheet.jpg")
        (folder / UNFINISHED).replace(folder / SETTINGS)
    return read_renders(folder)


def _claim(folder: Path, settings: RenderSettings) -> None:
    """Mark a new or empty folder as this render's. Refuse one that holds anything else."""
    for marker in (folder / SETTINGS, folder / UNFINISHED):
        if marker.exists():
            if (found := read_settings(marker)) != settings:
                raise HpeError(f"{folder} holds another render ({found}); choose a new folder or delete this one")
            return
    if folder.exists() and any(folder.iterdir()):
        raise HpeError(f"{folder} is not empty; choose a new folder")
    with replacing(folder / UNFINISHED) as path:
        path.write_bytes(msgspec.json.format(msgspec.json.encode(settings)))


def _render(folder: Path, settings: RenderSettings, workers: int) -> Iterator[np.ndarray]:
    """Write the images, and yield their labels in order, a batch at a time."""
    count, started = settings.count, time.perf_counter()
    ranges = [range(start, min(start + BATCH, count)) for start in range(0, count, BATCH)]
    workers = min(workers, len(ranges))
    seconds = np.zeros(len(PHASES))
    with process_pool(workers) as pool, tqdm(total=count, desc="rendering", unit=" images", disable=None) as progress:
        with patch.dict(os.environ, WORKER_ENVIRONMENT):  # Workers start here, and read it as their libraries load.
            batches = pool.map(partial(render_batch, folder, settings), ranges)
        for batch in batches:
            yield batch.labels
            seconds += batch.seconds
            progress.update(len(batch.labels))
    phases = ", ".join(f"{name} {1000 * spent / count:.2f}" for name, spent in zip(PHASES, seconds, strict=True))
    rate = count / (time.perf_counter() - started)
    log.debug("%.0f images/s with %d workers on %s; ms an image in a worker: %s", rate, workers, batch.device, phases)
