"""Faces decoded and cropped once, into memory-mapped files."""

import hashlib
import logging
import mmap
import shutil
from collections.abc import Iterator
from pathlib import Path

import cv2
import joblib
import numpy as np
from filelock import FileLock
from tqdm import tqdm

from hpe_tf.cores import core_count
from hpe_tf.data.faces import Faces, chip_box
from hpe_tf.errors import HpeError
from hpe_tf.files import cache_folder, replacing
from hpe_tf.geometry.crop import crop, to_crop
from hpe_tf.runtime.images import read_image

CACHE_VERSION = 1
CHUNK = 512
FACES_WORTH_A_PROCESS = 4000

Crops = dict[str, np.ndarray]
"""Arrays with a row per face.

- "image": (N, size, size, 4) uint8 RGB times alpha, then alpha. Alpha is zero outside the source image.
- "rotation" (N, 3, 3), "landmarks" (N, 68, 2) in crop coordinates and "visible" (N,), where the source has them.
"""

log = logging.getLogger(__name__)


def load_crops(faces: Faces, size: int, margin: float) -> Crops:
    """Return the faces' crops, from the cache unless a file or a label has changed.

    An unreadable image is reported and left out.
    """
    identity, content = _fingerprints(faces, size, margin)
    folder = cache_folder() / "crops" / identity
    folder.parent.mkdir(exist_ok=True)
    images, labels = folder / f"{content}.images", folder / f"{content}.labels"
    with FileLock(folder.with_suffix(".lock")):
        if not labels.exists():
            shutil.rmtree(folder, ignore_errors=True)
            # The labels are put in place last, and mark the entry as whole.
            with replacing(labels) as partial_labels, replacing(images) as partial_images:
                _write(faces, size, margin, partial_images, partial_labels)
        records = np.memmap(labels, _record_type(faces), "r")
        pixels = np.memmap(images, np.uint8, "r", shape=(len(records), size, size, 4))
    return {"image": pixels} | {name: records[name] for name in _labels(faces)}


def release_pages(array: np.ndarray) -> None:
    """If the array is mapped from a file, stop counting what was read of it towards this process's memory."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, mmap.mmap) and not array.flags.writeable and hasattr(mmap, "MADV_DONTNEED"):
        owner.madvise(mmap.MADV_DONTNEED)  # the pages stay in the system's cache


def _labels(faces: Faces) -> dict[str, np.ndarray]:
    labels = {"rotation": faces.rotations, "landmarks": faces.landmarks, "visible": faces.visible}
    return {name: values for name, values in labels.items() if values is not None}


def _record_type(faces: Faces) -> np.dtype:
    return np.dtype([("row", "<i4"), *((name, "<f4", values.shape[1:]) for name, values in _labels(faces).items())])


def _chunks(faces: Faces) -> Iterator[tuple[int, Faces]]:
    for start in range(0, len(faces), CHUNK):
        yield start, faces.subset(slice(start, start + CHUNK))
        release_pages(faces.boxes)


def _fingerprints(faces: Faces, size: int, margin: float) -> tuple[str, str]:
    """Hash which crops are asked for, and what they hold now. New content replaces the old under one identity."""
    identity = hashlib.sha256(repr((CACHE_VERSION, faces.kind, str(faces.root.resolve()), size, margin)).encode())
    content = hashlib.sha256()
    for _, chunk in _chunks(faces):
        identity.update(repr(chunk.files.tolist()).encode())
        content.update(repr(chunk.stamps()).encode())
        for values in (chunk.boxes, *_labels(chunk).values()):
            content.update(values.tobytes())
    return identity.hexdigest()[:24], content.hexdigest()[:24]


def _write(faces: Faces, size: int, margin: float, images: Path, labels: Path) -> None:
    needed, free = len(faces) * size * size * 4, shutil.disk_usage(images.parent).free
    if needed > free:
        raise HpeError(
            f"the crops of {faces.root} need {needed / 1e9:.1f} GB, but {cache_folder()} has {free / 1e9:.1f} GB free;"
            " set HPE_CACHE to a larger disk"
        )
    images.touch()
    processes = min(core_count(), 1 + len(faces) // FACES_WORTH_A_PROCESS)
    # Unlike `cores.process_pool`, joblib does not run the caller's script again, so that needs no `__main__` guard.
    pool = joblib.Parallel(
        processes, return_as="generator", max_nbytes=None, idle_worker_timeout=3, initializer=_use_one_thread
    )
    chunks = pool(joblib.delayed(_write_chunk)(chunk, start, size, margin, images) for start, chunk in _chunks(faces))
    kept = 0
    with labels.open("wb") as file, tqdm(total=len(faces), desc="cropping", unit="face", delay=2, disable=None) as bar:
        for (start, chunk), (records, problems) in zip(_chunks(faces), chunks, strict=True):
            for problem in problems:
                log.warning("left out: %s", problem)
            if kept < start and len(records):  # close the gap that unreadable images have left
                rows = np.memmap(images, np.uint8, "r+", shape=(start + len(records), size, size, 4))
                rows[kept : kept + len(records)] = rows[start:]
            file.write(records.data)
            kept += len(records)
            bar.update(len(chunk))
    if not kept:
        raise HpeError(f"{faces.root}: no image could be read")


def _use_one_thread() -> None:
    """There is a worker for each core already."""
    cv2.setNumThreads(1)


def _write_chunk(faces: Faces, start: int, size: int, margin: float, images: Path) -> tuple[np.ndarray, list[str]]:
    """Write the readable faces' crops from row `start` on. Return their labels, and what was wrong with the others."""
    rows, boxes, problems = [], [], []
    with images.open("rb+") as file:
        file.seek(start * size * size * 4)
        for row in range(len(faces)):
            try:
                pixels, box = _decode(faces.path(row), faces.boxes[row], size, margin)
            except HpeError as error:
                problems.append(str(error))
                continue
            file.write(pixels.data)
            rows.append(row)
            boxes.append(box)
    records = np.empty(len(rows), _record_type(faces))
    records["row"] = np.add(rows, start)
    for name, values in _labels(faces).items():
        records[name] = (
            to_crop(values[rows], np.reshape(boxes, (-1, 4)), margin) if name == "landmarks" else values[rows]
        )
    return records, problems


def _decode(path: Path, box: np.ndarray, size: int, margin: float) -> tuple[np.ndarray, np.ndarray]:
    # Multiplying by alpha first keeps the colour of transparent pixels out of every later interpolation.
    image = cv2.cvtColor(read_image(path, alpha=True), cv2.COLOR_RGBA2mRGBA)
    if np.isnan(box[0]):
        box = chip_box(image.shape[1], image.shape[0])
    return crop(image, box, size, margin), box
