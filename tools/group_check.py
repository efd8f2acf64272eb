"""Detector recall and flip consistency for each group of FairFace's validation faces, as Markdown.

    python tools/group_check.py FairFace/fairface_label_val.csv

FairFace has no pose labels. The flip error is the angle between a chip's pose and the mirrored pose of its mirror
image: a model that is right has none, though a model with none may still be wrong. The groups are FairFace's own.
"""

import argparse
import calendar
import re
from pathlib import Path

import cv2
import numpy as np
from markdown_table import markdown_table

from hpe_tf.data.manifest import read_manifest
from hpe_tf.evaluation.predictors import Predictor, predict_faces, with_detector, with_true_boxes
from hpe_tf.geometry.boxes import mirror_boxes
from hpe_tf.geometry.rotations import MIRROR_SIGNS, geodesic
from hpe_tf.runtime.estimator import Estimator
from hpe_tf.tables import read_table

ATTRIBUTES = "race", "gender", "age"
MONTHS = list(calendar.month_abbr)
FRAME_SIDE, CHIP_SIDE = 192, 96
FRAME_GREY = 114, 114, 114


def age_group(cell: str) -> str:
    """Undo a spreadsheet's reading of 3-9 and 10-19 as the dates 03-Sep and Oct-19."""
    return "-".join(str(MONTHS.index(part)) if part in MONTHS else part.lstrip("0") or "0" for part in cell.split("-"))


def in_frame(predict: Predictor) -> Predictor:
    """Shrink a square chip and put it in the middle of a grey frame, since a photo's face does not fill it."""
    border = (FRAME_SIDE - CHIP_SIDE) // 2

    def framed(rgb: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        chip = cv2.resize(rgb, (CHIP_SIDE, CHIP_SIDE), interpolation=cv2.INTER_AREA)
        frame = cv2.copyMakeBorder(chip, border, border, border, border, cv2.BORDER_CONSTANT, value=FRAME_GREY)
        return predict(frame, boxes * CHIP_SIDE / len(rgb) + border)

    return framed


def mirrored(predict: Predictor) -> Predictor:
    def flipped(rgb: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        return predict(rgb[:, ::-1], mirror_boxes(boxes, rgb.shape[1])) * MIRROR_SIGNS

    return flipped


def groups(labels: Path) -> dict[str, np.ndarray]:
    """Return each group's (N,) mask, with ages in rising order."""
    table = read_table(labels, ATTRIBUTES)
    masks = {"All": np.ones(len(table), bool)}
    for attribute in ATTRIBUTES:
        cells = np.array([age_group(cell) if attribute == "age" else cell for cell in table.text(attribute)])
        for value in sorted(set(cells), key=lambda name: ([*map(int, re.findall(r"\d+", name))], name)):
            masks[f"{attribute.title()}: {value}"] = cells == value
    return masks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--models", nargs="+", default=["default", "large"], help="recall is that of the first")
    args = parser.parse_args()

    faces, estimators = read_manifest(args.labels), [Estimator(model) for model in args.models]
    found = np.isfinite(predict_faces(faces, in_frame(with_detector(estimators[0])))[0][:, 0, 0])
    flip_errors = [
        geodesic(predict_faces(faces, predict)[0], predict_faces(faces, mirrored(predict))[0])
        for predict in map(with_true_boxes, estimators)
    ]
    rows = [
        [name, mask.sum(), f"{found[mask].mean():.1%}", *(errors[mask].mean() for errors in flip_errors)]
        for name, mask in groups(args.labels).items()
    ]
    print(f"Recall is for {CHIP_SIDE} px chips in a grey frame, after the pose network's check.\n")
    print(markdown_table(["Group", "Faces", "Recall", *(f"Flip error °, {model}" for model in args.models)], rows))


if __name__ == "__main__":
    main()
