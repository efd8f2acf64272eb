"""Gather face-free pictures under permissive licences, as backgrounds and negatives for training.

Usage: python train/backgrounds.py FOLDER

It downloads Debian 12 packages with `apt-get download`, installs nothing, and writes WebP files and CREDITS.txt.
"""

import bz2
import re
import struct
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

SHORTEST_SIDE, LONGEST_SIDE = 160, 640
WEBP_QUALITY = 70
PERMISSIVE = re.compile(r"CC-BY[- ]\d\.\d|CC0(-1\.0)?|public domain", re.IGNORECASE)
ACTIVITIES = ("categorization", "clickgame", "explore_farm_animals", "explore_world_animals")
WITH_PEOPLE = {"Astronaut", "monuments-christTheRedeemer", "monuments-mountRushmore", "monuments-statueOfLiberty"}
"""Found on contact sheets. No face detector picks the training data."""

PYTHON = "usr/lib/python3/dist-packages"
NAMED = [  # package, folder, files, credit
    ("python3-skimage", f"{PYTHON}/skimage/data", "brick grass gravel chelsea coffee text rocket ihc", "CC0 or PD"),
    ("python3-sklearn", f"{PYTHON}/sklearn/datasets/images", "china flower", "danielbuechele, vultilion, CC-BY-2.0"),
    ("plasma-workspace-data", "usr/share/plasma/avatars/photos", "*", "Pixabay, Skitterphoto and others, CC0-1.0"),
    ("libjxl-testdata", "usr/share/libjxl-testdata/external/wesaturate/500px", "*_srgb8", "Wesaturate, CC0-1.0"),
    ("libjxl-testdata", "usr/share/libjxl-testdata/jxl", "flower/flower hdr_room", "JPEG XL authors, BSD-3-Clause"),
    (
        "opencv-doc",
        "usr/share/doc/opencv-doc/examples/data",
        "aero1 aero3 apple blox board building butterfly cards chicky_512 fruits home imageTextR left "
        "licenseplate_motion orange smarties starry_night stuff sudoku",
        "OpenCV authors, Apache-2.0 and BSD-3-Clause",
    ),
]
CLIP_ART = ("animals", "buildings", "containers", "electronics", "food", "office", "plants", "tools", "transportation")
COLLAGES = 30
MAX_CLIP_ART_BYTES = 150_000  # larger files decode to hundreds of megapixels


class Picture(NamedTuple):
    package: str
    name: str
    credit: str
    pixels: np.ndarray


def unpack(package: str, work: Path) -> Path:
    if not (work / package).exists():
        subprocess.run(["apt-get", "-qq", "download", package], cwd=work, check=True)
        subprocess.run(["dpkg-deb", "-x", next(work.glob(f"{package}_*.deb")), work / package], check=True)
    return work / package


def decode(data: bytes, flags: int = cv2.IMREAD_COLOR) -> np.ndarray:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    assert pixels is not None
    return pixels


def shrink(pixels: np.ndarray, side: float) -> np.ndarray:
    size = np.array(pixels.shape[1::-1]) * min(side / max(pixels.shape[:2]), 1)
    return cv2.resize(pixels, np.maximum(size.round(), 1).astype(int).tolist(), interpolation=cv2.INTER_AREA)


def qt_resources(data: bytes) -> Iterator[tuple[Path, bytes]]:
    """Yield the files in a Qt resource archive of version 3."""
    tree, contents, names = struct.unpack_from(">3I", data, 8)

    def walk(node: int, parent: Path) -> Iterator[tuple[Path, bytes]]:
        name_at, flags, count, offset = struct.unpack_from(">IHII", data, tree + 22 * node)
        (length,) = struct.unpack_from(">H", data, names + name_at)
        path = parent / data[names + name_at + 6 :][: 2 * length].decode("utf-16-be") if node else parent
        if flags == 2:  # a folder
            for child in range(offset, offset + count):
                yield from walk(child, path)
        else:
            (size,) = struct.unpack_from(">I", data, contents + offset)
            stored = data[contents + offset + 4 :][:size]
            yield path, zlib.decompress(stored[4:]) if flags == 1 else stored

    return walk(0, Path())


