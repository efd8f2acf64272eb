"""The second half of tools/arm_check: record the answers on one processor, and compare them on another."""

import platform
import sys
from pathlib import Path

import numpy as np
from markdown_table import markdown_table

from hpe_tf import Estimator, Poses
from hpe_tf.data.renders import bundled_renders
from hpe_tf.geometry.rotations import geodesic
from hpe_tf.runtime.images import read_image

SCENE = Path(__file__).parents[1] / "export/vectors/scene.png"
RENDERS = 20
SAME, RECROPPED = 0.1, 2.0
"""Degrees allowed for given boxes and for found ones. OpenCV's resize rounds differently on Arm, which moves the
detector's boxes by a fraction of a pixel, and an int8 network answers another crop a little differently."""


def answers(photos: list[str]) -> dict[str, np.ndarray]:
    """Return, for each case, a row for each face: its image's number, then its rotation."""
    renders = bundled_renders()
    images = [read_image(path) for path in (*(renders.root / name for name in renders.files[:RENDERS]), SCENE, *photos)]
    cases: dict[str, list[Poses]] = {}
    for model in ("default", "large"):
        estimator = Estimator(model)
        cases[f"`{model}`, given boxes"] = list(map(estimator.predict, images, renders.boxes[:RENDERS, None]))
        cases[f"`{model}`, with the detector"] = list(map(estimator.predict, images))
    return {
        case: np.vstack([np.c_[[i] * len(p), p.rotation.reshape(-1, 9)] for i, p in enumerate(results)])
        for case, results in cases.items()
    }


def compare(there: dict[str, np.ndarray], here: dict[str, np.ndarray]) -> None:
    rows, agreed = [], True
    for case, ours in here.items():
        theirs = there[case]
        if not len(ours) or not np.array_equal(ours[:, 0], theirs[:, 0]):
            sys.exit(f"{case}: the two processors find different faces, {len(theirs)} and {len(ours)} in all")
        degrees = geodesic(*(faces[:, 1:].reshape(-1, 3, 3) for faces in (ours, theirs)))
        rows.append((case, len(ours), (degrees <= SAME).sum(), f"{degrees.max():.5f}°"))
        agreed &= degrees.max() <= (SAME if "given" in case else RECROPPED)
    header = f"{there['machine']} against {platform.machine()}", "Faces", f"Within {SAME}°", "Largest difference"
    print(markdown_table(header, rows))
    if not agreed:
        sys.exit(f"the answers differ by more than {SAME}° for given boxes, or {RECROPPED}° for found ones")


if __name__ == "__main__":
    verb, path, *photos = sys.argv[1:]
    if verb == "record":
        np.savez(path, allow_pickle=False, machine=platform.machine(), **answers(photos))
    else:
        compare(dict(np.load(path)), answers(photos))
