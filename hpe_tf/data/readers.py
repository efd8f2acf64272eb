"""Recognising a data set from its layout."""

import logging
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hpe_tf.data import biwi
from hpe_tf.data.aflw import holds_aflw, read_aflw
from hpe_tf.data.aflw2000 import holds_aflw2000, read_aflw2000
from hpe_tf.data.afw import holds_afw, read_afw
from hpe_tf.data.faces import Faces
from hpe_tf.data.folder import read_folder
from hpe_tf.data.landmarks import holds_points, read_points
from hpe_tf.data.large_pose import holds_large_pose, read_large_pose
from hpe_tf.data.locating import with_detected_boxes
from hpe_tf.data.manifest import read_manifest
from hpe_tf.data.renders import SETTINGS, UNFINISHED, bundled_renders, read_renders
from hpe_tf.data.selecting import choose
from hpe_tf.data.synhead import holds_synhead, read_synhead
from hpe_tf.data.unboxed import with_largest_faces
from hpe_tf.errors import HpeError

BUNDLED = "bundled"
MANIFEST_NAME = "manifest.csv"
MANIFEST_SUFFIXES = {".csv", ".tsv", ".txt"}
WITHOUT_BOXES = ("Biwi", "Biwi-uncalibrated", "SynHead")
BOXES_OPTIONAL = ("manifest", "folder")
MAX_WRAPPERS = 5

log = logging.getLogger(__name__)


class Layout(NamedTuple):
    recognises: Callable[[Path], bool]
    read: Callable[[Path], Faces]
    variants: Mapping[str, Callable[[Path], Faces]] = {}
    """Other labels for the same images, by the name that follows the @."""


BIWI_VARIANTS = {name: partial(biwi.read_variant, variant=name) for name in biwi.VARIANTS}
LAYOUTS = [
    Layout(lambda folder: (folder / SETTINGS).is_file() or (folder / UNFINISHED).is_file(), read_renders),
    Layout(lambda folder: (folder / MANIFEST_NAME).is_file(), lambda folder: read_manifest(folder / MANIFEST_NAME)),
    Layout(holds_aflw2000, read_aflw2000),
    Layout(holds_large_pose, read_large_pose),
    Layout(
        biwi.holds_biwi, biwi.read_biwi, BIWI_VARIANTS | {"uncalibrated": partial(biwi.read_biwi, calibrated=False)}
    ),
    Layout(holds_aflw, read_aflw),
    Layout(holds_afw, read_afw),
    Layout(holds_synhead, read_synhead),
]
LOOSE_LAYOUTS = [Layout(holds_points, read_points), Layout(Path.is_dir, read_folder)]
"""These take files at any depth, so they are tried last."""


def read_faces(data: str | Path) -> Faces:
    """Read "bundled", a CSV manifest or a data set's folder. Each @PART or @LIST after it narrows it down.

    Where our detector supplies the boxes, the faces that it misses are left out, with a warning.
    """
    faces = read_all_faces(data)
    if faces.detected is None or faces.detected.all():
        return faces
    name = faces.table or faces.name
    log.warning("%s: left out %d of %d faces, which the detector missed", name, sum(~faces.detected), len(faces))
    return faces.subset(faces.detected)


def read_all_faces(data: str | Path, variant: str = "") -> Faces:
    """As `read_faces`, but keep missed faces, to be counted. `variant` applies if the data set has one of that name."""
    path, selectors = _split(str(data))
    if path == BUNDLED:
        faces = bundled_renders()
    else:
        faces, selectors = _read_path(Path(path).expanduser(), selectors, variant)
    for selector in selectors:
        faces = choose(faces, selector)
    if faces.kind in BOXES_OPTIONAL:
        return with_largest_faces(faces)
    return with_detected_boxes(faces) if faces.kind in WITHOUT_BOXES else faces


def _split(data: str) -> tuple[str, list[str]]:
    """Separate the selectors from the longest start that exists, since a folder's name may hold an @ too."""
    pieces = data.split("@")
    for count in range(len(pieces), 0, -1):
        path = "@".join(pieces[:count])
        if path == BUNDLED or (path and Path(path).expanduser().exists()):
            return path, pieces[count:]
    raise HpeError(f"{data}: expected a folder, a .csv manifest or the word {BUNDLED}; found nothing there")


def _read_path(path: Path, selectors: list[str], variant: str) -> tuple[Faces, list[str]]:
    """Return the faces, and the selectors that are still to be applied."""
    if path.is_dir():
        layout, folder = _recognise(path)
        if selectors and selectors[0] in layout.variants:
            variant, *selectors = selectors
        return layout.variants.get(variant, layout.read)(folder), selectors
    if path.suffix.lower() in MANIFEST_SUFFIXES:
        return read_manifest(path), selectors
    for name, (_, file, _) in biwi.VARIANTS.items():
        if path.name == file:
            return biwi.read_variant(path.parent, name), selectors
    raise HpeError(f"{path}: expected a folder, a .csv manifest or the word {BUNDLED}; found another kind of file")


def _recognise(top: Path) -> tuple[Layout, Path]:
    folder = top
    for _ in range(MAX_WRAPPERS):
        if layout := next((layout for layout in LAYOUTS if layout.recognises(folder)), None):
            return layout, folder
        # Unpacking an archive often leaves the data set alone in a folder of the same name.
        inside = [path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))]
        if len(inside) != 1 or not inside[0].is_dir():
            break
        folder = inside[0]
    return next(layout for layout in LOOSE_LAYOUTS if layout.recognises(top)), top
