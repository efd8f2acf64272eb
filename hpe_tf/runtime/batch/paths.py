"""Which files a prediction reads, and where their drawings go."""

import os
from collections.abc import Sequence
from pathlib import Path

from hpe_tf.errors import HpeError
from hpe_tf.runtime.images import IMAGE_SUFFIXES, can_write, find_images
from hpe_tf.runtime.video import CODECS, VIDEO_SUFFIXES

Source = Path | int
"""A file, or a camera's index."""
DRAWINGS_MARK = ".hpe-drawings"
"""An empty file in a folder that was made for drawings. Without it, what the folder holds may be the user's photos."""


def is_video(source: Source) -> bool:
    return isinstance(source, int) or source.suffix.lower() in VIDEO_SUFFIXES


def find_sources(inputs: Sequence[str], drawings: Path | None = None) -> list[Source]:
    """Expand folders into their photos and videos, in order and once each. A number that names no file is a camera.

    The folder `drawings` is not searched, if `mark_drawings` has marked it.
    """
    sources: list[Source] = []
    for name in inputs:
        path = Path(name)
        if name and path.is_dir():
            found = find_images(path, IMAGE_SUFFIXES | VIDEO_SUFFIXES)
            if drawings and (drawings / DRAWINGS_MARK).is_file() and (inner := _below(path, drawings)):
                found = [file for file in found if not file.is_relative_to(inner)]
            if not found:
                raise HpeError(f"{path}: this folder holds no photos or videos")
            sources += found
        elif name and path.exists():
            sources.append(path)
        elif name.isdecimal() and len(name) < 4:
            sources.append(int(name))
        else:
            raise HpeError(f"{name}: no such file or folder")
    return list(dict.fromkeys(sources))


def mark_drawings(folder: Path, inputs: Sequence[str]) -> None:
    """Mark a new or empty folder as ours, if it lies where the same `inputs` would find its drawings."""
    if any(_below(Path(name), folder) for name in inputs) and not any(folder.glob("*")):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / DRAWINGS_MARK).touch()


def _below(outer: Path, inner: Path) -> Path | None:
    """If `inner` lies inside `outer`, return it as a search of `outer` would spell it."""
    inner, top = inner.resolve(), outer.resolve()
    return outer / inner.relative_to(top) if top in inner.parents else None


def drawing_paths(sources: Sequence[Source], target: Path) -> dict[Source, Path]:
    """Say where each source is drawn: in the file `target`, or in a mirror of the sources' folders below it."""
    if target.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES and not target.is_dir():
        if len(sources) > 1:
            raise HpeError(f"{target}: {len(sources)} inputs cannot be drawn in one file; name a folder")
        if not _suits(target, sources[0]):
            formats = ", ".join(CODECS) if is_video(sources[0]) else ".jpg, .png, .webp"
            raise HpeError(f"{target}: this input can be drawn as {formats}")
        return {sources[0]: target}
    files = {source: Path(os.path.normpath(source.absolute())) for source in sources if isinstance(source, Path)}
    root = os.path.commonpath([file.parent for file in files.values()] or [Path()])
    paths = {}
    for source in sources:
        path = target / (files[source].relative_to(root) if isinstance(source, Path) else f"camera{source}")
        added = "" if _suits(path, source) else ".mp4" if is_video(source) else ".jpg"
        paths[source] = path.with_name(path.name + added)
    return paths


def _suits(path: Path, source: Source) -> bool:
    return path.suffix.lower() in CODECS if is_video(source) else can_write(path)
