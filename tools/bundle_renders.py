"""Rebuild the ready renders in the package: python tools/bundle_renders.py [--count 3000]"""

import io
import tempfile
import zipfile
from pathlib import Path

import cv2
import numpy as np
import typer

from hpe_tf.data.renders import BUNDLE, LABELS, SETTINGS
from hpe_tf.files import replacing
from hpe_tf.synth.dataset import render_dataset
from hpe_tf.synth.textures import read_rgba

SEED = 1_000_003  # not one that a user is likely to render as well
QUALITY = 68
ALPHA_STEP = 51  # WebP stores alpha without loss, and six levels take far fewer bytes
LANDMARK_STEP = 1 / 32  # pixels


def webp(path: Path) -> bytes:
    image = cv2.cvtColor(read_rgba(path), cv2.COLOR_RGBA2BGRA)
    image[..., 3] = np.round(image[..., 3] / ALPHA_STEP) * ALPHA_STEP
    return cv2.imencode(".webp", image, [cv2.IMWRITE_WEBP_QUALITY, QUALITY])[1].tobytes()


def bundle(count: int = 3000) -> None:
    with tempfile.TemporaryDirectory() as scratch, replacing(BUNDLE) as path, zipfile.ZipFile(path, "w") as archive:
        faces = render_dataset(scratch, count, SEED, views=1)
        labels = np.load(faces.root / LABELS)
        labels["files"] = np.char.replace(faces.files, ".png", ".webp")
        for name in ("landmarks", "boxes"):
            labels[name] = np.round(labels[name] / LANDMARK_STEP) * LANDMARK_STEP
        packed = io.BytesIO()
        np.save(packed, labels)
        # A bare ZipInfo has a fixed date, so the same renders give the same file.
        archive.writestr(zipfile.ZipInfo(LABELS), packed.getvalue(), zipfile.ZIP_DEFLATED)
        archive.writestr(zipfile.ZipInfo(SETTINGS), (faces.root / SETTINGS).read_bytes())
        for index, name in enumerate(labels["files"]):
            archive.writestr(zipfile.ZipInfo(name), webp(faces.path(index)))
    typer.echo(f"{BUNDLE}: {count} renders, {BUNDLE.stat().st_size / 1e6:.1f} MB", err=True)


if __name__ == "__main__":
    typer.run(bundle)
