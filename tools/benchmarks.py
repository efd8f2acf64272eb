"""The tables of docs/benchmarks.md, as Markdown.

    python tools/benchmarks.py AFLW2000/ 300W/ headposeplus/data/

The last folder holds the .npz files of github.com/kuhnkeF/headposeplus. Biwi's images are not needed.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from markdown_table import markdown_table

from hpe_tf.data.biwi import VARIANTS, read_variant_labels
from hpe_tf.data.matlab import read_arrays
from hpe_tf.data.readers import read_faces
from hpe_tf.errors import HpeError
from hpe_tf.evaluation.box_study import DETECTOR, RAW_DETECTOR, boxes_by_file, study_boxes
from hpe_tf.evaluation.metrics import Errors, mean_errors
from hpe_tf.evaluation.protocols import choose_protocol
from hpe_tf.evaluation.scoring import evaluate, select
from hpe_tf.geometry.box_pairs import BoxMap
from hpe_tf.geometry.boxes import overlap
from hpe_tf.geometry.posit import posit

ERRORS = ["Faces", "MAE", "Yaw", "Pitch", "Roll", "Geodesic"]
TIMING_ROUNDS = 3


def cells(errors: Errors) -> list[object]:
    return [f"{errors.count:,}", errors.mae, errors.yaw, errors.pitch, errors.roll, errors.geodesic]


def wild_table(folder: Path) -> str:
    scores = [(model, evaluate(folder, model, detect=on)) for on in (False, True) for model in ("default", "large")]
    rows = (
        [f"`{model}`", f"`{score.protocol}`", *cells(score), "{:.2f} to {:.2f}".format(*score.interval["mae"])]
        for model, score in scores
    )
    return markdown_table(["Model", "Protocol", *ERRORS, "MAE, 95% interval"], rows)


def posit_table(folder: Path) -> str:
    faces = read_faces(f"{folder}@even")
    faces = select(faces, choose_protocol(faces))
    assert faces.landmarks is not None and faces.rotations is not None
    marked = np.full((len(faces), 21, 2), np.nan)
    for row in range(len(faces)):
        with contextlib.suppress(HpeError):  # one file has 23 points
            points = read_arrays(faces.path(row).with_suffix(".mat"), pt2d=(2, 21))[0].T
            marked[row] = np.where(points[:, :1] == -1, np.nan, points)
    rows = []
    for name, points in ("68, from the fitted 3D face", faces.landmarks), ("AFLW's 21, as marked", marked):
        rotations = posit(points).rotations
        posed = np.isfinite(rotations[:, 0, 0])
        rows.append([name, *cells(mean_errors(rotations[posed], faces.rotations[posed]))])
    return markdown_table(["Landmarks", *ERRORS], rows)


def detector_table(folder: Path) -> str:
    studies = [study_boxes(folder, source) for source in (RAW_DETECTOR, DETECTOR)]
    rows = [[f"`{study.boxes}`", title, *cells(errors)] for study in studies for title, errors in study.rows.items()]
    fits = "".join(f"\n- `{study.boxes}` to true boxes: {study.fit}" for study in studies)
    return markdown_table(["Other boxes", "Scored with", *ERRORS], rows) + fits + "\n"


def biwi_table(folder: Path) -> str:
    names = "plus-uncalibrated", "dockerface", "fsanet", "whenet"
    plus, *others = (read_variant_labels(folder / VARIANTS[name][1], name, folder) for name in names)
    assert plus.rotations is not None
    rows = []
    for other in others:
        boxes = boxes_by_file(plus, other)
        common = np.isfinite(boxes[:, 0])
        source, target = plus.boxes[common], boxes[common]
        fit = BoxMap.fit(source, target)
        overlaps = " → ".join(f"{mean_overlap(each, target):.2f}" for each in (source, fit(source)))
        turns = [mean_errors(np.eye(3)[None], plus.rotations[mask]).geodesic for mask in (common, ~common)]
        counts = (f"{mask.sum():,} at {turn:.0f}°" for mask, turn in zip((common, ~common), turns, strict=True))
        rows.append([other.kind, *counts, *fit.scale, *fit.shift, overlaps])
    return markdown_table(["Variant", "Found", "Missed", "Width ×", "Height ×", "Right", "Down", "Overlap"], rows)


def mean_overlap(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.mean([overlap(one[None], other[None]) for one, other in zip(a, b, strict=True)]))


def timing_table(aflw2000: Path, wild: Path) -> str:
    """The shortest times of a few interleaved rounds, start-up included."""
    commands = ["eval AFLW2000", "eval AFLW2000 --report page.html", "eval AFLW2000 --detect", "label 300W"]
    seconds = dict.fromkeys(commands, np.full(2, np.inf))
    with tempfile.TemporaryDirectory() as scratch:
        paths = {"AFLW2000": aflw2000, "300W": wild, "page.html": Path(scratch, "page.html")}
        for command in commands * TIMING_ROUNDS:
            words, start = [str(paths.get(word, word)) for word in command.split()], clocks()
            subprocess.run([sys.executable, "-m", "hpe_tf", *words], check=True, capture_output=True)
            seconds[command] = np.minimum(seconds[command], clocks() - start)
    rows = ([f"`hpe {name}`", f"{wall:.1f}", f"{cpu:.1f}"] for name, (wall, cpu) in seconds.items())
    return markdown_table(["Command", "Seconds", "CPU seconds"], rows)


def clocks() -> np.ndarray:
    times = os.times()
    return np.array([time.perf_counter(), times.children_user + times.children_system])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("aflw2000", "wild", "biwi_plus"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--timing", action="store_true", help="print the timing table instead of the others")
    args = parser.parse_args()
    if args.timing:
        print(timing_table(args.aflw2000, args.wild))
        return
    print(wild_table(args.wild), posit_table(args.aflw2000), sep="\n", flush=True)
    print(detector_table(args.aflw2000), biwi_table(args.biwi_plus), sep="\n")


if __name__ == "__main__":
    main()