def permitted(licences: str) -> Iterator[tuple[str, str]]:
    """Yield the file name and credit of each photograph that a list of licences puts under a permissive one."""
    for stanza in licences.split("\n\n"):
        fields = dict(re.findall(r"^(Copyright|License): *(.*?) *$", stanza, re.MULTILINE))
        if PERMISSIVE.fullmatch(fields.get("License", "")):
            for name in re.findall(r"[\w-]+\.(?:webp|jpg)$", stanza.partition("Files:")[2], re.MULTILINE):
                yield name, ", ".join(fields.values())


def gcompris(work: Path) -> Iterator[Picture]:
    """Read the README beside each photograph: Debian's copyright file describes older pictures of the same names."""
    root = unpack("gcompris-qt-data", work)
    for activity in ACTIVITIES:
        files = dict(qt_resources(next(root.rglob(f"{activity}.rcc")).read_bytes()))
        for readme in sorted(path for path in files if path.name == "README"):
            for name, credit in permitted(files[readme].decode()):
                if (path := readme.with_name(name)) in files:
                    yield Picture(root.name, f"{path.parent.name}-{path.stem}", credit, decode(files[path]))


def photographs(work: Path) -> Iterator[Picture]:
    yield from (picture for picture in gcompris(work) if min(picture.pixels.shape[:2]) >= SHORTEST_SIDE)
    lomiri = unpack("lomiri-wallpapers-16.04", work)
    for name, credit in permitted(next(lomiri.rglob("copyright")).read_text()):
        yield Picture(lomiri.name, Path(name).stem, credit, decode(next(lomiri.rglob(name)).read_bytes()))
    for package, folder, patterns, credit in NAMED:
        for pattern in patterns.split():
            for path in sorted((unpack(package, work) / folder).glob(f"{pattern}.[jp][pn]g")):
                yield Picture(package, path.stem, credit, decode(path.read_bytes()))
    raccoon = bz2.decompress((unpack("python3-scipy", work) / PYTHON / "scipy/misc/face.dat").read_bytes())
    yield Picture("python3-scipy", "raccoon", "PD", np.frombuffer(raccoon, np.uint8).reshape(768, 1024, 3)[..., ::-1])


def collages(work: Path, grounds: list[Picture]) -> Iterator[Picture]:
    """Scatter clip art over blurred photographs: it supplies the eyes, outlines and symmetry that landscapes lack."""
    root = unpack("openclipart-png", work) / "usr/share/openclipart/png"
    paths = sorted(path for topic in CLIP_ART for path in (root / topic).rglob("*.png") if not path.is_symlink())
    paths = [path for path in paths if path.stat().st_size < MAX_CLIP_ART_BYTES]
    random = np.random.default_rng(0)
    for number, chosen in enumerate(np.array_split(random.permutation(len(paths)), COLLAGES)):
        canvas = cv2.resize(shrink(grounds[random.integers(len(grounds))].pixels, 48), (512, 384))
        for index, side in zip(chosen, np.geomspace(220, 60, len(chosen)), strict=True):
            piece = decode(paths[index].read_bytes(), cv2.IMREAD_UNCHANGED)
            if piece.shape[2:] == (4,) and piece.dtype == np.uint8:
                piece = shrink(piece, side)
                top, left = random.integers(np.subtract(canvas.shape[:2], piece.shape[:2]))
                under, alpha = canvas[top : top + piece.shape[0], left : left + piece.shape[1]], piece[..., 3:] / 255
                under[:] = alpha * piece[..., :3] + (1 - alpha) * under
        yield Picture("openclipart-png", f"collage{number:02}", "Open Clip Art Library, PD", canvas)


def main(folder: Path, work: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    pictures = [picture for picture in photographs(work) if picture.name not in WITH_PEOPLE]
    credits = []
    for package, name, credit, pixels in [*pictures, *collages(work, pictures)]:
        path = folder / f"{package}-{name}.webp"
        cv2.imwrite(path, shrink(pixels, LONGEST_SIDE), [cv2.IMWRITE_WEBP_QUALITY, WEBP_QUALITY])
        credits.append(f"{path.name}: {credit}\n")
    (folder / "CREDITS.txt").write_text("".join(credits))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as downloads:
        main(Path(sys.argv[1]), Path(downloads))
